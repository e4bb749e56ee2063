package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

// DefaultMaxAge is how old a run may be, from its approval, for an agent to take it up.
const DefaultMaxAge = 24 * time.Hour

// group is the name under which agents share the work of a state in NATS.
const group = "agents"

// Options say what an agent works on.
type Options struct {
	// Stacks holds patterns of stack names.
	Stacks []string
	// Signers returns who is trusted. It is called before each act, so that a key which is
	// taken off the list stops counting at once. If it is nil, anyone is trusted.
	Signers func() (*sign.Signers, error)
	MaxAge  time.Duration
	// DriftEvery is the pause between two checks of the stacks, or zero for none.
	DriftEvery time.Duration
	// Parallel bounds the stacks that are worked on at once.
	Parallel int
	// Stop, once closed, has the agent let its calls finish, hand its runs over, and return.
	Stop <-chan struct{}
	// Warn is told of trouble that the agent outlasts.
	Warn func(error)
}

// Agent serves the stacks of one workspace, whose actor should be marked as an agent.
type Agent struct {
	options   Options
	workspace *workspace.Workspace
	monitor   *monitor

	mu sync.Mutex
	// memory holds what the agent has found out about each stack's unfinished run.
	memory map[string]*memo
}

// memo spares an agent from repeating itself. Nothing depends on its surviving.
type memo struct {
	journal string
	run     int
	// announced and declined say what subscribers have been told.
	announced, declined bool
	// failedPlans counts the tries that never came to a run.
	failedPlans int
}

// New returns an agent that is not running yet.
func New(ws *workspace.Workspace, options Options) *Agent {
	return &Agent{options: options, workspace: ws, monitor: newMonitor(), memory: map[string]*memo{}}
}

// Run works until the options' Stop is closed. The end of ctx stops it at once, which is no
// worse than a crash.
func (a *Agent) Run(ctx context.Context) error {
	watching, stopWatching := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stopWatching()
	tasks.Go(func() {
		select {
		case <-a.options.Stop:
			stopWatching()
		case <-watching.Done():
		}
	})
	watch := workspace.WatchOptions{
		Stacks: a.options.Stacks, Group: group, Parallel: a.options.Parallel, Warn: a.options.Warn, Contact: a.monitor.contacted,
	}
	if a.options.DriftEvery > 0 {
		tasks.Go(func() { a.watchDrift(watching, watch.Wants) })
	}
	// A run outlives the watch, so that its calls can finish.
	return a.workspace.Watch(watching, watch, func(_ context.Context, status *workspace.Status) error {
		return a.visit(ctx, watching, status)
	})
}

// visit does what a stack calls for. After an error, the watch has it called again.
func (a *Agent) visit(ctx, watching context.Context, status *workspace.Status) error {
	remembered := a.recall(status)
	a.announceDeath(ctx, status, remembered)
	verdict, _ := a.decide(status.Unfinished, len(status.Doubts))
	if verdict == Leave || remembered.declined {
		return nil
	}
	stack, err := a.workspace.Stack(ctx, status.Stack, workspace.Access{Write: true})
	if err != nil {
		return err
	}
	a.monitor.working.Inc()
	defer a.monitor.working.Dec()
	return errors.Join(a.act(ctx, watching, stack, remembered), stack.Close())
}

func (a *Agent) decide(unfinished *snapshot.Unfinished, doubts int) (Verdict, error) {
	var age time.Duration
	if unfinished != nil {
		age = time.Since(unfinished.Origin.Started)
	}
	return Decide(unfinished, doubts, age, a.options.MaxAge)
}

// recall returns the memo of a stack's last run. The watch makes one visit of a stack at a
// time, so the caller has the memo to itself.
func (a *Agent) recall(status *workspace.Status) *memo {
	a.mu.Lock()
	defer a.mu.Unlock()
	known := a.memory[status.Stack]
	if known == nil || known.journal != status.Journal || known.run != status.LastRun.Number {
		known = &memo{journal: status.Journal, run: status.LastRun.Number}
		a.memory[status.Stack] = known
	}
	return known
}

func (a *Agent) announceDeath(ctx context.Context, status *workspace.Status, remembered *memo) {
	if remembered.announced {
		return
	}
	remembered.announced = true
	if err := a.workspace.AnnounceDeath(ctx, status); err != nil {
		a.options.Warn(fmt.Errorf("stack %s: no run-died event was sent: %w", status.Stack, err))
	}
}

// act decides again, now that nobody else can change the stack, and carries that out.
func (a *Agent) act(ctx, watching context.Context, stack *workspace.Stack, remembered *memo) error {
	unfinished, err := stack.Unfinished(ctx)
	if err != nil {
		return err
	}
	verdict, why := a.decide(unfinished, len(engine.Doubts(stack.State())))
	if verdict == Leave {
		return nil
	}
	signers, err := a.signers()
	if err != nil {
		return err
	}
	// This comes before all else, since any run that the agent signs vouches for all before it.
	if signers != nil {
		err = stack.CheckApproval(ctx, signers, unfinished)
	}
	switch {
	case isNotForThisAgent(err):
		a.decline(stack, unfinished, err, remembered)
		return nil
	case err != nil:
		return err
	case verdict == Decline:
		a.decline(stack, unfinished, why, remembered)
		return nil
	case verdict == GiveUp:
		return a.giveUp(ctx, stack, unfinished, why)
	}

	p, err := stack.PlanResume(watching, engine.Options{Signers: signers, Stop: a.options.Stop, HandOver: true})
	switch {
	case watching.Err() != nil:
		return watching.Err()
	case isNotForThisAgent(err):
		a.decline(stack, unfinished, err, remembered)
		return nil
	case err == nil:
		return a.outcomeOf(stack.Apply(ctx, p))
	}
	remembered.failedPlans++
	if remembered.failedPlans < MostAttempts {
		return err
	}
	return a.giveUp(ctx, stack, unfinished, fmt.Errorf("run %d could not be planned in %d tries: %w", unfinished.Origin.Number, MostAttempts, err))
}

func (a *Agent) giveUp(ctx context.Context, stack *workspace.Stack, unfinished *snapshot.Unfinished, why error) error {
	a.options.Warn(fmt.Errorf("stack %s is given up: %w", stack.Name(), why))
	return a.outcomeOf(stack.GiveUp(ctx, unfinished, why))
}

// isNotForThisAgent reports whether a run must not be touched here, though it may be elsewhere.
func isNotForThisAgent(err error) bool {
	_, untrusted := errors.AsType[*engine.UntrustedError](err)
	return untrusted || errors.Is(err, engine.ErrOtherTarget) || errors.Is(err, engine.ErrSignatureRequired)
}

func (a *Agent) signers() (*sign.Signers, error) {
	if a.options.Signers == nil {
		return nil, nil
	}
	return a.options.Signers()
}

func (a *Agent) decline(stack *workspace.Stack, unfinished *snapshot.Unfinished, why error, remembered *memo) {
	remembered.declined = true
	a.monitor.declined.Inc()
	stack.Decline(unfinished, why)
}

// outcomeOf counts a run. Its error is returned only if the stack needs another visit: a run
// that has ended says in its own events how it did.
func (a *Agent) outcomeOf(result engine.Result, err error) error {
	if result.Run == 0 {
		return err
	}
	a.monitor.runs.WithLabelValues(string(result.Result)).Inc()
	if result.Head.Seq == 0 {
		return err
	}
	return nil
}
