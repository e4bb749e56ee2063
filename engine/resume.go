package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// The refusals of a resume, and of detaching a run.
var (
	ErrNothingToResume = errors.New("has no unfinished run")
	// ErrStillDetached refuses to detach a run over one that works on other sources.
	ErrStillDetached = errors.New("still waits for an agent")
	// ErrOtherTarget says that this process reaches another cluster than the run was planned for.
	ErrOtherTarget = errors.New("was approved for another cluster or target")
)

// resumption is the earlier run that a session goes on with.
type resumption struct {
	origin snapshot.Run
	// limits is nil for a run of the first release, which recorded no approval, and for an
	// undo, which is never approved and has limits of its own.
	limits *planner.Limits
}

func (s *session) limits() *planner.Limits {
	if s.resuming == nil {
		return nil
	}
	return s.resuming.limits
}

// Unfinished returns the run that [Stack.PlanResume] would go on with, or nil.
func (s *Stack) Unfinished(ctx context.Context) (*snapshot.Unfinished, error) {
	history, err := snapshot.OpenHistory(ctx, s.config.Log, s.config.Checkpoints)
	if err != nil {
		return nil, err
	}
	return history.Unfinished(ctx)
}

// PlanResume works out what is left of an apply, a destroy or a rollback that did not succeed,
// from the journal alone. It takes that run's options in place of those that shape a plan.
// A step that goes beyond what was approved is held, as is one that needs a folder which
// this machine lacks.
func (s *Stack) PlanResume(ctx context.Context, options Options) (*Plan, error) {
	unfinished, err := s.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	if unfinished == nil {
		return nil, fmt.Errorf("stack %s %w", s.config.Name, ErrNothingToResume)
	}
	if options.Signers != nil {
		if err := s.CheckApproval(ctx, options.Signers, unfinished); err != nil {
			return nil, err
		}
	}
	options, err = options.resuming(unfinished.Started)
	if err != nil {
		return nil, err
	}
	return s.plan(options, func(sess *session) (*Plan, error) {
		p, err := sess.planResume(ctx, unfinished)
		if err != nil {
			return nil, err
		}
		p.Resumes = unfinished.Origin.Number
		p.Approved = unfinished.Started.Approval != nil
		return p, nil
	})
}

func (s *session) planResume(ctx context.Context, unfinished *snapshot.Unfinished) (*Plan, error) {
	origin := unfinished.Origin
	state := s.stack.state
	latest, _ := state.Rollout()
	s.resuming = &resumption{origin: origin}
	if origin.Command == journal.RollbackRun && latest.Undoes != "" {
		span, err := s.stack.undoSpan(ctx)
		if err != nil {
			return nil, err
		}
		return s.planUndo(ctx, span, latest.Undoes)
	}
	if unfinished.Started.Approval != nil {
		s.resuming.limits = planner.LimitsOf(unfinished)
		s.resuming.limits.OnlyStamped = s.options.Signers != nil
	}
	switch origin.Command {
	case journal.DestroyRun:
		return s.planDestroy(ctx)
	case journal.RollbackRun:
		past, err := s.stack.stateAfter(ctx, latest.Restores)
		if err != nil {
			return nil, err
		}
		return s.planRollback(ctx, past)
	}

	rollout := planner.NextRollout(state, latest.Fingerprint, true)
	rollout.Saved = latest.Saved // Its file can still finish it too.
	resources, errResources := s.codec.Resources(state, state.Input())
	values, errValues := s.valuesIn(state)
	if err := errors.Join(errResources, errValues); err != nil {
		return nil, err
	}
	return s.converge(ctx, goal{command: journal.ApplyRun, rollout: &rollout, resources: resources, values: values})
}

const needsFolder = "it needs the folder %s, which this machine lacks"

// holdUnreachable keeps a resume from looking at resources whose folder is on another
// machine. Those that have work left are held, and the rest are taken to be in place.
func (s *session) holdUnreachable(state *snapshot.State, items []*planner.Item, hooks planner.HookEvents) {
	if s.resuming == nil {
		return
	}
	for _, it := range items {
		wanted := runtimes.Instance{Key: it.Key, Type: it.Type, Inputs: it.Want.Body, Config: it.Want.ConfigBody, Rules: it.Want.Rules}
		folder := s.gateway.MissingFolder(it.Runtime, wanted)
		switch {
		case folder == "" || !it.Active():
		case planner.IsOutstanding(state, it, hooks, s.limits()):
			it.Held = fmt.Sprintf(needsFolder, folder)
		default:
			it.Excluded = true
		}
	}
}

// confine keeps the plan of a resume within its limits, and returns the steps that it took out.
func (s *session) confine(p *Plan, state *snapshot.State) ([]plan.Step, error) {
	if s.resuming == nil {
		return nil, nil
	}
	held, err := s.unreachableFiles(state, p.items)
	if err != nil {
		return nil, err
	}
	p.items = append(p.items, held...)
	limits := s.limits()
	if limits == nil {
		return nil, nil
	}
	if it := limits.Elsewhere(p.items); it != nil {
		return nil, fmt.Errorf("run %d %w than the one that %s leads to from here", limits.Run, ErrOtherTarget, it.Key)
	}
	return limits.Confine(p.items), nil
}

