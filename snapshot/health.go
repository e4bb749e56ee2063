package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Health says in one word whether a stack's input is in place.
type Health string

// The healths of a stack. The first that applies is the one that it has.
const (
	// HealthRunning is a stack that a run is at work on.
	HealthRunning Health = "running"
	// HealthInDoubt has a step whose outcome a person must find out.
	HealthInDoubt Health = "in-doubt"
	// HealthDetached has an approved run that no agent has taken up yet.
	HealthDetached Health = "detached"
	// HealthInterrupted has work that was cut off, and that no run has finished.
	HealthInterrupted Health = "interrupted"
	// HealthFailed has a failure that no run has made good, or a tainted object.
	HealthFailed Health = "failed"
	// HealthUnready has an object that was not seen to become ready.
	HealthUnready Health = "unready"
	// HealthDestroyed and HealthForgotten hold nothing, as was asked.
	HealthDestroyed Health = "destroyed"
	HealthForgotten Health = "forgotten"
	// HealthPartial has had only a part of its input applied, or a part destroyed.
	HealthPartial Health = "partial"
	// HealthDrifted has an object that a refresh found changed or gone.
	HealthDrifted Health = "drifted"
	// Healthy has its whole input in place, as far as the journal knows.
	Healthy Health = "healthy"
)

// Condition is a stack's health, with the reason for it.
type Condition struct {
	Health Health `json:"health"`
	// Cause is one line. A healthy stack has one only if it was rolled back.
	Cause string `json:"cause,omitempty"`
	// Run is the run that Cause speaks of, if there is one.
	Run int `json:"causeRun,omitempty"`
}

// Condition judges s, a state of this history, from the summaries of the runs since
// the whole input was last put in place, and from its [History.Drift].
func (h *History) Condition(ctx context.Context, s *State) (Condition, error) {
	runs, err := h.runsSinceGood(ctx, s)
	if err != nil {
		return Condition{}, err
	}
	drifts, err := h.Drift(ctx, s)
	if err != nil {
		return Condition{}, err
	}
	return conditionOf(s, runs, drifts), nil
}

// runsSinceGood returns the runs of s after its last good one, oldest first. Of
// those that were compacted away, only the last two are known.
func (h *History) runsSinceGood(ctx context.Context, s *State) ([]Run, error) {
	good := s.LastGoodRun()
	last := s.LastRun()
	if last.Number == good {
		return nil, nil
	}
	var runs []Run
	if good+1 < h.firstRun {
		base, err := h.before(ctx, h.first-1)
		if err != nil {
			return nil, err
		}
		runs = slices.DeleteFunc([]Run{base.head.Previous, base.head.Run.Closed()}, func(run Run) bool {
			return run.Number <= good || run.Number >= last.Number
		})
	}
	between, err := h.runsFrom(ctx, good+1, last.Number-1)
	if err != nil {
		return nil, err
	}
	for _, run := range between {
		runs = append(runs, run.Closed())
	}
	overtaken := last.Number < h.head.Run
	if overtaken || !h.Live || last.Detached {
		last = last.Closed()
	}
	return append(runs, last), nil
}

// destroyFingerprint marks the rollout of a stack that was told to hold nothing.
const destroyFingerprint = "destroy"

// conditionOf judges a state from the runs since its last good one, and from the
// drift that those found. A run that leaves the targets alone, such as a refresh
// or a change of keys, neither mends a stack nor harms it.
func conditionOf(s *State, runs []Run, drifts []Drift) Condition {
	if len(runs) > 0 && runs[len(runs)-1].Result == journal.Running {
		run := runs[len(runs)-1]
		return Condition{HealthRunning, fmt.Sprintf("run %d (%s) is under way", run.Number, run.Command), run.Number}
	}
	keys := keysByStatus(s)
	doubts := keys[resource.InDoubt]
	if len(doubts) > 0 {
		return Condition{Health: HealthInDoubt, Cause: saidOf(doubts, "in doubt")}
	}
	if run, found := unmended(runs); found {
		return conditionAfter(run, runs)
	}
	switch {
	case len(keys[Pending]) > 0:
		return Condition{Health: HealthInterrupted, Cause: saidOf(keys[Pending], "in a call with no known outcome")}
	case len(keys[resource.Tainted]) > 0:
		return Condition{Health: HealthFailed, Cause: saidOf(keys[resource.Tainted], "tainted")}
	case len(keys[resource.Unready]) > 0:
		return Condition{Health: HealthUnready, Cause: saidOf(keys[resource.Unready], "not ready")}
	}
	return conditionAtRest(s, runs, drifts)
}

