package main

import (
	"os"
	"runtime/debug"

	"github.com/reckon/reckon/cmd/reckon/internal/ballast"
)

// paceCollector has the heap collected when it has grown by two fifths plus 12 MB,
// unless the user has chosen otherwise. A run keeps most of what it allocates, so
// Go's default, to collect when the heap has doubled, wastes time on a small stack
// and memory on a large one.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		ballast.Weight = nil
		return
	}
	debug.SetGCPercent(40)
}