// unreachableFiles returns a held item for each file that is to be deleted on another machine.
// Here it would only seem to be gone.
func (s *session) unreachableFiles(state *snapshot.State, items []*planner.Item) (held []*planner.Item, err error) {
	claimed := map[resource.OID]bool{}
	for _, it := range items {
		claimed[it.Object.OID] = true
	}
	limits := s.limits()
	for _, o := range state.Objects() {
		// What has no name, such as a command, leaves nothing behind to delete.
		removed := !claimed[o.OID] && o.Identity != "" && (limits == nil || limits.Removes(o))
		if !removed || !s.gateway.NeedsFolders(o.Runtime) {
			continue
		}
		decoded, err := s.codec.Decode(state, o.Inputs, o.Config)
		if err != nil {
			return nil, err
		}
		folder := s.gateway.MissingFolder(o.Runtime, runtimes.Instance{Key: o.Key, Type: o.Type, Inputs: decoded[0], Config: decoded[1]})
		if folder != "" {
			it := planner.ItemOf(o, plan.Delete)
			it.Object = o
			it.Hold(fmt.Sprintf(needsFolder, folder))
			held = append(held, it)
		}
	}
	return held, nil
}

// noteLeftSteps shows in a plan all that its resume leaves undone. confined holds the steps
// that were taken out of it.
func (s *session) noteLeftSteps(p *Plan, confined []plan.Step) {
	if s.resuming == nil {
		return
	}
	held := map[resource.Key]bool{}
	for _, it := range p.items {
		held[it.Key] = held[it.Key] || it.IsHeld()
	}
	for i, step := range p.Steps {
		if step.Action == plan.Doubt && held[step.Key] {
			p.Steps[i].Action = plan.Hold
		}
	}
	p.Steps = append(p.Steps, confined...)
	for _, kept := range p.kept {
		if s.limits() != nil {
			note := fmt.Sprintf("the step to %s it is left out, since %s", kept.Action, kept.Ruling.Reason)
			p.Steps = append(p.Steps, plan.Step{Key: kept.Key, Action: plan.Hold, Note: note})
		}
	}
	for _, step := range p.Steps {
		if step.Action == plan.Hold {
			p.left = append(p.left, journal.Hold{Key: step.Key, Cause: step.Note})
		}
	}
}

// withLeftSteps returns the end of a resume with the steps that it left. Since the input is
// then not in place, such a run does not succeed.
func withLeftSteps(end journal.RunFinished, left []journal.Hold) journal.RunFinished {
	for _, hold := range left {
		if !slices.Contains(end.Skipped, hold) {
			end.Skipped = append(end.Skipped, hold)
		}
	}
	end.Counts.Skipped = len(end.Skipped)
	if len(left) > 0 && end.Result == journal.Succeeded {
		end.Result = journal.Failed
		end.Error = fmt.Sprintf("%s is held: %s", left[0].Key, left[0].Cause)
	}
	return end
}

// Detach journals a plan as approved, and makes no call. Whoever resumes the stack carries it out.
func (s *Stack) Detach(ctx context.Context, p *Plan) (Result, error) {
	detachable := converges(p.Command) && p.Resumes == 0
	if !detachable {
		return Result{}, errors.New("only a new apply, destroy or rollback can be detached")
	}
	waiting := s.state.LastRun()
	if waiting.Detached && !covers(p.session.options.Sources, waiting.Sources) {
		return Result{}, fmt.Errorf("this run would take the place of run %d, which has other sources and %w", waiting.Number, ErrStillDetached)
	}
	p.detached = !p.Forbidden()
	return s.Apply(ctx, p)
}

// covers reports whether one choice of sources includes another. None stands for all.
func covers(sources, others []string) bool {
	leftOut := func(name string) bool { return !slices.Contains(sources, name) }
	return len(sources) == 0 || len(others) > 0 && !slices.ContainsFunc(others, leftOut)
}

// warnOfDetached says so if a plan would take the place of a run that waits for an agent.
func (s *session) warnOfDetached(command journal.RunKind) {
	waiting := s.stack.state.LastRun()
	if waiting.Detached && s.resuming == nil && converges(command) {
		s.reporter.Warn("", fmt.Sprintf("run %d is detached and has not been carried out; this run would take its place", waiting.Number))
	}
}

// GiveUp records that an unfinished run could not be resumed, as a run that fails with cause.
func (s *Stack) GiveUp(ctx context.Context, unfinished *snapshot.Unfinished, cause error, actor journal.Actor) (Result, error) {
	p, err := s.plan(Options{Actor: actorResuming(actor, unfinished.Origin.Actor)}, func(*session) (*Plan, error) {
		return &Plan{Resumes: unfinished.Origin.Number, goal: goal{command: unfinished.Origin.Command}, failure: cause}, nil
	})
	if err != nil {
		return Result{}, err
	}
	return p.run(ctx)
}

// converges reports whether a command brings the targets to an input.
func converges(command journal.RunKind) bool {
	return command == journal.ApplyRun || command == journal.DestroyRun || command == journal.RollbackRun
}
