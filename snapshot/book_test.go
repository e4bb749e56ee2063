package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/seal"
)

var epoch = time.Date(2026, 3, 1, 14, 0, 0, 0, time.UTC)

// book writes a journal by hand, an entry a second, and folds it as a run would.
type book struct {
	testing.TB
	id    string
	log   journal.Log
	state *State
	ring  *seal.Ring
	blobs map[resource.Digest][]byte
}

func newBook(t testing.TB) *book {
	return &book{TB: t, id: "j1", log: &memlog.Log{}, state: New(), ring: seal.NewRing(), blobs: map[resource.Digest][]byte{}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *book) body(body resource.Body) resource.Digest {
	d := must(resource.Sum(body, b.ring))
	b.blobs[d] = must(resource.Encode(body, b.ring))
	return d
}

// next returns the entry that would hold p.
func (b *book) next(p journal.Payload) (journal.Entry, journal.Frame) {
	at := b.state.Position()
	e := journal.Entry{Journal: b.id, Seq: at.Seq + 1, Prev: at.Hash, Run: b.state.LastRun().Number, Payload: p}
	e.Time = epoch.Add(time.Duration(e.Seq) * time.Second)
	if _, ok := p.(journal.RunStarted); ok {
		e.Run++
	}
	for _, d := range journal.Digests(p) {
		if _, held := b.state.Blob(d); !held && b.blobs[d] != nil {
			e.Bodies = append(e.Bodies, journal.Blob{Digest: d, Data: b.blobs[d]})
		}
	}
	frame := must(journal.Encode(e))
	e.Hash = frame.Hash()
	return e, frame
}

func (b *book) add(p journal.Payload) uint64 {
	b.Helper()
	e, frame := b.next(p)
	check(b, b.state.Apply(e))
	check(b, b.log.Append(b.Context(), []journal.Frame{frame}))
	return e.Seq
}

func (b *book) start(operator string) {
	b.add(journal.RunStarted{Command: journal.ApplyRun, Actor: journal.Actor{Operator: operator}})
}

func (b *book) finish() {
	b.add(journal.RunFinished{Command: journal.ApplyRun, Result: journal.Succeeded, Converged: true, Counts: journal.Counts{
		Unchanged: 2, Actions: map[string]int{"create": 1, "update": 2, "delete": 3, "replace": 4},
	}})
}

// begin announces a create of key, or an update if it exists.
func (b *book) begin(key resource.Key, inputs resource.Body, needs ...resource.Key) uint64 {
	o, exists := b.state.Current(key)
	step := journal.Step{Verb: journal.Update, Key: key, Type: "Thing"}
	if !exists {
		o, step.Verb = resource.Object{Key: key, Runtime: "fake", Type: "Thing", Identity: string(key)}, journal.Create
	}
	o.Inputs, o.Edges = b.body(inputs), nil
	for _, need := range needs {
		other, _ := b.state.Current(need)
		o.Edges = append(o.Edges, resource.Edge{OID: other.OID, Key: need})
	}
	return b.add(journal.Begin{Step: step, Object: o})
}

func (b *book) success(seq uint64, status resource.Status) journal.Success {
	op, _ := b.state.Op(seq)
	op.Object.Status = status
	effects := []journal.Effect{journal.Put(op.Object), journal.Bind(op.Object.Key, op.Object.OID)}
	if op.Step.Verb == journal.Delete {
		effects = []journal.Effect{journal.Drop(op.Object.OID)}
	}
	return journal.Success{Op: seq, Step: op.Step, Effects: effects, Recovered: op.Run != b.state.LastRun().Number}
}

func (b *book) end(seq uint64) { b.add(b.success(seq, resource.Ready)) }

func (b *book) put(key resource.Key, inputs resource.Body, needs ...resource.Key) {
	b.end(b.begin(key, inputs, needs...))
}

func (b *book) beginDelete(key resource.Key) uint64 {
	o, _ := b.state.Current(key)
	return b.add(journal.Begin{Step: journal.Step{Verb: journal.Delete, Key: key, Type: o.Type}, Object: o})
}

// run writes a whole run that puts one resource.
func (b *book) run(operator string, key resource.Key, inputs resource.Body) {
	b.start(operator)
	b.put(key, inputs)
	b.finish()
}

func (b *book) compact(base *State) {
	b.add(journal.RunStarted{Command: journal.CompactRun})
	b.add(journal.Base{Through: base.Position(), State: must(base.MarshalBinary())})
	b.add(journal.RunFinished{Command: journal.CompactRun, Result: journal.Succeeded})
	check(b, b.log.Trim(b.Context(), base.Position().Seq))
}

func (b *book) history(checkpoints Checkpoints) *History {
	return must(OpenHistory(b.Context(), b.log, checkpoints))
}

// randomRun writes a run that uses every kind of entry and effect, and may be
// cut short. It calls after for each step.
func (b *book) randomRun(rng *rand.Rand, after func()) {
	key := func() resource.Key { return resource.Key(fmt.Sprint("thing/", rng.IntN(8))) }
	body := func() resource.Body {
		return resource.Body{"n": int64(rng.IntN(4)), "password": resource.NewSecret(fmt.Sprint("word", rng.IntN(2)))}
	}
	number := b.state.LastRun().Number + 1
	b.add(journal.RunStarted{Command: journal.ApplyRun, Actor: journal.Actor{Operator: "ci"}, Input: &journal.Input{
		Rollout: journal.Rollout{Number: number - number%2, Releases: map[string]resource.Release{"a": {Revision: 1}, "b": {Revision: 2}, "c": {}}},
		Set:     []resource.Declaration{{Key: key(), Inputs: b.body(body()), Rules: resource.Rules{Groups: []string{}}}},
		Remove:  []resource.Key{key()},
	}})
	for range rng.IntN(20) {
		k, pending := key(), b.state.Pending()
		o, exists := b.state.Current(k)
		busy := slices.ContainsFunc(pending, func(op Op) bool { return op.Step.Key == k })
		switch choice := rng.IntN(10); {
		case choice < 3 && !busy:
			b.begin(k, body(), key())
		case choice == 3 && !busy && exists:
			b.beginDelete(k)
		case choice == 4 && len(pending) > 0:
			op := pending[0]
			b.add(journal.Failure{Op: op.Seq, Step: op.Step, Error: "no", Uncertain: rng.IntN(2) == 0,
				Effects: []journal.Effect{journal.Watch(op.Object, epoch.In(time.FixedZone("", 3600)))}})
		case choice == 5 && exists:
			o.Outputs = b.body(body())
			b.add(journal.Outputs{Step: journal.Step{Key: k}, Status: o.Status,
				Effects: []journal.Effect{journal.Put(o), journal.Mark(string(k)), journal.Unwatch(o.OID)}})
		case choice == 6:
			b.add(journal.Setting{Name: "pack", Value: []resource.Digest{{}, b.body(body())}[rng.IntN(2)]})
		case len(pending) > 0:
			b.end(pending[rng.IntN(len(pending))].Seq)
		}
		after()
	}
	if rng.IntN(4) > 0 {
		b.finish()
	}
}

func same(t testing.TB, got, want *State) {
	t.Helper()
	check(t, got.Check())
	if !bytes.Equal(must(got.MarshalBinary()), must(want.MarshalBinary())) {
		t.Fatalf("the state at entry %d is not the one that was live at entry %d", got.Position().Seq, want.Position().Seq)
	}
}

func frames(t testing.TB, log journal.Log) (all []journal.Frame) {
	for f, err := range log.Read(t.Context(), 0) {
		check(t, err)
		all = append(all, f)
	}
	return all
}

func logOf(t testing.TB, frames []journal.Frame) journal.Log {
	log := &memlog.Log{}
	check(t, log.Append(t.Context(), frames))
	return log
}

// countingLog counts the frames that are read.
type countingLog struct {
	journal.Log
	reads int
}

func (l *countingLog) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for f, err := range l.Log.Read(ctx, after) {
			if l.reads++; !yield(f, err) {
				return
			}
		}
	}
}
