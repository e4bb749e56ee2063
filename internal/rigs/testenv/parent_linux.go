package testenv

import (
	"os/exec"
	"syscall"
)

// DieWithParent keeps a test that panics or times out from leaving a server behind,
// on the systems that can.
func DieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
