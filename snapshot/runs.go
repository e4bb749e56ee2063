package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
)

// runPage is how many runs are looked up at a time.
const runPage = 25

// Runs yields the runs from the given number, or from the last if it is zero,
// back to the first. An error is the last thing it yields.
func (h *History) Runs(ctx context.Context, from int) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		if from <= 0 || from > h.head.Run {
			from = h.head.Run
		}
		for n := from; n >= h.firstRun; n-- {
			var run Run
			err := h.loadRun(ctx, n, n-runPage+1, n)
			if err == nil {
				run, err = h.Run(ctx, n)
			}
			if !yield(run, err) || err != nil {
				return
			}
		}
	}
}

// Run returns one run. If it was interrupted, it is linked to the later run that
// finished its work or made that needless, if there is one.
func (h *History) Run(ctx context.Context, number int) (Run, error) {
	if number > h.head.Run || number < 1 {
		return Run{}, fmt.Errorf("run %d is %w, which ends with run %d", number, ErrNotInHistory, h.head.Run)
	}
	if number < h.firstRun {
		return Run{}, h.compacted(Point{Run: number})
	}
	if err := h.loadRun(ctx, number, number, number); err != nil {
		return Run{}, err
	}
	run := h.known[number]
	if !h.Live {
		run = run.Closed()
	}
	if !run.IsCutOff() {
		return run, nil
	}
	return h.withSequel(ctx, run)
}

// withSequel fills in FinishedBy or SupersededBy.
func (h *History) withSequel(ctx context.Context, killed Run) (Run, error) {
	for number := killed.Number + 1; number <= h.head.Run; number++ {
		// The further it has looked, the more runs it looks up at once.
		ahead := number - killed.Number - 1
		if err := h.loadRun(ctx, number, number, number+ahead); err != nil {
			return Run{}, err
		}
		later := h.known[number]
		if later.Result != journal.Succeeded {
			continue
		}
		converged, err := h.converged(ctx, later)
		if err != nil {
			return Run{}, err
		}
		repeated, err := h.repeats(ctx, later, killed)
		if err != nil {
			return Run{}, err
		}
		// A detached run has done nothing for another input to build on.
		sameAim := later.Command == killed.Command && !killed.Detached || later.Rollout == killed.Rollout
		leftRolloutOpen := killed.Rollout != 0 || converges(killed)
		endsRollout := converged && leftRolloutOpen
		switch {
		case repeated, later.Resumes == cmp.Or(killed.Resumes, killed.Number), endsRollout && sameAim:
			killed.FinishedBy = number
			return killed, nil
		case endsRollout:
			killed.SupersededBy = number
			return killed, nil
		}
	}
	return killed, nil
}

// converged reports whether a run put its whole input in place. Only its last entry says.
func (h *History) converged(ctx context.Context, run Run) (bool, error) {
	if run.Rollout == 0 && !converges(run) {
		return false, nil
	}
	last, err := h.entry(ctx, run.Last.Seq)
	finished, _ := last.Payload.(journal.RunFinished)
	return finished.Converged, err
}

// repeats reports whether two runs that have no input, such as refreshes, are the
// same command on the same targets.
func (h *History) repeats(ctx context.Context, later, earlier Run) (bool, error) {
	if later.Command != earlier.Command || later.Rollout != 0 || earlier.Rollout != 0 {
		return false, nil
	}
	a, err := h.start(ctx, later)
	if err != nil {
		return false, err
	}
	b, err := h.start(ctx, earlier)
	if err != nil {
		return false, err
	}
	return a.Settings["target"] == b.Settings["target"] && a.Settings["exclude"] == b.Settings["exclude"], nil
}

// start reads the entry that opened a run.
func (h *History) start(ctx context.Context, run Run) (journal.RunStarted, error) {
	first, err := h.entry(ctx, run.First)
	started, _ := first.Payload.(journal.RunStarted)
	return started, err
}

// converges reports whether a run's command is one that brings targets to an input.
func converges(r Run) bool {
	return slices.Contains([]journal.RunKind{journal.ApplyRun, journal.DestroyRun, journal.RollbackRun}, r.Command)
}

// Duration returns how long the run took. That is not known of one that is still
// going, or was killed at some moment after its last entry.
func (r Run) Duration() (took time.Duration, known bool) {
	if r.Result == journal.Running || r.IsCutOff() {
		return 0, false
	}
	return r.Ended.Sub(r.Started), true
}

// runsFrom returns those of the runs from first to last that the history holds.
func (h *History) runsFrom(ctx context.Context, first, last int) ([]Run, error) {
	last = min(last, h.head.Run)
	var runs []Run
	for number := max(first, h.firstRun); number <= last; number++ {
		if err := h.loadRun(ctx, number, number, last); err != nil {
			return nil, err
		}
		runs = append(runs, h.known[number])
	}
	return runs, nil
}

// loadRun makes one run known. If it is not yet, those from first to last are looked
// up with it: in the index, and failing that in the log.
func (h *History) loadRun(ctx context.Context, number, first, last int) error {
	if _, ok := h.known[number]; ok {
		return nil
	}
	first = max(first, h.firstRun)
	last = min(last, h.head.Run)
	err := h.loadIndexed(ctx, first, last)
	for n := first; n <= last && err == nil; n++ {
		gap := n
		for n <= last && h.known[n].Number == 0 {
			n++
		}
		if gap < n {
			err = h.scan(ctx, gap, n-1)
		}
	}
	return err
}

// loadIndexed takes runs from the index, if the journal bears out the newest of them.
func (h *History) loadIndexed(ctx context.Context, first, last int) error {
	runs := h.index.runs(h.head.Journal, first, last)
	if len(runs) == 0 {
		return nil
	}
	held, err := h.holds(ctx, runs[len(runs)-1].Last)
	if held {
		for _, run := range runs {
			h.known[run.Number] = run
		}
	}
	return err
}

// scan sums up runs from their entries, which needs no state.
func (h *History) scan(ctx context.Context, first, last int) error {
	after, err := h.endOf(ctx, first-1)
	if err != nil {
		return err
	}
	var runs []Run
	for e, err := range journal.Entries(ctx, h.log, journal.Position{Seq: after}) {
		if err != nil {
			return err
		}
		if e.Run > last || e.Seq > h.last {
			break
		}
		if len(runs) == 0 || runs[len(runs)-1].Number != e.Run {
			runs = append(runs, Run{})
		}
		runs[len(runs)-1].fold(e)
	}
	for i, run := range runs {
		if run.Number < h.head.Run {
			runs[i] = run.Closed()
		}
		h.known[run.Number] = runs[i]
	}
	if len(runs) != last-first+1 {
		return &journal.DamageError{Seq: after + 1, Problem: fmt.Sprintf("runs %d to %d do not start there", first, last)}
	}
	if runs[0].Result != journal.Running {
		h.index.remember(h.head.Journal, runs, nil)
	}
	return nil
}
