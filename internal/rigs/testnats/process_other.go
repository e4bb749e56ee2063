//go:build !linux

package testnats

import "os/exec"

func dieWithParent(*exec.Cmd) {}
