package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/executor"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// run journals a plan and carries it out, from its first entry to its checkpoint.
func (p *Plan) run(ctx context.Context) (Result, error) {
	values, err := p.valueChanges()
	if err != nil {
		return Result{}, err
	}
	r, err := p.start(ctx)
	if err != nil {
		return Result{}, err
	}
	began := time.Now()
	for _, f := range values {
		r.Add(f.payload, f.bodies)
	}
	if p.detached {
		return p.session.leaveOpen(ctx, r, p.Command, journal.Detached)
	}
	for _, f := range p.findings {
		r.Add(f.payload, f.bodies)
	}
	for _, violation := range p.Violations {
		r.Add(noteOf(violation), nil)
	}
	var end journal.RunFinished
	switch {
	case p.Forbidden():
		end = journal.RunFinished{Result: journal.Failed, Error: "the plan breaks a mandatory policy, so nothing was changed"}
		end.Failures = forbiddenSteps(p.Violations)
	case p.failure != nil:
		end = journal.RunFinished{Result: journal.Failed, Error: refusal.Explain(p.failure)}
	case p.schedule != nil:
		end = p.execute(ctx, r)
	default:
		end = p.recordOnly(r)
	}
	if end.Result == journal.Interrupted {
		r.Add(journal.Note{Topic: journal.Handover, Message: "this process is stopping, and leaves the rest of the run to another"}, nil)
		return p.session.leaveOpen(ctx, r, p.Command, journal.Interrupted)
	}
	end.Command = p.Command
	end.Milliseconds = time.Since(began).Milliseconds()
	return p.session.finish(ctx, r, end)
}

// forbiddenSteps returns the mandatory rules that a plan breaks, as failures.
func forbiddenSteps(violations []Violation) []journal.Hold {
	var failures []journal.Hold
	for _, v := range violations {
		if v.Mandatory {
			cause := fmt.Sprintf("%s (policy %s/%s)", v.Message, v.Pack, v.Rule)
			failures = append(failures, journal.Hold{Key: v.Key, Cause: cause})
		}
	}
	return failures
}

// start journals the run's first entry, which holds its input.
func (p *Plan) start(ctx context.Context) (*recorder.Recorder, error) {
	sess := p.session
	stack := sess.stack
	if !stack.config.Exclusive {
		return nil, fmt.Errorf("stack %s was opened without its lock: %w", stack.config.Name, journal.ErrReadOnly)
	}
	started := journal.RunStarted{
		Command:  p.Command,
		Actor:    sess.options.Actor,
		Settings: sess.options.settings(),
		Planned:  map[string]int{},
		Resumes:  p.Resumes,
	}
	if converges(p.Command) && p.Resumes == 0 && !p.Forbidden() {
		var err error
		started.Approval, err = p.approval()
		if err != nil {
			return nil, err
		}
		started.Approval.Detached = p.detached
	}
	for action, n := range plan.Count(p.Steps) {
		started.Planned[string(action)] = n
	}
	if stack.state.Keys().Wrapped == nil {
		keys, err := stack.keys()
		if err != nil {
			return nil, err
		}
		started.Keys = &keys
	}
	described := sess.gateway.Describe(ctx)
	started.Actor.Authenticated = described.Authenticated
	started.Versions = described.Versions
	if stack.config.Version != "" {
		started.Versions["reckon"] = stack.config.Version
	}
	input := bodies.Set{}
	if p.goal.rollout != nil && !p.Forbidden() {
		started.Input = p.goal.rollout.Input(stack.state, p.goal.input())
		for _, r := range p.goal.input() {
			input[r.Inputs] = r.Body
			input[r.Config] = r.ConfigBody
		}
		for key, value := range p.goal.rollout.Config {
			started.Settings["config."+key] = value
		}
	}

	r := recorder.Start(recorder.Config{
		Journal: stack.id,
		State:   stack.state,
		Codec:   sess.codec,
		Log:     stack.config.Log,
		Key:     stack.config.SignKey,
		Publish: func(e journal.Entry) { stack.observe(events.FromEntry(stack.config.Name, e)) },
	}, started, input)
	if err := r.Err(); err != nil {
		stack.broken = sess.reporter.RedactError(err)
		return nil, fmt.Errorf("the run did not start, and nothing was changed: %w", stack.broken)
	}
	sess.run.Store(int64(r.Run()))
	sess.gateway.RetryFor = sess.options.retryFor()
	return r, nil
}

