package snapshot_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/local"
	"github.com/reckon/reckon/snapshot"
)

var errKilled = errors.New("killed")

// mortalLog stores its last batch and then fails, once its appends are used up.
type mortalLog struct {
	journal.Log
	appends int
}

func (l *mortalLog) Append(ctx context.Context, frames []journal.Frame) error {
	err := l.Log.Append(ctx, frames)
	if l.appends--; l.appends == 0 {
		return errKilled
	}
	return err
}

func ok[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func randomInput(rng *rand.Rand, dir string) *spec.Input {
	in := &spec.Input{}
	for i := range 6 {
		r := spec.Resource{ID: fmt.Sprint("r", i), Runtime: spec.Local, Type: "File", Config: resource.Body{"dir": dir}, Inputs: resource.Body{
			"kind": "File", "path": fmt.Sprint(i, "-", rng.IntN(2)), "content": resource.NewSecret(fmt.Sprint("password-", rng.IntN(3))),
		}}
		if n := len(in.Resources); n > 0 && rng.IntN(2) == 0 {
			r.DependsOn = []spec.Dependency{{ID: in.Resources[rng.IntN(n)].ID}}
		}
		if i == 0 || rng.IntN(4) > 0 {
			in.Resources = append(in.Resources, r)
		}
	}
	return in
}

func TestTheStateReplayedAtEveryPastRunIsTheOneThatWasLive(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ctx, rng, dir, log := t.Context(), rand.New(rand.NewPCG(seed, 0)), t.TempDir(), &memlog.Log{}
			file, key := snapshot.NewFile(filepath.Join(t.TempDir(), "checkpoints.db")), ok(age.GenerateX25519Identity())
			live, killed := map[journal.Position][]byte{}, 0
			for range 20 {
				stack := ok(engine.Open(ctx, engine.Config{
					Name: "s", Log: &mortalLog{log, 1 + rng.IntN(12)}, Checkpoints: file, Exclusive: true, Identity: key, Dir: dir,
					Runtimes: map[string]runtimes.Factory{spec.Local: local.New()},
				}))
				var plan *engine.Plan
				options := engine.Options{Parallel: 1}
				switch last, choice := stack.State().LastRun().Number, rng.IntN(8); {
				case last > 0 && choice == 0:
					plan = ok(stack.PlanDestroy(ctx, options))
				case last > 0 && choice == 1:
					plan = ok(stack.PlanRefresh(ctx, options))
				default:
					plan = ok(stack.Plan(ctx, randomInput(rng, dir), options))
				}
				if _, err := stack.Apply(ctx, plan); errors.Is(err, errKilled) {
					killed++
				} else if err != nil {
					t.Fatal(err)
				}
				live[stack.State().Position()] = ok(stack.State().MarshalBinary())
				if err := stack.Close(); err != nil {
					t.Fatal(err)
				}
			}
			for _, checkpoints := range []snapshot.Checkpoints{file, nil} {
				h, compared := ok(snapshot.OpenHistory(ctx, log, checkpoints)), 0
				for run, err := range h.Runs(ctx, 0) {
					// A killed run's state can be ahead of its journal, and was then never true.
					want, durable := live[ok(run, err).Last]
					if !durable && run.Result != journal.Interrupted {
						t.Fatalf("run %d ends at an entry that no live state did", run.Number)
					}
					if !durable {
						continue
					}
					if compared++; !bytes.Equal(ok(ok(h.StateAt(ctx, snapshot.Point{Run: run.Number})).MarshalBinary()), want) {
						t.Errorf("run %d replays to another state", run.Number)
					}
				}
				if killed == 0 || compared < 20-killed {
					t.Errorf("%d runs were killed and %d compared", killed, compared)
				}
				ok(snapshot.Verify(ctx, log, checkpoints, journal.Hash{}))
			}
		})
	}
}
