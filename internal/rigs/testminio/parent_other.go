//go:build !linux

package testminio

import "os/exec"

func dieWithParent(*exec.Cmd) {}
