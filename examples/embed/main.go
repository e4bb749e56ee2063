// Embed runs reckon's engine with a runtime of its own, which keeps folders. It
// makes the folders named, and removes those that an earlier run made:
//
//	go run ./examples/embed /tmp/a /tmp/b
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
	"github.com/reckon/reckon/events/display"
	"github.com/reckon/reckon/runtimes"
)

// folders is a runtime whose resources are folders, each with its path as its key.
type folders struct{}

func (folders) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	lives := make([]runtimes.Live, len(probes))
	for i, p := range probes {
		if _, err := os.Stat(string(p.Key)); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if lives[i].Presence = runtimes.Present; p.Why == runtimes.Wanted {
			lives[i].Presence = runtimes.Foreign // it is there, and no run of ours began it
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
	ctx, input := context.Background(), &spec.Input{}
	for _, path := range os.Args[1:] {
		input.Resources = append(input.Resources, spec.Resource{ID: path, Runtime: "folders", Type: "Folder"})
	}
	// The stack is in reckon's own store, so "reckon history -s folders" reads it.
	stacks := must(store.Open(store.Options{State: os.Getenv("RECKON_STATE")}))
	defer stacks.Close()
	stored := must(stacks.Write(ctx, "folders", store.WriteOptions{}))
	defer stored.Close()
	key, _, err := stored.Identity(ctx)
	stack := must(engine.Open(ctx, engine.Config{
		Name: stored.Name, Log: stored.Log, Checkpoints: stored.Checkpoints, Exclusive: true, Identity: must(key, err),
		Runtimes: map[string]runtimes.Factory{"folders": newFolders}, Observe: display.New(os.Stdout, display.Lines).Show,
	}))
	defer stack.Close()
	must(stack.Apply(ctx, must(stack.Plan(ctx, input, engine.Options{}))))
}

// must exits on an error. To a stack that is only a crash, which loses nothing.
func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
