package engine

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Plan is what a run would do. It can be applied once, to the stack that made it,
// until that makes another.
type Plan struct {
	Stack   string          `json:"stack"`
	Command journal.RunKind `json:"command"`
	// Restores is the run that a rollback goes back to.
	Restores int `json:"restores,omitempty"`
	// Resumes is the run whose work the plan goes on with. Approved says that it stays within
	// what was approved for that run, and so needs no review.
	Resumes  int  `json:"resumes,omitempty"`
	Approved bool `json:"approved,omitempty"`
	// Charts lists the sources whose charts the plan adds, removes or moves to another version.
	Charts []ChartChange `json:"charts,omitempty"`
	// Steps are in an order in which they could be carried out.
	Steps []plan.Step `json:"steps"`
	// Recovered says what had become of the calls that earlier runs left open.
	Recovered  []Recovery     `json:"recovered,omitempty"`
	Warnings   []spec.Problem `json:"warnings,omitempty"`
	Violations []Violation    `json:"violations,omitempty"`
	// MassDelete says that an apply deletes more than half of a stack of ten resources
	// or more. Under [StrictGuard] that needs consent of its own.
	MassDelete bool `json:"massDelete,omitempty"`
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
	seeds    planner.Seeds
	// kept lists the deletes and replacements that are left for a later run.
	kept []planner.Kept
	// left lists all that a resume leaves undone.
	left []journal.Hold
	// detached says that the run is to end after its start, and failure why it is to fail at once.
	detached bool
	failure  error
	// record journals the steps of a plan that makes no call, and so has no schedule.
	record func(*recorder.Recorder)
}

// Changes reports whether applying the plan would change anything.
func (p *Plan) Changes() bool {
	return slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Action.Changes() })
}

// Guard returns the guard that the plan is under: that of its options, or the stricter
// one that it was saved with.
func (p *Plan) Guard() Guard {
	if p.session == nil {
		return ""
	}
	return p.session.options.Guard
}

// Forbidden reports whether the plan breaks a mandatory rule.
func (p *Plan) Forbidden() bool { return forbids(p.Violations) }

// Plan works out how to converge on source.
func (s *Stack) Plan(ctx context.Context, source spec.Source, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		rollout, outline, err := sess.rolloutFor(ctx, source)
		if err != nil {
			return nil, err
		}
		unfinishedUndo, err := sess.resumeUndo(ctx, rollout.Fingerprint)
		if unfinishedUndo != nil || err != nil {
			return unfinishedUndo, err
		}
		g := goal{command: journal.ApplyRun, rollout: &rollout}
		if err := sess.load(ctx, source, outline.Parts, &g); err != nil {
			return nil, err
		}
		return sess.converge(ctx, g)
	})
}

// destroyed is the fingerprint of the rollout that removes everything.
const destroyed = "destroy"

// PlanDestroy works out how to remove everything, or what the options target.
func (s *Stack) PlanDestroy(ctx context.Context, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		if err := sess.checkSources(s.state); err != nil {
			return nil, err
		}
		return sess.planDestroy(ctx)
	})
}

func (s *session) planDestroy(ctx context.Context) (*Plan, error) {
	g := goal{command: journal.DestroyRun}
	targeted := len(s.options.Targets) > 0 || len(s.options.Exclude) > 0
	if targeted {
		return s.converge(ctx, g)
	}
	if len(s.options.Sources) > 0 {
		return s.planDestroySources(ctx)
	}
	before, _ := s.stack.state.Rollout()
	rollout := planner.NextRollout(s.stack.state, destroyed, before.Fingerprint == destroyed)
	g.rollout = &rollout
	if !rollout.Converged {
		hooks, err := s.hooksOn(resource.Delete)
		if err != nil {
			return nil, err
		}
		g.resources = hooks
	}
	return s.converge(ctx, g)
}

// PlanTest works out how to run the test hooks of the stack's latest input.
func (s *Stack) PlanTest(ctx context.Context, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) {
		if err := sess.checkSources(s.state); err != nil {
			return nil, err
		}
		hooks, err := sess.hooksOn(resource.Test)
		if err != nil {
			return nil, err
		}
		// The hooks that a destroy has left in the input have nothing to test.
		if rollout, converged := s.state.Rollout(); converged && rollout.Fingerprint == destroyed {
			hooks = nil
		}
		return sess.converge(ctx, goal{command: journal.TestRun, resources: hooks})
	})
}

// hooksOn returns the hooks of the stack's latest input that run on an occasion.
func (s *session) hooksOn(occasion resource.Occasion) ([]*link.Resource, error) {
	onOccasion := func(m resource.Moment) bool { return m.Occasion == occasion }
	var hooks []resource.Declaration
	for _, d := range s.stack.state.Input() {
		due := d.Rules.Hook != nil && slices.ContainsFunc(d.Rules.Hook.Moments, onOccasion)
		if due && s.covers(d.Rules.Source) && !s.hasDestroyed(d.Rules.Source) {
			hooks = append(hooks, d)
		}
	}
	return s.codec.Resources(s.stack.state, hooks)
}

// plan runs build in a new session, and completes what it returns.
func (s *Stack) plan(options Options, build func(*session) (*Plan, error)) (*Plan, error) {
	if err := s.checkSignKey(); err != nil {
		return nil, err
	}
	sess, err := s.newSession(options)
	if err != nil {
		return nil, err
	}
	p, err := build(sess)
	if err != nil {
		return nil, sess.reporter.RedactError(err)
	}
	p.Stack = s.config.Name
	p.Command = p.goal.command
	p.Notes = p.goal.notes
	if p.goal.rollout != nil {
		p.Charts = ChartChanges(s.state.Releases(), snapshot.ReleasesOf(p.goal.rollout.Rollout))
	}
	p.Warnings = slices.Concat(sess.reporter.RedactProblems(p.goal.warnings), sess.reporter.TakeWarnings())
	p.session = sess
	p.at = s.state.Position()
	if p.Steps == nil {
		p.Steps = []plan.Step{}
	}
	return p, nil
}
