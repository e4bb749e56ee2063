package engine

import (
	"cmp"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
)

// outcome is how a step ended. Of two, the greater counts.
type outcome int

const (
	succeeded outcome = iota
	skipped
	failed
	inDoubt
)

// tally gathers the outcomes of a run's steps.
type tally struct {
	troubles   map[*planner.Item]trouble
	waited     map[*planner.Item]bool
	firstError string
}

type trouble struct {
	outcome outcome
	cause   string
}

func (t *tally) note(it *planner.Item, o outcome, cause string) {
	if t.troubles == nil {
		t.troubles = map[*planner.Item]trouble{}
	}
	if o > t.troubles[it].outcome {
		t.troubles[it] = trouble{o, cause}
	}
	if o == failed {
		t.firstError = cmp.Or(t.firstError, string(it.Key)+": "+cause)
	}
}

func (t *tally) noteWait(it *planner.Item) {
	if t.waited == nil {
		t.waited = map[*planner.Item]bool{}
	}
	t.waited[it] = true
}

// sum returns the end of a run. stopped says why it stopped early, if it did.
func (t *tally) sum(items []*planner.Item, stopped string) journal.RunFinished {
	end := journal.RunFinished{Result: journal.Succeeded, Error: cmp.Or(t.firstError, stopped)}
	for _, it := range items {
		switch trouble := t.troubles[it]; {
		case trouble.outcome == inDoubt:
			end.Doubts = append(end.Doubts, journal.Hold{Key: it.Key, Cause: trouble.cause})
		case trouble.outcome == failed:
			end.Counts.Failed++
		case trouble.outcome == skipped:
			end.Skipped = append(end.Skipped, journal.Hold{Key: it.Key, Cause: trouble.cause})
		case !it.Shown():
		case it.Action == plan.Wait && !t.waited[it]:
			count(&end.Counts, plan.Unchanged)
		default:
			count(&end.Counts, it.Action)
		}
	}
	end.Counts.Skipped, end.Counts.InDoubt = len(end.Skipped), len(end.Doubts)
	switch {
	case len(end.Doubts) > 0:
		end.Result = journal.InDoubt
	case end.Error != "":
		end.Result = journal.Failed
	}
	return end
}
