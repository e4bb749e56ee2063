//go:build !linux

package testvault

import "os/exec"

func dieWithParent(*exec.Cmd) {}