// conditionAtRest judges a stack in which nothing has gone wrong.
func conditionAtRest(s *State, runs []Run, drifts []Drift) Condition {
	rollout, converged := s.Rollout()
	good := s.LastGoodRun()
	emptied := rollout.Fingerprint == destroyFingerprint
	switch {
	case emptied && holdsNothing(s) && converged:
		return Condition{HealthDestroyed, fmt.Sprintf("run %d removed everything", good), good}
	case emptied && holdsNothing(s):
		return Condition{HealthForgotten, fmt.Sprintf("run %d let go of everything", rollout.Number), rollout.Number}
	}
	open := rollout.Number != 0 && !converged && !emptied
	for _, run := range slices.Backward(runs) {
		switch {
		case open && run.Rollout == rollout.Number:
			return Condition{HealthPartial, fmt.Sprintf("run %d was limited to a part of the input", run.Number), run.Number}
		case run.Command == journal.DestroyRun && run.Counts.Succeeded > 0:
			return Condition{HealthPartial, fmt.Sprintf("run %d destroyed a part of the stack", run.Number), run.Number}
		}
	}
	switch {
	case open:
		return Condition{Health: HealthPartial, Cause: "no run has put the whole input in place, and those that tried were compacted"}
	case len(drifts) > 0:
		return conditionOfDrift(drifts)
	case rollout.Restores != 0 && len(rollout.Only) > 0:
		sources := strings.Join(rollout.Only, ", ")
		return Condition{Healthy, fmt.Sprintf("run %d rolled %s back to run %d", good, sources, rollout.Restores), good}
	case rollout.Restores != 0:
		return Condition{Healthy, fmt.Sprintf("run %d rolled back to run %d", good, rollout.Restores), good}
	}
	return Condition{Health: Healthy}
}

// unmended returns the newest of runs that acted on the targets and did not
// succeed. Only a run that puts the whole input in place mends such a run, and
// none of these did. But a run with no input of its own, such as a test, is mended
// by a success of the same command, and forgetting everything leaves nothing to mend.
func unmended(runs []Run) (Run, bool) {
	redone := map[journal.RunKind]bool{}
	for _, run := range slices.Backward(runs) {
		succeeded := run.Result == journal.Succeeded
		hasInput := run.Rollout != 0
		switch {
		case succeeded && hasInput && run.Command == journal.ForgetRun:
			return Run{}, false
		case succeeded && !hasInput:
			redone[run.Command] = true
		case succeeded, !hasInput && redone[run.Command]:
		case hasInput || converges(run) || run.Command == journal.TestRun:
			return run, true
		}
	}
	return Run{}, false
}

// conditionAfter is that of a stack whose trouble is a run, among runs, that did not succeed.
func conditionAfter(run Run, runs []Run) Condition {
	overtaken := slices.ContainsFunc(runs, func(later Run) bool { return later.Number > run.Number && later.SetsCourse() })
	headline, _, _ := strings.Cut(run.Error, "\n")
	failedBesideDoubts := run.Result == journal.InDoubt && run.Counts.Failed > 0
	failed := run.Result == journal.Failed || failedBesideDoubts
	c := Condition{Health: HealthInterrupted, Run: run.Number}
	switch {
	case failed:
		c.Health = HealthFailed
		c.Cause = clause(fmt.Sprintf("run %d failed", run.Number), strings.TrimSuffix(headline, ":"))
	case run.Result == journal.InDoubt:
		c.Cause = fmt.Sprintf("run %d stopped at a step in doubt, which has since been settled", run.Number)
	case run.Result == journal.Detached && overtaken:
		c.Health = HealthPartial
		c.Cause = fmt.Sprintf("run %d was never carried out, and the run that took its place did only a part", run.Number)
	case run.Result == journal.Detached:
		c.Health = HealthDetached
		c.Cause = fmt.Sprintf("run %d waits for an agent", run.Number)
	case run.Result == journal.Cancelled:
		c.Cause = fmt.Sprintf("run %d was cancelled", run.Number)
	default:
		c.Cause = fmt.Sprintf("run %d was cut off", run.Number)
	}
	return c
}

func conditionOfDrift(drifts []Drift) Condition {
	c := Condition{Health: HealthDrifted}
	var keys []resource.Key
	for _, drift := range drifts {
		keys = append(keys, drift.Key)
		c.Run = max(c.Run, drift.Run)
	}
	c.Cause = saidOf(keys, "not as deployed")
	return c
}

func keysByStatus(s *State) map[resource.Status][]resource.Key {
	keys := map[resource.Status][]resource.Key{}
	for _, r := range s.Resources() {
		// Nothing looks again at a hook whose rollout was given up. Until then its run tells.
		current, _ := s.Current(r.Key)
		if r.Status != resource.Unready || current.Rules.Hook == nil {
			keys[r.Status] = append(keys[r.Status], r.Key)
		}
	}
	return keys
}

// holdsNothing reports whether s has no object but the hooks that a destroy leaves.
func holdsNothing(s *State) bool {
	for _, o := range s.objects {
		if o.Rules.Hook == nil {
			return false
		}
	}
	return true
}

// saidOf says that the first of keys, and how many more, are in some state.
func saidOf(keys []resource.Key, state string) string {
	if len(keys) == 1 {
		return fmt.Sprintf("%s is %s", keys[0], state)
	}
	return fmt.Sprintf("%s and %d more are %s", keys[0], len(keys)-1, state)
}
