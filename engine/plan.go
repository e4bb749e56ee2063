package engine

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Plan is what a run would do. It can be applied once, to the stack that made it,
// until that makes another.
type Plan struct {
	Stack   string          `json:"stack"`
	Command journal.RunKind `json:"command"`
	// Restores is the run that a rollback goes back to.
	Restores int `json:"restores,omitempty"`
	// Steps are in an order in which they could be carried out.
	Steps []plan.Step `json:"steps"`
	// Recovered says what had become of the calls that earlier runs left open.
	Recovered  []Recovery     `json:"recovered,omitempty"`
	Warnings   []spec.Problem `json:"warnings,omitempty"`
	Violations []Violation    `json:"violations,omitempty"`
	// Notes is the input's text to show after a successful run.
	Notes string `json:"notes,omitempty"`
	// Imported holds, for an import, resources that would leave its objects as they are.
	Imported []spec.Resource `json:"-"`

	session *session
	at      journal.Position
	goal    goal
	// findings are journaled first, and make no call.
	findings []finding
	items    []*planner.Item
	schedule *planner.Schedule
	// direct journals the steps of a plan that has no schedule.
	direct func(*recorder)
}

// Changes reports whether applying the plan would change anything.
func (p *Plan) Changes() bool {
	return slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Action.Changes() })
}

// Forbidden reports whether the plan breaks a mandatory rule.
func (p *Plan) Forbidden() bool { return forbids(p.Violations) }

// goal is what a run converges on.
type goal struct {
	command   journal.RunKind
	resources []*link.Resource
	// rollout is nil for a run that leaves the stack's input as it is.
	rollout *planner.Rollout
	// partial says that some of the input is left out, so the rollout stays open.
	partial  bool
	warnings []spec.Problem
	notes    string
}

// Plan works out how to converge on source.
func (s *Stack) Plan(ctx context.Context, source spec.Source, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		rollout, err := sess.rolloutFor(ctx, source)
		if err != nil {
			return nil, err
		}
		if s.undoing(rollout.Fingerprint, options) {
			return sess.resumeRollback(ctx)
		}
		g := goal{command: journal.ApplyRun, rollout: &rollout}
		if err := sess.load(ctx, source, &g); err != nil {
			return nil, err
		}
		return sess.converge(ctx, g)
	})
}

// destroyed is the fingerprint of the rollout that removes everything.
const destroyed = "destroy"

// PlanDestroy works out how to remove everything, or what the options target.
func (s *Stack) PlanDestroy(ctx context.Context, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (p *Plan, err error) {
		g := goal{command: journal.DestroyRun}
		if len(options.Targets)+len(options.Exclude) > 0 {
			return sess.converge(ctx, g)
		}
		before, _ := s.state.Rollout()
		rollout := planner.NextRollout(s.state, destroyed, before.Fingerprint == destroyed)
		if g.rollout = &rollout; !rollout.Converged {
			if g.resources, err = sess.hooksOn(resource.Delete); err != nil {
				return nil, err
			}
		}
		return sess.converge(ctx, g)
	})
}

// PlanTest works out how to run the test hooks of the stack's latest input.
func (s *Stack) PlanTest(ctx context.Context, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		hooks, err := sess.hooksOn(resource.Test)
		if err != nil {
			return nil, err
		}
		return sess.converge(ctx, goal{command: journal.TestRun, resources: hooks})
	})
}

// hooksOn returns the hooks of the stack's latest input that run on an occasion.
func (s *session) hooksOn(occasion resource.Occasion) ([]*link.Resource, error) {
	return s.resourcesOf(s.stack.state, slices.DeleteFunc(s.stack.state.Input(), func(d resource.Declaration) bool {
		return d.Rules.Hook == nil || !slices.ContainsFunc(d.Rules.Hook.Moments, func(m resource.Moment) bool { return m.Occasion == occasion })
	}))
}

// plan runs build in a new session, and completes what it returns.
func (s *Stack) plan(options Options, build func(*session) (*Plan, error)) (*Plan, error) {
	sess, err := s.begin(options)
	if err != nil {
		return nil, err
	}
	p, err := build(sess)
	if err != nil {
		return nil, sess.redact(err)
	}
	p.Stack, p.Command, p.Notes = s.config.Name, p.goal.command, p.goal.notes
	p.Warnings = slices.Concat(sess.redactProblems(p.goal.warnings), sess.takeWarnings())
	p.session, p.at = sess, s.state.Position()
	if p.Steps == nil {
		p.Steps = []plan.Step{}
	}
	return p, nil
}

// occasion says which hooks the run is due.
func (g goal) occasion(run int) planner.Occasion {
	o := planner.Occasion{Series: run, Of: func(string) resource.Occasion { return resource.Test }}
	if g.rollout == nil {
		return o
	}
	o.Series = g.rollout.Number
	o.Of = func(source string) resource.Occasion {
		switch {
		case g.rollout.Converged:
			return ""
		case g.command == journal.DestroyRun:
			return resource.Delete
		}
		return g.rollout.Releases[source].Occasion
	}
	return o
}
