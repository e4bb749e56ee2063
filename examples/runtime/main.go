// Runtime runs reckon with a runtime of its own, which keeps folders. It
// makes the folders named, and removes those that an earlier run made:
//
//	go run ./examples/runtime /tmp/a /tmp/b
package main

import (
	"context"
	"errors"
	"io/fs"
	"log"
	"os"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events/display"
	"github.com/reckon/reckon/runtimes"
)

// folders is a runtime whose resources are folders, each with its path as its key.
type folders struct{}

func (folders) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	lives := make([]runtimes.Live, len(probes))
	for i, probe := range probes {
		_, err := os.Stat(string(probe.Key))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			lives[i].Presence = runtimes.Absent
		case err != nil:
			return nil, err
		case probe.Why == runtimes.Wanted:
			// The folder is there, and no run of this stack began to make it.
			lives[i].Presence = runtimes.Foreign
		default:
			lives[i].Presence = runtimes.Present
		}
	}
	return lives, nil
}

func (folders) Plan(_ context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	if c.Old == nil {
		return runtimes.Verdict{Action: runtimes.Write}, nil
	}
	return runtimes.Verdict{Action: runtimes.None}, nil
}

func (folders) Apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	if err := os.MkdirAll(string(c.New.Key), 0o755); err != nil {
		return runtimes.Live{}, runtimes.Refused(err)
	}
	return runtimes.Live{Presence: runtimes.Present}, nil
}

func (folders) Delete(_ context.Context, old runtimes.Instance) error {
	if err := os.Remove(string(old.Key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func newFolders(runtimes.Env) (runtimes.Runtime, error) { return folders{}, nil }

func main() {
	if err := keepFolders(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

// keepFolders works on the stack "folders", which "reckon history -s folders" reads too.
func keepFolders(ctx context.Context, paths []string) error {
	ws, err := workspace.Open(workspace.Options{
		Store:    store.Options{State: os.Getenv("RECKON_STATE")},
		Runtimes: map[string]runtimes.Factory{"folders": newFolders},
		Observe:  display.New(os.Stdout, display.Lines).Show,
	})
	if err != nil {
		return err
	}
	defer ws.Close()
	stack, err := ws.Stack(ctx, "folders", workspace.Access{Write: true, Create: true})
	if err != nil {
		return err
	}
	defer stack.Close()

	input := &spec.Input{}
	for _, path := range paths {
		input.Resources = append(input.Resources, spec.Resource{ID: path, Runtime: "folders", Type: "Folder"})
	}
	plan, err := stack.Plan(ctx, input, engine.Options{})
	if err != nil {
		return err
	}
	_, err = stack.Apply(ctx, plan)
	return err
}
