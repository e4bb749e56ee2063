package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/snapshot"
)

// Unfinished returns the run that [Stack.PlanResume] would go on with, or nil.
func (s *Stack) Unfinished(ctx context.Context) (*snapshot.Unfinished, error) {
	return s.engine.Unfinished(ctx)
}

// CheckApproval returns an [engine.UntrustedError] unless one of signers stands behind all that
// finishing the run would act on.
func (s *Stack) CheckApproval(ctx context.Context, signers *sign.Signers, unfinished *snapshot.Unfinished) error {
	return s.engine.CheckApproval(ctx, signers, unfinished)
}

// PlanResume works out what is left of an unfinished run, as [engine.Stack.PlanResume] does.
// Unless the plan is Approved, a person should see it before it is applied.
func (s *Stack) PlanResume(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	unfinished, err := s.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	if unfinished == nil {
		return nil, fmt.Errorf("stack %s %w", s.Name(), engine.ErrNothingToResume)
	}
	return s.plan(ctx, unfinished.Origin.Command, options, func(ctx context.Context, options engine.Options) (*engine.Plan, error) {
		if approval := unfinished.Started.Approval; approval != nil {
			s.resumed = map[string][]string{}
			maps.Copy(s.resumed, approval.Options.Runtime)
		}
		return s.engine.PlanResume(ctx, options)
	})
}

// Detach journals a plan that nobody has reviewed, and makes no call. An agent or a resume
// carries it out. It asks for the same consent as [Stack.Apply].
func (s *Stack) Detach(ctx context.Context, p *engine.Plan) (engine.Result, error) {
	if err := s.checkLatest(p); err != nil {
		return engine.Result{}, err
	}
	if s.missingConsent != nil {
		return engine.Result{}, s.refuse(p.Command, s.plannedBy, s.missingConsent)
	}
	return s.DetachReviewed(ctx, p)
}

// DetachReviewed is like [Stack.Detach] for a plan that a person has seen and accepted.
func (s *Stack) DetachReviewed(ctx context.Context, p *engine.Plan) (engine.Result, error) {
	if err := s.checkLatest(p); err != nil {
		return engine.Result{}, err
	}
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) { return s.engine.Detach(ctx, p) })
}

// GiveUp records that an unfinished run could not be resumed, as a run that fails with cause.
func (s *Stack) GiveUp(ctx context.Context, unfinished *snapshot.Unfinished, cause error) (engine.Result, error) {
	return s.run(ctx, func(ctx context.Context) (engine.Result, error) {
		return s.engine.GiveUp(ctx, unfinished, cause, s.actor(journal.Actor{}))
	})
}

// Decline tells subscribers that this process will not take up an unfinished run. It
// journals nothing, since another process may.
func (s *Stack) Decline(unfinished *snapshot.Unfinished, why error) {
	s.tellRefusal(events.RunRefused{
		Command: unfinished.Origin.Command, Actor: s.actor(journal.Actor{}), Error: refusal.Explain(why), Declines: unfinished.Origin.Number,
	})
}

// UnfinishedError is added to the error of a command that has no input, on a stack whose
// last run could be finished without any.
type UnfinishedError struct {
	Stack string
	Run   snapshot.Run
}

func (e *UnfinishedError) Error() string {
	return fmt.Sprintf("run %d (%s) of stack %s is unfinished", e.Run.Number, e.Run.Command, e.Stack)
}

// withUnfinished adds an [UnfinishedError] to err, if the stack has such a run.
func (s *Stack) withUnfinished(ctx context.Context, err error) error {
	unfinished, _ := s.Unfinished(ctx) // It is only a hint.
	if unfinished == nil {
		return err
	}
	return errors.Join(err, &UnfinishedError{Stack: s.Name(), Run: unfinished.Origin})
}

// The options of the Kubernetes runtime that a run journals.
const (
	contextOption        = "context"
	forceConflictsOption = "force-conflicts"
	takeAlongOption      = "delete-with-namespace"
)

func runOptionsOf(cluster kubernetes.Options) map[string][]string {
	options := map[string][]string{}
	if cluster.Context != "" {
		options[contextOption] = []string{cluster.Context}
	}
	if cluster.ForceConflicts {
		options[forceConflictsOption] = []string{"true"}
	}
	if cluster.DeleteWithNamespace != nil && len(*cluster.DeleteWithNamespace) > 0 {
		options[takeAlongOption] = *cluster.DeleteWithNamespace
	}
	return options
}

// withRunOptions returns cluster with the options of the run that is resumed, which may be nil.
// A context is only a name in someone's kubeconfig, so it is used where it exists and no other
// is named. The engine checks that the cluster is the same.
func withRunOptions(cluster kubernetes.Options, resumed map[string][]string) kubernetes.Options {
	if resumed == nil {
		return cluster
	}
	takeAlong := resumed[takeAlongOption]
	cluster.DeleteWithNamespace = &takeAlong
	cluster.ForceConflicts = len(resumed[forceConflictsOption]) > 0
	if cluster.Context != "" || len(resumed[contextOption]) == 0 {
		return cluster
	}
	named := cluster
	named.Context = resumed[contextOption][0]
	if _, err := named.RESTConfig(); err != nil {
		return cluster
	}
	return named
}
