package testcluster

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test that panics or times out from leaving a cluster behind.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
