package view

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/internal/shell"
)

// Address tells a command where a stack is.
type Address struct {
	Stack string
	// State is empty if the command finds the state by itself.
	State string
	// Kubeconfig and Context are empty unless they were given. They may decide which state is meant.
	Kubeconfig, Context string
}

// Command returns a line that runs one of reckon's commands on the stack, ready to
// be pasted into a shell.
func (a Address) Command(name string, args ...string) string {
	words := []string{"reckon", name, "-s", a.Stack}
	addFlag := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	addFlag("--state", a.State)
	addFlag("--kubeconfig", a.Kubeconfig)
	addFlag("--context", a.Context)
	return shell.Join(append(words, args...)...)
}

// Reply is a command that answers a step in doubt.
type Reply struct {
	When    string `json:"when"`
	Command string `json:"command"`
}

// Replies returns the two ways to answer a step in doubt.
func (a Address) Replies(d engine.Doubt) []Reply {
	key := string(d.Key)
	resolve := func(answer ...string) string {
		if strings.HasPrefix(key, "-") {
			return a.Command("resolve", slices.Concat(answer, []string{"--", key})...)
		}
		return a.Command("resolve", slices.Concat([]string{key}, answer)...)
	}
	done := Reply{"if it took effect", resolve("--done")}
	if d.NeedsID {
		done = Reply{"if it made an object", resolve("--id", "ID")}
	}
	return []Reply{done, {"if it did not", resolve("--absent")}}
}