// execute carries out the steps of a plan that has a schedule.
func (p *Plan) execute(ctx context.Context, r *recorder.Recorder) journal.RunFinished {
	sess := p.session
	state := sess.stack.state
	replanning := sess.options.forSurvey()
	replanning.Thorough = false // The create itself comes next, and checks as much.
	end := executor.Execute(ctx, &executor.Run{
		Items:    p.items,
		Schedule: p.schedule,
		Seeds:    p.seeds,
		Options:  sess.options.forExecutor(p.Command),
		State:    state,
		Recorder: r,
		Gateway:  sess.gateway,
		Codec:    sess.codec,
		Reporter: sess.reporter,
		Surveyor: survey.New(state, sess.gateway, sess.codec, replanning),
		Review:   p.review,
	})
	end = withLeftSteps(end, p.left)
	wholeInput := p.goal.rollout != nil && !p.goal.partial
	end.Converged = wholeInput && end.Result == journal.Succeeded
	// Saving the checkpoint takes memory of its own, so the bodies are let go first.
	p.items = nil
	p.schedule = nil
	return end
}

// recordOnly journals the steps of a plan that makes no call.
func (p *Plan) recordOnly(r *recorder.Recorder) journal.RunFinished {
	if p.record != nil {
		p.record(r)
	}
	end := journal.RunFinished{Result: journal.Succeeded}
	// Forgetting some sources leaves the others as far along as they were.
	rollout := p.goal.rollout
	if rollout != nil && len(rollout.Only) > 0 {
		end.Converged = !rollout.LeavesUnfinished()
	}
	for _, step := range p.Steps {
		executor.Count(&end.Counts, step.Action)
	}
	return end
}

// leaveOpen makes a run durable without ending it, so that another process resumes it.
func (s *session) leaveOpen(ctx context.Context, r *recorder.Recorder, command journal.RunKind, outcome journal.Result) (Result, error) {
	result := Result{Run: r.Run(), Command: command, Result: journal.Interrupted}
	if err := r.Sync(ctx); err != nil {
		s.stack.broken = s.reporter.RedactError(err)
		return result, fmt.Errorf("run %d stopped, and the same command will finish it: %w", r.Run(), s.stack.broken)
	}
	result.Result = outcome
	result.Head = s.stack.state.Position()
	return result, result.Err()
}

// finish journals the end of a run, and saves a checkpoint.
func (s *session) finish(ctx context.Context, r *recorder.Recorder, end journal.RunFinished) (Result, error) {
	stack := s.stack
	r.Salvage(ctx)
	r.Warn(s.reporter.TakeWarnings())
	end.Actor = stack.state.LastRun().Actor
	end.Failures = end.Failures[:min(len(end.Failures), journal.MostFailures)]
	r.Add(end, nil)
	result := Result{
		Run:     r.Run(),
		Command: end.Command,
		Result:  end.Result,
		Error:   end.Error,
		Counts:  end.Counts,
		Skipped: end.Skipped,
		Doubts:  end.Doubts,
	}
	if err := r.Sync(ctx); err != nil {
		stack.broken = s.reporter.RedactError(err)
		result.Result = journal.Interrupted
		return result, fmt.Errorf("run %d stopped, and the same command will finish it: %w", r.Run(), stack.broken)
	}
	result.Head = stack.state.Position()
	if stack.config.Checkpoints != nil {
		err := stack.config.Checkpoints.Save(ctx, stack.state)
		if err != nil && !errors.Is(err, context.Canceled) {
			s.send(events.Diagnostic{Severity: "warning", Message: "no checkpoint was saved, so the next start replays more: " + err.Error()})
		}
	}
	return result, result.Err()
}

// recordWarnings has the run journal the warnings of a plan that nobody is shown.
func (p *Plan) recordWarnings() {
	for _, warning := range p.Warnings {
		p.session.reporter.Warn(resource.Key(warning.Resource), warning.Message)
	}
}
