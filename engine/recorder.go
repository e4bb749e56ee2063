package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// recorder adds the entries of one run to the journal and folds them into the
// state. After its first error it adds nothing.
type recorder struct {
	*session
	state   *snapshot.State
	writer  *journal.Writer
	number  int
	started time.Time
	command journal.RunKind
	// unsent holds the entries that are not known to be durable.
	unsent []journal.Entry
	err    error
}

// rehearse returns a recorder that folds entries into a copy of the state, and is
// never synced.
func (s *session) rehearse(state *snapshot.State) *recorder {
	r := &recorder{session: s, state: state, writer: journal.NewWriter(nil, state.Position()), number: state.LastRun().Number + 1}
	r.add(journal.RunStarted{}, nil)
	return r
}

// start opens a run.
func (s *session) start(ctx context.Context, started journal.RunStarted, b bodies) (*recorder, error) {
	stack := s.stack
	if !stack.config.Exclusive {
		return nil, fmt.Errorf("stack %s was opened without its lock: %w", stack.config.Name, journal.ErrReadOnly)
	}
	if stack.state.Keys().Wrapped == nil {
		keys, err := stack.keys()
		if err != nil {
			return nil, err
		}
		started.Keys = &keys
	}
	described := s.describe(ctx)
	started.Actor, started.Versions, started.Settings = s.options.Actor, described.Versions, s.options.settings()
	started.Actor.Authenticated = described.Authenticated
	r := &recorder{
		session: s, state: stack.state, writer: journal.NewWriter(stack.config.Log, stack.state.Position()),
		number: stack.state.LastRun().Number + 1, started: time.Now(), command: started.Command,
	}
	s.run.Store(int64(r.number))
	r.add(started, b)
	return r, nil
}

// add queues an entry, with those of b that the state lacks, and returns its number.
func (r *recorder) add(payload journal.Payload, b bodies) uint64 {
	if r.err != nil {
		return 0
	}
	e := journal.Entry{Journal: r.stack.id, Time: time.Now().UTC(), Run: r.number, Payload: payload}
	for _, d := range journal.Digests(payload) {
		body := b[d]
		if _, held := r.state.Blob(d); held || body == nil {
			continue
		}
		data, err := resource.Encode(body, r.stack.ring)
		if r.err = err; err != nil {
			return 0
		}
		e.Bodies = append(e.Bodies, journal.Blob{Digest: d, Data: data})
	}
	slices.SortFunc(e.Bodies, func(a, b journal.Blob) int { return slices.Compare(a.Digest[:], b.Digest[:]) })
	e.Bodies = slices.CompactFunc(e.Bodies, func(a, b journal.Blob) bool { return a.Digest == b.Digest })
	if e, r.err = r.writer.Add(e, r.state.Apply); r.err == nil {
		r.unsent = append(r.unsent, e)
	}
	return e.Seq
}

// change journals a step that makes no call. effects is given the object with its OID.
func (r *recorder) change(verb journal.Verb, o resource.Object, b bodies, effects func(resource.Object) []journal.Effect) resource.Object {
	step := planner.Label(verb, o)
	op := r.add(journal.Begin{Step: step, Object: o}, b)
	if o.OID == 0 {
		o.OID = resource.OID(op)
	}
	r.add(journal.Success{Op: op, Step: step, Effects: effects(o)}, nil)
	return o
}

// forget lets go of an object, and of any create that could bring it back.
func (r *recorder) forget(o resource.Object) {
	r.change(journal.Forget, o, nil, func(resource.Object) []journal.Effect {
		effects := []journal.Effect{journal.Drop(o.OID)}
		for _, w := range r.state.Watched() {
			if w.Object.Runtime == o.Runtime && w.Object.Identity == o.Identity {
				effects = append(effects, journal.Unwatch(w.Object.OID))
			}
		}
		return effects
	})
}

// flush makes every queued entry durable and sends its event. wait is given the
// part that blocks, which touches nothing that the recorder shares.
func (r *recorder) flush(ctx context.Context, wait func(func())) {
	batch := r.unsent
	if r.unsent = nil; len(batch) == 0 {
		return
	}
	err := context.Cause(ctx)
	if err == nil {
		wait(func() { err = r.writer.Sync(ctx, batch[len(batch)-1].Seq) })
	}
	if err != nil {
		if r.err == nil {
			r.err = err
		}
		return
	}
	for _, e := range batch {
		r.stack.observe(events.FromEntry(r.stack.config.Name, e))
	}
}

func atOnce(f func()) { f() }

// finish closes the run and saves a checkpoint.
func (r *recorder) finish(ctx context.Context, end journal.RunFinished) (Result, error) {
	r.addWarnings()
	end.Command, end.Milliseconds = r.command, time.Since(r.started).Milliseconds()
	r.add(end, nil)
	r.flush(ctx, atOnce)
	result := Result{
		Run: r.number, Command: r.command, Result: end.Result, Error: end.Error,
		Counts: end.Counts, Skipped: end.Skipped, Doubts: end.Doubts,
	}
	if r.err != nil {
		r.stack.broken = r.redact(r.err)
		result.Result = journal.Interrupted
		return result, fmt.Errorf("run %d stopped, and the same command will finish it: %w", r.number, r.stack.broken)
	}
	result.Head = r.state.Position()
	if checkpoints := r.stack.config.Checkpoints; checkpoints != nil {
		if err := checkpoints.Save(ctx, r.state); err != nil && !errors.Is(err, context.Canceled) {
			r.pass(events.Diagnostic{Severity: "warning", Message: "no checkpoint was saved, so the next start replays more: " + err.Error()})
		}
	}
	return result, result.err()
}

func (r *recorder) addWarnings() {
	for _, w := range r.takeWarnings() {
		r.add(journal.Note{Topic: journal.Warning, Key: resource.Key(w.Resource), Message: w.Message}, nil)
	}
}
