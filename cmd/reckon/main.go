// Reckon is a deployment engine that survives a crash at any point.
//
// This package holds flags, prompts and printing. Every decision, and every safety
// rule, belongs to package workspace or lower. Each command is a file with one
// constructor, listed in root.go. What they share is [app]: the global flags, the
// standard streams, and the ways into the workspace (workspace.go). advice.go adds
// the names of flags and commands to the errors of the Go API.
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
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, interrupts: &interrupts{}}
	ctx := a.interrupts.listen(context.Background(), a.stderr)
	os.Exit(a.exitCode(newRootCommand(a).ExecuteContext(ctx)))
}
