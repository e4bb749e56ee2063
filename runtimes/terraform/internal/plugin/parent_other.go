//go:build unix && !linux

package plugin

import "syscall"

// dieWithParent leaves the job to the guard: only Linux has a signal for it.
func dieWithParent(*syscall.SysProcAttr) {}
