//go:build !linux

package testenv

import "os/exec"

// DieWithParent keeps a test that panics or times out from leaving a server behind,
// on the systems that can.
func DieWithParent(*exec.Cmd) {}
