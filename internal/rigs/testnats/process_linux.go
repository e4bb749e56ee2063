package testnats

import (
	"os/exec"
	"syscall"
)

// dieWithParent ends the server even if the test is killed or times out.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
