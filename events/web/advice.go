package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// advice is a command to type next. None has --yes, so each that changes a target
// shows its plan and asks, unless it only resumes a plan that was approved.
type advice struct {
	When    string `json:"when"`
	Command string `json:"command"`
	// NeedsInput says that the command must be run beside the stack's reckon.yaml,
	// or be given the stack's files, which the journal does not name.
	NeedsInput bool `json:"needsInput,omitempty"`
	// Key and Doubt are set if the command answers a step in doubt.
	Key   resource.Key `json:"key,omitempty"`
	Doubt string       `json:"doubt,omitempty"`
}

// situation is what advice depends on.
type situation struct {
	address view.Address
	health  snapshot.Health
	// culprit is the run that the stack's health is blamed on, if the history has it.
	culprit snapshot.Run
	// fallback is a run with another input that the stack can be rolled back to, or zero.
	fallback int
	doubts   []engine.Doubt
	// contested says that a field which has drifted now belongs to another field manager.
	contested bool
	// resumable says that the journal holds all that is needed to finish an interrupted run.
	resumable bool
}

func situationOf(ctx context.Context, h *snapshot.History, state *snapshot.State, condition snapshot.Condition) (situation, error) {
	s := situation{health: condition.Health, doubts: engine.Doubts(state)}
	if s.health == snapshot.HealthDrifted {
		drifts, err := h.Drift(ctx, state)
		s.contested = slices.ContainsFunc(drifts, hasManager)
		return s, err
	}
	if s.health != snapshot.HealthFailed && s.health != snapshot.HealthInterrupted {
		return s, nil
	}
	culprit, err := runIfHeld(ctx, h, condition.Run)
	if err != nil {
		return s, err
	}
	good, err := runIfHeld(ctx, h, state.LastGoodRun())
	if err != nil {
		return s, err
	}
	unfinished, err := h.Unfinished(ctx)
	if err != nil {
		return s, err
	}
	s.resumable = unfinished != nil
	s.culprit = culprit
	_, converged := state.Rollout()
	if !converged && good.Command != journal.DestroyRun {
		s.fallback = good.Number
	}
	return s, nil
}

func hasManager(drift snapshot.Drift) bool {
	return slices.ContainsFunc(drift.Diff, func(field resource.FieldChange) bool { return field.Manager != "" })
}

// runIfHeld returns the zero Run for the number zero, and for a run that was compacted away.
func runIfHeld(ctx context.Context, h *snapshot.History, number int) (snapshot.Run, error) {
	run, err := h.Run(ctx, number)
	if errors.Is(err, snapshot.ErrNotInHistory) {
		return snapshot.Run{}, nil
	}
	return run, err
}

// advise lists the commands that move a stack on, the likeliest first.
func (s situation) advise() []advice {
	switch s.health {
	case unreadable:
		return []advice{s.command("to find the damage", "verify")}
	case snapshot.HealthRunning:
		return []advice{s.command("to follow it", "watch")}
	case snapshot.HealthInDoubt:
		return s.answers()
	case snapshot.HealthDetached:
		return []advice{s.command("to see an agent take it up", "watch"), s.command("to carry it out yourself", "resume")}
	case snapshot.HealthInterrupted:
		return s.finish()
	case snapshot.HealthFailed:
		return s.again("once the cause is mended")
	case snapshot.HealthUnready:
		return []advice{s.command("to look again", "refresh"), s.withInput("to wait until it is ready", "apply")}
	case snapshot.HealthDestroyed, snapshot.HealthForgotten:
		return []advice{s.withInput("to deploy it again", "apply")}
	case snapshot.HealthPartial:
		return []advice{s.withInput("to put the rest in place", "apply")}
	case snapshot.HealthDrifted:
		return s.putBack()
	}
	return []advice{s.command("to check for drift", "refresh", "--dry-run")}
}

func (s situation) answers() []advice {
	var answers []advice
	for _, doubt := range s.doubts {
		for _, reply := range s.address.Replies(doubt) {
			answers = append(answers, advice{When: reply.When, Command: reply.Command, Key: doubt.Key, Doubt: doubt.Cause})
		}
	}
	return answers
}

// putBack offers to undo drift. Without force, a field that another manager has set is refused.
func (s situation) putBack() []advice {
	var force []string
	if s.contested {
		force = []string{"--force-conflicts"}
	}
	return []advice{s.withInput("to see what would be put back", "plan", force...), s.withInput("to put it back", "apply", force...)}
}

// finish offers the ways to finish a run that was cut off.
func (s situation) finish() []advice {
	if !s.resumable {
		return s.again("to finish the work")
	}
	return append([]advice{s.command("to finish it, with no files", "resume")}, s.again("or to plan afresh")...)
}

// again offers the command that did not succeed, and the way back if there is one.
func (s situation) again(when string) []advice {
	run := s.culprit
	switch {
	case run.Command == journal.DestroyRun && run.Rollout != 0:
		return []advice{s.command(when, "destroy")}
	case run.Command == journal.DestroyRun:
		// That destroy had targets. Without them the command would remove far more.
		return []advice{s.withInput("to bring back the whole input", "apply")}
	case run.Command == journal.TestRun:
		return []advice{s.command(when, "test")}
	case run.Restores != 0:
		return []advice{s.command(when, "rollback", strconv.Itoa(run.Restores))}
	}
	next := []advice{s.withInput(when, "apply")}
	if s.fallback != 0 {
		next = append(next, s.command(fmt.Sprintf("to go back to run %d", s.fallback), "rollback", strconv.Itoa(s.fallback)))
	}
	return next
}

func (s situation) command(when, name string, args ...string) advice {
	return advice{When: when, Command: s.address.Command(name, args...)}
}

func (s situation) withInput(when, name string, args ...string) advice {
	return advice{When: when, Command: s.address.Command(name, args...), NeedsInput: true}
}
