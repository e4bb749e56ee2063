package executor

import (
	"cmp"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
)

// outcome is how a step ended. If its nodes end differently, the greatest counts.
type outcome int

const (
	succeeded outcome = iota
	skipped
	failed
	inDoubt
)

// tally gathers the outcomes of a run's steps.
type tally struct {
	// endings holds the steps that did not succeed.
	endings map[*planner.Item]ending
	// waited holds the steps that did wait for readiness.
	waited     map[*planner.Item]bool
	firstError string
}

type ending struct {
	outcome outcome
	cause   string
}

func newTally() *tally {
	return &tally{endings: map[*planner.Item]ending{}, waited: map[*planner.Item]bool{}}
}

func (t *tally) note(it *planner.Item, o outcome, cause string) {
	if o > t.endings[it].outcome {
		t.endings[it] = ending{o, cause}
	}
	if o == failed {
		t.firstError = cmp.Or(t.firstError, string(it.Key)+": "+cause)
	}
}

// sum returns the end of a run. stopReason says why it stopped early, if it did.
func (t *tally) sum(items []*planner.Item, stopReason string) journal.RunFinished {
	end := journal.RunFinished{Result: journal.Succeeded, Error: cmp.Or(t.firstError, stopReason)}
	for _, it := range items {
		ending := t.endings[it]
		switch {
		case ending.outcome == inDoubt:
			end.Doubts = append(end.Doubts, journal.Hold{Key: it.Key, Cause: ending.cause})
		case ending.outcome == failed:
			end.Counts.Failed++
			end.Failures = append(end.Failures, journal.Hold{Key: it.Key, Cause: ending.cause})
		case ending.outcome == skipped:
			end.Skipped = append(end.Skipped, journal.Hold{Key: it.Key, Cause: ending.cause})
		case !it.Shown():
		case it.Action == plan.Wait && !t.waited[it]:
			Count(&end.Counts, plan.Unchanged)
		default:
			Count(&end.Counts, it.Action)
		}
	}
	end.Counts.Skipped = len(end.Skipped)
	end.Counts.InDoubt = len(end.Doubts)
	switch {
	case len(end.Doubts) > 0:
		end.Result = journal.InDoubt
	case end.Error != "":
		end.Result = journal.Failed
	}
	return end
}

// Count adds a step that went as planned.
func Count(counts *journal.Counts, action plan.Action) {
	if action == plan.Unchanged {
		counts.Unchanged++
		return
	}
	if counts.Actions == nil {
		counts.Actions = map[string]int{}
	}
	counts.Succeeded++
	counts.Actions[string(action)]++
}
