package sim

import (
	"context"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/journal/sign"
)

// errUndone is how a resume ends that has finished an automatic rollback. It has succeeded,
// and the input is still not in place.
var errUndone = errors.New("the apply was rolled back")

// signKey signs the runs of a signed scenario, and signers lists it.
var signKey, signers = func() (*sign.Key, *sign.Signers) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		panic(err) // The key is of a supported kind.
	}
	list, err := sign.ParseSigners("signers", append([]byte("sim "), ssh.MarshalAuthorizedKey(signer.PublicKey())...))
	if err != nil {
		panic(err) // The line is well formed.
	}
	return sign.NewKey(signer), list
}()

// leaveToFinishers has most applies, destroys and rollbacks finished from the journal.
func leaveToFinishers(rng *rand.Rand, steps []Step) {
	for i, step := range steps {
		if slices.Contains([]Verb{Apply, Destroy, Rollback}, step.Run) && chance(rng, 80) {
			steps[i].Finisher = pick(rng, ByResume, ByAgents)
			steps[i].Detach = chance(rng, 40)
		}
	}
}

// relay hands a command's run on to its finisher. The person types the command again only
// when the finisher leaves the run, or a part of it.
type relay struct {
	step  Step
	typed runFunc
	// after is the last run before the command was first typed.
	after  int
	signed bool
	// givenBack says that the person has taken over for good.
	givenBack bool
}

func (r *relay) run(ctx context.Context, p *process, stack *engine.Stack, o engine.Options) error {
	isNew := stack.State().LastRun().Number == r.after
	if isNew && r.step.Detach {
		p.detaches = true
		err := r.typed(ctx, p, stack, o)
		p.detaches = false
		if err != nil || !stack.State().LastRun().Detached {
			return err
		}
	}
	takesOver, err := r.takesOver(ctx, stack)
	if err != nil {
		return err
	}
	if !takesOver {
		return r.typed(ctx, p, stack, o)
	}
	return r.resume(ctx, p, stack, o)
}

func (r *relay) takesOver(ctx context.Context, stack *engine.Stack) (bool, error) {
	unfinished, err := stack.Unfinished(ctx)
	if err != nil || unfinished == nil || unfinished.Origin.Number <= r.after || r.givenBack {
		return false, err
	}
	verdict, _ := agent.Decide(unfinished, len(engine.Doubts(stack.State())), 0, time.Hour)
	return r.step.Finisher == ByResume || verdict == agent.Resume, nil
}

// resume is given none of the command's flags, and no input.
func (r *relay) resume(ctx context.Context, p *process, stack *engine.Stack, typed engine.Options) error {
	o := engine.Options{Stop: typed.Stop, Checker: typed.Checker}
	o.Actor.Agent = r.step.Finisher == ByAgents
	if o.Actor.Agent && r.signed {
		o.Signers = signers
	}
	p.world.trace("    finished by: %s", r.step.Finisher)
	err := approving((*engine.Stack).PlanResume)(ctx, p, stack, o)
	p.held = slices.ContainsFunc(p.shown, func(step plan.Step) bool { return step.Action == plan.Hold })
	// A run that fails under faults is not tried under the same timeouts for ever.
	r.givenBack = p.held || p.life == running
	if err == nil && p.undoing {
		return errUndone
	}
	return err
}
