package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

func (s *step) create() error {
	o := s.intended(s.Item, resource.Object{})
	o.Identity = cmp.Or(s.Fresh.Identity, o.Identity)
	if holder, held := s.state.Holder(o.Runtime, o.Identity); held {
		return fmt.Errorf("it would be %s, which is recorded as %s; apply again to settle that", o.Identity, holder.Key)
	}
	if name := [2]string{o.Runtime, o.Identity}; o.Identity != "" {
		if rival, ok := s.creating[name]; ok && rival != o.Key {
			return fmt.Errorf("it would be %s, and so would %s; remove or change one of them", o.Identity, rival)
		}
		s.creating[name] = o.Key
	}
	return s.write(journal.Create, o, nil)
}

func (s *step) update() error {
	old, _ := s.state.Current(s.Key)
	return s.write(journal.Update, s.Seen.Onto(s.intended(s.Item, old)), s.Existing)
}

// begin journals a call, and returns once it is safe to make.
func (s *step) begin(verb journal.Verb, o resource.Object, b bodies) (snapshot.Op, error) {
	if err := s.takeSlot(); err != nil {
		return snapshot.Op{}, err
	}
	entry := journal.Begin{Step: planner.Label(verb, o), Object: o}
	if entry.Step.Replacing = s.Action == plan.Replace; verb != journal.Delete {
		entry.Diff, entry.Forces = shorten(s.Diff), s.Forces
	}
	op, _ := s.state.Op(s.add(entry, b))
	return op, s.sync()
}

// write makes one create or update, and journals how it went.
func (s *step) write(verb journal.Verb, o resource.Object, old *runtimes.Instance) error {
	rt, err := s.runtime(s.Runtime)
	if err != nil {
		return err
	}
	op, err := s.begin(verb, o, bodiesOf(s.Item))
	if err != nil {
		return err
	}
	change := runtimes.Change{Old: old, New: s.New, Seed: s.Seed}
	change.New.Identity, change.New.Stamp = o.Identity, s.stamp(op.Object.OID)
	var seen planner.Sighting
	var unsure bool
	s.task.Block(func() {
		var live runtimes.Live
		unsure, err = s.retry(s.waits, s.Key, func() (err error) {
			live, err = rt.Apply(s.calls, change)
			return err
		})
		var unreadable error
		if seen, unreadable = s.sight(live, sourcesOf(change)...); unreadable != nil {
			seen, unsure, err = planner.Sighting{}, true, errors.Join(err, unreadable)
		}
	})

	recorded, _ := s.state.Object(op.Object.OID)
	switch {
	case err == nil:
		effects := planner.Written(op, seen)
		if unsure {
			effects = append(effects, planner.MayLand(op, seen)...)
		}
		s.add(journal.Success{Op: op.Seq, Step: op.Step, Effects: effects}, bodies{}.withSeen(seen))
		return s.err
	case seen.Ours():
		return s.fail(op, err, planner.HalfWritten(op, recorded, seen), seen)
	case !unsure:
		return s.fail(op, err, nil, seen)
	}
	return s.settle(op, change.New, err)
}

// fail journals a call that certainly failed.
func (s *step) fail(op snapshot.Op, cause error, effects []journal.Effect, seen planner.Sighting) error {
	s.add(journal.Failure{Op: op.Seq, Step: op.Step, Error: s.redactor.Redact(cause.Error()), Effects: effects}, bodies{}.withSeen(seen))
	return &journaledError{cause}
}

// settle looks at once for the outcome of a call that failed uncertainly, just as
// the next run would. If it cannot look, the op stays pending for that run.
func (s *step) settle(op snapshot.Op, intended runtimes.Instance, cause error) error {
	message := s.redactor.Redact(cause.Error())
	l, err := s.lookAfter(s.state, op, intended)
	if err = cmp.Or(err, s.waits.Err()); err == nil {
		s.task.Block(func() { err = s.observe(s.waits, l) })
	}
	if err != nil {
		s.add(journal.Failure{Op: op.Seq, Step: op.Step, Error: message, Uncertain: true}, nil)
		if errors.Is(cause, errStopped) {
			return cause
		}
		return &journaledError{cause}
	}
	entry := planner.Settle(s.state, op, l.seen, message)
	failure, isFailure := entry.(journal.Failure)
	if !isFailure {
		s.add(entry, bodies{}.withSeen(l.seen))
		return s.err
	}
	failure.Recovered = false
	if s.add(failure, bodies{}.withSeen(l.seen)); failure.InDoubt {
		return &doubtError{failure.Error}
	}
	return &journaledError{cause}
}

// read journals the value of a resource that is only looked up.
func (s *step) read() (err error) {
	if !s.Exists() {
		rt, err := s.runtime(s.Runtime)
		if err != nil {
			return err
		}
		var seen planner.Sighting
		s.task.Block(func() {
			var live runtimes.Live
			if live, err = rt.Apply(s.calls, runtimes.Change{New: s.New}); err == nil {
				seen, err = s.sight(live, s.New.Inputs)
			}
		})
		if s.Seen = seen; err != nil {
			return err
		}
	}
	o := s.Seen.Onto(s.intended(s.Item, s.Object))
	o.Status, o.Version = cmp.Or(s.Seen.Status, resource.Ready), s.Seen.Version
	s.Object = s.change(journal.Read, o, bodiesOf(s.Item), planner.Made)
	return s.err
}

// maxShownValue bounds each value in a journaled diff. The whole is in the bodies.
const maxShownValue = 2048

func shorten(diff []resource.FieldChange) []resource.FieldChange {
	diff = slices.Clone(diff)
	for i := range diff {
		for _, value := range []*json.RawMessage{&diff[i].Before, &diff[i].After} {
			if len(*value) <= maxShownValue {
				continue
			}
			text := string(*value)
			_ = json.Unmarshal(*value, &text) // anything but a string is cut as JSON text
			*value, _ = json.Marshal(strings.ToValidUTF8(text[:min(len(text), maxShownValue)], ""))
			diff[i].Shortened = true
		}
	}
	return diff
}
