//go:build !unix

package main

import "os"

// peakBytes is zero where the system does not report it for a process that has ended.
func peakBytes(*os.ProcessState) int64 { return 0 }
