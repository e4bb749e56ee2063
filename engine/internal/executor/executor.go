package executor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/loop"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/internal/report"
	"github.com/reckon/reckon/engine/internal/scheduler"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Run is a plan, with all that it takes to carry it out.
type Run struct {
	Items    []*planner.Item
	Schedule *planner.Schedule
	Seeds    planner.Seeds
	Options  Options

	// State is the state that Recorder folds its entries into.
	State    *snapshot.State
	Recorder *recorder.Recorder
	Gateway  *gateway.Gateway
	Codec    *bodies.Codec
	Reporter *report.Reporter
	// Surveyor plans a step again once its values are known, and Review then checks
	// it against policy.
	Surveyor *survey.Surveyor
	Review   func(ctx context.Context, step plan.Step) (Review, error)
}

// Review is what policy says of a step that was planned again.
type Review struct {
	// Notes are the violations that the plan had not reported.
	Notes     []journal.Note
	Forbidden bool
}

// Options are those of the engine's options that bear on carrying out steps, with
// their defaults filled in.
type Options struct {
	// Slots bounds the calls in flight. A call on an object whose name is known
	// beforehand takes one slot, and any other takes UnnamedSlots.
	Slots, UnnamedSlots int

	NoWait          bool
	ContinueOnError bool
	// Destroying cleans up every hook, whatever its policy.
	Destroying bool

	// Timeout bounds the whole run unless it is zero. ResourceTimeout bounds each wait.
	Timeout, ResourceTimeout time.Duration
	Stop                     <-chan struct{}
	// HandOver makes a stop no cancellation, since another process is to go on.
	HandOver bool
}

// executor is the [scheduler.Worker] of a run.
type executor struct {
	run        *Run
	control    *control
	bookkeeper *bookkeeper
	values     *bodies.Values
	created    planner.Survivors
	written    planner.Files
	tally      *tally
	// failedHooks lists the hooks that have failed in this run.
	failedHooks []*planner.Item
}

// Execute carries out a run's steps, and returns the entry that should end it. Its
// result is [journal.Interrupted] if the run was handed over, and is to have no end.
func Execute(ctx context.Context, run *Run) journal.RunFinished {
	x := &executor{
		run:        run,
		bookkeeper: newBookkeeper(run),
		values:     run.Codec.Values(run.State),
		created:    planner.Survivors{},
		written:    planner.Files{},
		tally:      newTally(),
	}
	x.bookkeeper.claimAll()
	stopReason, timedOut := x.walk(ctx, run.Schedule)
	interrupted := x.control.interrupted
	if len(x.failedHooks) > 0 && !interrupted && !timedOut {
		// A stage's hooks are cleaned up at its end, which a failure keeps the run from.
		x.walk(ctx, planner.CleanUpsAfter(run.State, x.failedHooks, run.Items))
	}

	if !interrupted && !timedOut && run.Recorder.Err() == nil {
		rereadEntangled(ctx, run)
	}

	end := x.tally.sum(run.Items, stopReason)
	if interrupted {
		end.Result = journal.Cancelled
	}
	if interrupted && run.Options.HandOver && end.Counts.Failed == 0 {
		end.Result = journal.Interrupted
	}
	return end
}

// walk carries out a schedule. It returns why it stopped early, if it did.
func (x *executor) walk(ctx context.Context, schedule *planner.Schedule) (stopReason string, timedOut bool) {
	run := x.run
	var tasks loop.Loop
	nodes := scheduler.New(schedule, run.Options.Slots, &tasks, x)
	x.control = newControl(ctx, run, nodes)
	defer x.control.close()

	tasks.Go(x.control.wakeOnStop)
	tasks.Run(func() {
		run.Recorder.Warn(run.Reporter.TakeWarnings())
		x.control.poll()
		started := nodes.Dispatch()
		switch {
		case started:
			// The sync comes only once nothing can start, so that it serves as many
			// steps as there are.
		case nodes.Done():
			x.control.endWaits(errStopped)
		default:
			run.Recorder.StartSync(ctx, &tasks)
		}
	})
	return nodes.StopReason(), x.control.calls.Err() != nil
}

// Cost implements [scheduler.Worker].
func (x *executor) Cost(node planner.Node) scheduler.Cost {
	switch {
	case !x.blocks(node):
		return scheduler.Cost{}
	case node.Phase == planner.Await:
		return scheduler.Cost{Blocks: true}
	case node.Item.Named():
		return scheduler.Cost{Blocks: true, Slots: 1}
	}
	return scheduler.Cost{Blocks: true, Slots: x.run.Options.UnnamedSlots}
}

