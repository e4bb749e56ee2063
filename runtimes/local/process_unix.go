//go:build unix

package local

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives cmd a session of its own. With no terminal, a program that asks
// for a password fails instead of being stopped for ever.
func isolate(cmd *exec.Cmd, hold []*os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles = hold
}

func endGroup(leader int, kill bool) error {
	if kill {
		return syscall.Kill(-leader, syscall.SIGKILL)
	}
	return syscall.Kill(-leader, syscall.SIGTERM)
}

// tryLock takes a lock that lasts until every copy of f is closed. It reports
// false if another holds it.
func tryLock(f *os.File) bool {
	return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != syscall.EWOULDBLOCK
}
