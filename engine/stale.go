package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// savedStep is enough of a step to tell whether a later plan has the same.
type savedStep struct {
	Action plan.Action `msgpack:"action"`
	// Target is the location of the step's target, and Seen a MAC of all that was
	// seen of its object and planned for it.
	Target string `msgpack:"target"`
	Seen   []byte `msgpack:"seen"`
	// File is a MAC of the file that the step removes, since a file has no version. An
	// older plan has none.
	File []byte `msgpack:"file,omitempty"`
}

func (p *Plan) savedSteps() map[string]savedStep {
	steps := map[string]savedStep{}
	for _, it := range p.items {
		if !it.Shown() || !it.Action.Changes() {
			continue
		}
		name := string(it.Key)
		target := it.Observed.Location
		facts := []string{it.Digest.String(), it.Observed.ID, it.Observed.Version}
		if it.Hook != "" {
			name += " (" + it.Hook + ")"
		}
		r := it.Removal
		if r != nil {
			target = cmp.Or(target, r.Instance.Location)
			facts = append(facts, r.Instance.ID, r.Instance.Version)
			if it.Want == nil {
				name += fmt.Sprintf(" (object %d)", r.Object.OID)
			}
		}
		// A shortened diff does not show all that has changed in the target.
		if slices.ContainsFunc(it.Diff, func(c resource.FieldChange) bool { return c.Shortened }) {
			facts = append(facts, it.Observed.OutputsDigest.String())
		}
		diff, _ := json.Marshal(it.Diff)
		ring := p.session.stack.ring
		step := savedStep{Action: it.Action, Target: target, Seen: ring.MAC(fmt.Appendf(diff, "%q", facts))}
		if r != nil && r.File.Path != "" {
			content, _ := p.session.codec.Digest(r.Instance.Outputs) // What cannot be encoded has been refused.
			step.File = ring.MAC(content[:])
		}
		steps[name] = step
	}
	return steps
}

// remains lists what a step can have turned into once a run has started on it.
var remains = map[plan.Action][]plan.Action{
	plan.Create:  {plan.Update},
	plan.Replace: {plan.Create, plan.Update},
	plan.Adopt:   {plan.Update},
}

// compareSteps refuses steps that differ from the saved ones. When resuming, they
// need only go no further.
func compareSteps(saved, now map[string]savedStep, resuming bool) error {
	stale := func(name, format string, args ...any) error {
		return fmt.Errorf("%w: %s %s; plan again", ErrStale, name, fmt.Sprintf(format, args...))
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		is := now[name]
		was, planned := saved[name]
		switch {
		case resuming && is.Action == plan.Doubt:
		case resuming && is.Action == plan.Delete && leftOver(name, saved):
		case !planned:
			return stale(name, "was to stay as it is, and now needs the step %q", is.Action)
		case was.Target != "" && is.Target != "" && was.Target != is.Target:
			return stale(name, "was planned for another cluster or target")
		case resuming && (is.Action == was.Action || slices.Contains(remains[was.Action], is.Action)):
		case is.Action != was.Action:
			return stale(name, "was to have the step %q, and now needs %q", was.Action, is.Action)
		case !bytes.Equal(is.Seen, was.Seen), was.File != nil && !bytes.Equal(is.File, was.File):
			return stale(name, "has changed since the plan was made")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if _, still := now[name]; !still && !resuming {
			return stale(name, "no longer needs the step %q", saved[name].Action)
		}
	}
	return nil
}

// leftOver reports whether name is the old object of a saved replacement.
func leftOver(name string, saved map[string]savedStep) bool {
	i := strings.LastIndex(name, " (object ")
	return i >= 0 && saved[name[:i]].Action == plan.Replace
}
