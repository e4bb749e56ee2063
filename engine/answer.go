package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Answer says what became of a step in doubt. Exactly one of Done, Absent and ID is set.
type Answer struct {
	// Done says that it took effect, and Absent that it did not.
	Done, Absent bool
	// ID names the object that a create made.
	ID string
	// Force takes the object with that ID even if the next apply would replace it.
	Force bool
}

func (a Answer) check() error {
	given := slices.DeleteFunc([]bool{a.Done, a.Absent, a.ID != ""}, func(set bool) bool { return !set })
	if len(given) != 1 {
		return refusal.New(refusal.ErrNotOneAnswer, "an answer must set exactly one of Done, Absent and ID")
	}
	return nil
}

// MismatchError refuses an answer whose object is so unlike what was being made that
// the next apply would replace or rename it. It is more likely someone else's.
type MismatchError struct {
	Key resource.Key
	ID  string
	// Diff leads from what was found to what was being made.
	Diff []resource.FieldChange
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("%s: the object %q is not what was being made (%s), so the next apply would replace or rename it; check the id",
		e.Key, e.ID, differences(e.Diff))
}

// renames reports whether a diff changes a field whose value is the object's id. Some
// targets can do that in place, and the object is then just as lost to its owner.
func renames(diff []resource.FieldChange, id string) bool {
	return slices.ContainsFunc(diff, func(change resource.FieldChange) bool {
		var before string
		return json.Unmarshal(change.Before, &before) == nil && before == id && !change.Unknown
	})
}

// differences says how an object that was found differs from the input.
func differences(diff []resource.FieldChange) string {
	orUnset := func(value json.RawMessage) string { return cmp.Or(string(value), "unset") }
	var parts []string
	for _, change := range planner.Shorten(diff) {
		if !change.Unknown {
			parts = append(parts, fmt.Sprintf("%s is %s where the input has %s", change.Path, orUnset(change.Before), orUnset(change.After)))
		}
	}
	return strings.Join(parts, "; ")
}

// answer returns the entry that ends a step in doubt.
func (s *session) answer(ctx context.Context, surveyor *survey.Surveyor, d Doubt, a Answer) (finding, error) {
	op, pending := surveyor.State().Op(d.op)
	pendingCreate := pending && op.Step.Verb == journal.Create
	switch {
	case a.ID != "" && !pendingCreate:
		return finding{}, refusal.New(refusal.ErrTakesNoID, "%s made no object to name", d.Key)
	case a.Done && d.NeedsID:
		return finding{}, refusal.New(refusal.ErrNeedsID, "%s can only be managed with its id", d.Key)
	case !pending:
		hook, _ := surveyor.State().Object(d.oid)
		return finding{payload: planner.HookAnswered(hook, d.Step, a.Done)}, nil
	case a.ID == "":
		return finding{payload: planner.Answered(op, a.Done)}, nil
	}
	return s.answerWithID(ctx, surveyor, op, a)
}

// answerWithID finds the object that a create is said to have made, and compares it
// with what that create intended.
func (s *session) answerWithID(ctx context.Context, surveyor *survey.Surveyor, op snapshot.Op, a Answer) (finding, error) {
	key := op.Step.Key
	runtime := op.Object.Runtime
	intended, err := surveyor.Recorded(ctx, op.Object)
	if err != nil {
		return finding{}, err
	}
	sought := runtimes.Instance{Key: key, Type: intended.Type, ID: a.ID, Inputs: intended.Inputs, Config: intended.Config, Rules: intended.Rules}
	found, err := s.gateway.Import(ctx, runtime, sought)
	if err != nil {
		return finding{}, fmt.Errorf("%s: %w", key, err)
	}
	observed, err := s.codec.Observation(found.Live, intended.Inputs)
	if err != nil {
		return finding{}, err
	}
	observed.Presence = runtimes.Present

	existing := observed.OntoInstance(intended)
	existing.Inputs = found.Inputs
	verdict, err := s.gateway.Plan(ctx, runtime, runtimes.Change{Old: &existing, New: intended})
	if err != nil {
		return finding{}, fmt.Errorf("%s: %w", key, err)
	}
	if verdict.Action != runtimes.None {
		diff := planner.Diff(existing, intended, verdict)
		replaced := verdict.Action == runtimes.Replace || intended.Rules.Replace == resource.ReplaceOnChange
		if (replaced || renames(diff, a.ID)) && !a.Force {
			return finding{}, &MismatchError{Key: key, ID: a.ID, Diff: diff}
		}
		s.reporter.Warn(key, fmt.Sprintf("the object %q differs from the input, so the next apply changes it: %s", a.ID, differences(diff)))
	}
	return finding{planner.Recover(surveyor.State(), op, observed, ""), bodies.Observed(observed)}, nil
}
