package undo

import (
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// Span is the part of a stack's history that one undo covers: the failed tries at one
// input since the last run that succeeded, and any earlier tries at the undo itself.
type Span struct {
	// Runs holds the numbers of those runs.
	Runs map[int]bool
	// Before is the run that the stack goes back to, which is zero if there is none.
	Before int
	// Resumed says that the undo was begun before, and did not finish.
	Resumed bool
	// AfterSuccess says that the last run with an input before the span succeeded.
	AfterSuccess bool

	failedRollout int
}

// Extend takes in the next older run, starting with the stack's latest. It reports
// whether the span may reach further back. Runs without an input, such as a refresh or
// an import, are stepped over, and what they did is not undone.
func (s *Span) Extend(run snapshot.Run) bool {
	if run.Rollout == 0 {
		return true
	}
	unfinished := run.Result != journal.Succeeded
	undoing := run.Command == journal.RollbackRun && s.failedRollout == 0
	sameRollout := s.failedRollout == 0 || s.failedRollout == run.Rollout
	switch {
	case unfinished && undoing:
		s.Resumed = true
	case unfinished && run.Command == journal.ApplyRun && sameRollout:
		s.failedRollout = run.Rollout
	default:
		s.AfterSuccess = !unfinished
		return false
	}
	if s.Runs == nil {
		s.Runs = map[int]bool{}
	}
	s.Runs[run.Number] = true
	s.Before = run.Number - 1
	return true
}
