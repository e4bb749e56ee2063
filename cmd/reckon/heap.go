package main

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory, but the collector counts it.
var ballast []byte //nolint:unused // holding it is its use

// paceCollector has the heap collected when it has grown by two fifths plus 12 MB,
// unless the user has chosen otherwise. A run keeps most of what it allocates, so
// Go's default, to collect when the heap has doubled, wastes time on a small stack
// and memory on a large one.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
		ballast = make([]byte, 30<<20)
	}
}
