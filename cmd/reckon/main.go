// Reckon is a deployment engine that survives a crash at any point.
//
// This package is wiring and prompts; decisions belong to package engine. Each
// command is a file with one constructor, listed in root.go. What they share is
// [app]: the global flags, the standard streams, and the ways to open a stack
// (stack.go). Runtimes are registered in runtimes.go, and what follows a run's
// events in observers.go.
//
// Results go to standard output. Warnings and errors go to standard error, and so
// does all that is meant for people while standard output carries data.
package main

import (
	"context"
	"os"
)

func main() {
	paceCollector()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	ctx := a.interrupts.listen(context.Background(), a.stderr)
	os.Exit(a.exitCode(newRootCommand(a).ExecuteContext(ctx)))
}