// blocks reports whether a node makes a call or waits for something.
func (x *executor) blocks(node planner.Node) bool {
	it := node.Item
	switch node.Phase {
	case planner.Apply:
		return mayCall(it)
	case planner.Await:
		return x.mayWait(node)
	case planner.CleanUp:
		o, _ := x.bookkeeper.hookObject(it.Key)
		ranForThisItem := it.Trigger == "" || it.Trigger == o.Trigger
		return ranForThisItem && planner.NeedsCleanUp(x.run.State, o, x.run.Options.Destroying)
	case planner.Remove, planner.Recheck:
		return true
	}
	return false
}

// mayCall reports whether applying an item can come to a call.
func mayCall(it *planner.Item) bool {
	plannedToChange := it.Action != plan.Unchanged && it.Action != plan.Wait
	switch {
	case it.Excluded:
		return false
	case plannedToChange:
		return true
	case it.IsHook():
		return false
	}
	return it.MayReplan()
}

// mayWait reports whether an Await node has anything to wait for.
func (x *executor) mayWait(node planner.Node) bool {
	it := node.Item
	o, _ := x.run.State.Current(it.Key)
	alreadyReady := it.Action == plan.Unchanged && o.Status != resource.Unready
	leftOut := it.Excluded && it.Action != plan.Wait
	waived := x.run.Options.NoWait && !node.Needed && x.run.Gateway.Waits(it.Runtime)
	return !alreadyReady && !leftOut && !waived
}

// Do implements [scheduler.Worker].
func (x *executor) Do(node planner.Node, task *scheduler.Task) (holdBack string) {
	it := node.Item
	switch {
	case node.Phase == planner.Blocked && it.IsHeld():
		x.tally.note(it, skipped, it.Held)
		return string(it.Key) + " is held"
	case node.Phase == planner.Blocked:
		return x.failed(it, &doubtError{it.Note})
	case task != nil:
		if err := x.newStep(it, task).do(node.Phase); err != nil {
			return x.failed(it, err)
		}
	case node.Phase == planner.Apply && !it.Excluded && !it.IsHook():
		x.bookkeeper.keep(it)
	}
	return ""
}

func (x *executor) newStep(it *planner.Item, task *scheduler.Task) *step {
	return &step{
		run:        x.run,
		item:       it,
		task:       task,
		control:    x.control,
		bookkeeper: x.bookkeeper,
		values:     x.values,
		created:    x.created,
		written:    x.written,
		tally:      x.tally,
		caller:     caller{run: x.run, item: it, task: task, control: x.control},
	}
}

// failed notes a step that did not succeed, stops the run if it must, and returns
// why the steps that depend on it are skipped.
func (x *executor) failed(it *planner.Item, err error) (holdBack string) {
	message := x.run.Reporter.Redact(refusal.Explain(err))
	if _, ok := errors.AsType[*doubtError](err); ok {
		x.tally.note(it, inDoubt, message)
		return string(it.Key) + " is in doubt"
	}
	if _, ok := errors.AsType[*keptError](err); ok {
		x.run.Reporter.Warn(it.Key, message)
		x.tally.note(it, skipped, message)
		return string(it.Key) + " is kept for a later run"
	}
	if errors.Is(err, errStopped) {
		reason := cmp.Or(x.control.scheduler.StopReason(), message)
		x.tally.note(it, skipped, reason+" before this step was done")
		return message
	}
	if _, journaled := errors.AsType[*journaledError](err); !journaled {
		x.run.Recorder.Add(journal.Note{Topic: journal.Refusal, Key: it.Key, Message: message}, nil)
	}
	x.tally.note(it, failed, message)
	if it.Trigger != "" {
		x.failedHooks = append(x.failedHooks, it)
	}
	holdBack = string(it.Key) + " failed"
	_, fatal := errors.AsType[*fatalError](err)
	if fatal || !x.run.Options.ContinueOnError {
		x.control.stop("the run stopped after " + holdBack)
	}
	return holdBack
}

// Skip implements [scheduler.Worker]. A step counts as skipped only if the node had
// some of its work to do.
func (x *executor) Skip(node planner.Node, reason string) {
	if node.Phase == planner.CleanUp || node.Phase == planner.Recheck || !x.blocks(node) {
		return
	}
	if node.Phase == planner.Remove && node.Item.Action == plan.Forget {
		if _, recorded := x.run.State.Object(node.Item.Removal.Object.OID); !recorded {
			return // It was let go of as the run began.
		}
	}
	o, _ := x.run.State.Current(node.Item.Key)
	madeReadyByItsCall := node.Phase == planner.Await && node.Item.Action != plan.Wait && o.Status == resource.Ready
	if !madeReadyByItsCall {
		x.tally.note(node.Item, skipped, reason)
	}
}
