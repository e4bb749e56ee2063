package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/loop"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// executor walks a schedule. All of it runs on one loop, so it needs no locks.
type executor struct {
	*recorder
	plan   *Plan
	values valueCache
	// doomed holds the objects that this run removes.
	doomed map[resource.OID]bool
	// creating holds the key for which each runtime's identities are being taken.
	creating map[[2]string]resource.Key

	loop loop.Loop
	// calls ends with the run's deadline; waits ends too when the run is stopping.
	calls, waits context.Context //nolint:containedctx // they last as long as the executor
	endWaits     context.CancelCauseFunc
	// stopping says why nothing new starts.
	stopping    string
	interrupted bool

	// waiting counts each node's unfinished predecessors, and held says why one
	// will be skipped.
	waiting []int
	held    []string
	left    int
	// reached holds nodes whose turn has come, and queued those of them that wait for a slot.
	reached, queued []int
	slots           int
	wantSlot        []*step

	flushing bool
	wantSync []*loop.Task

	tally tally
}

func execute(ctx context.Context, r *recorder, p *Plan) journal.RunFinished {
	x := &executor{
		recorder: r, plan: p, values: valueCache{session: r.session}, doomed: map[resource.OID]bool{}, calls: ctx,
		waiting: p.schedule.Waiting(), held: make([]string, len(p.schedule.Nodes)), left: len(p.schedule.Nodes), slots: r.options.parallel(),
	}
	if limit := r.options.Timeout; limit > 0 {
		var cancel context.CancelFunc
		x.calls, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("the run's timeout of %s passed", limit))
		defer cancel()
	}
	x.waits, x.endWaits = context.WithCancelCause(x.calls)
	defer x.endWaits(nil)

	x.creating = map[[2]string]resource.Key{}
	for _, op := range r.state.Pending() {
		x.creating[[2]string{op.Object.Runtime, op.Object.Identity}] = op.Object.Key
	}
	x.claimAll()
	for n, predecessors := range x.waiting {
		if predecessors == 0 {
			x.reached = append(x.reached, n)
		}
	}
	// This task only wakes the loop, which then notices why.
	x.loop.Go(func(t *loop.Task) {
		t.Block(func() {
			select {
			case <-r.options.Stop:
			case <-x.waits.Done():
			}
		})
	})
	x.loop.Run(func() { x.advance(ctx) })

	end := x.tally.sum(p.items, x.stopping)
	if x.interrupted {
		end.Result = journal.Cancelled
	}
	end.Converged = end.Result == journal.Succeeded && p.goal.rollout != nil && !p.goal.partial
	return end
}

// advance starts whatever can start. Only when nothing can does it sync, so that
// one write serves as many steps as there are.
func (x *executor) advance(ctx context.Context) {
	x.addWarnings()
	x.noticeStop()
	if x.dispatch() {
		return
	}
	if x.left == 0 {
		x.endWaits(errStopped)
	} else if !x.flushing && len(x.unsent)+len(x.wantSync) > 0 {
		x.flushing = true
		x.loop.Go(func(t *loop.Task) {
			served := x.wantSync
			x.wantSync = nil
			x.flush(ctx, t.Block)
			x.flushing = false
			for _, waiter := range served {
				waiter.Wake()
			}
		})
	}
}

func (x *executor) noticeStop() {
	select {
	case <-x.options.Stop:
		if !x.interrupted && x.left > 0 {
			x.interrupted = true
			x.add(journal.Note{Topic: journal.Cancellation, Message: "interrupted; the calls in flight are finishing"}, nil)
			x.stop("the run was interrupted")
		}
	default:
	}
	if err := cmp.Or(x.err, context.Cause(x.calls)); err != nil && x.left > 0 {
		x.stop(err.Error())
	}
}

func (x *executor) stop(why string) {
	x.stopping = cmp.Or(x.stopping, why)
	x.endWaits(errStopped)
}

// dispatch moves on every node whose turn has come, and reports whether it gave
// a task something to do.
func (x *executor) dispatch() (started bool) {
	for ; x.slots > 0 && len(x.wantSlot) > 0; x.wantSlot = x.wantSlot[1:] {
		x.wantSlot[0].occupy()
		x.wantSlot[0].task.Wake()
		started = true
	}
	for {
		var n int
		switch {
		case len(x.reached) > 0:
			n, x.reached = x.reached[0], x.reached[1:]
		case len(x.queued) > 0 && (x.slots > 0 || x.stopping != ""):
			n, x.queued = x.queued[0], x.queued[1:]
			if x.stopping == "" {
				x.launch(n).occupy()
				started = true
				continue
			}
		default:
			return started
		}
		node := x.plan.schedule.Nodes[n]
		switch why := cmp.Or(x.held[n], x.stopping); {
		case node.Phase == planner.Blocked:
			x.finishNode(n, &doubtError{node.Item.Note})
		case why != "":
			x.skip(n, why)
		case x.idle(node):
			x.doIdle(node)
			x.release(n, "")
		case node.Phase == planner.Await:
			x.launch(n)
			started = true
		default:
			x.queued = append(x.queued, n)
		}
	}
}

// launch makes a step of a node. It starts once the caller has returned to the loop.
func (x *executor) launch(n int) *step {
	s := &step{executor: x, Item: x.plan.schedule.Nodes[n].Item}
	x.loop.Go(func(t *loop.Task) {
		s.task = t
		err := s.do(x.plan.schedule.Nodes[n].Phase)
		s.freeSlot()
		x.finishNode(n, err)
	})
	return s
}

func (x *executor) skip(n int, why string) {
	if node := x.plan.schedule.Nodes[n]; node.Item != nil && !x.idle(node) && node.Phase != planner.CleanUp && !x.readyAlready(node) {
		x.tally.note(node.Item, skipped, why)
	}
	x.release(n, why)
}

// readyAlready reports whether a node would wait for an object that its call left
// ready. The step is then done, even if the run has stopped since.
func (x *executor) readyAlready(n planner.Node) bool {
	o, _ := x.state.Current(n.Item.Key)
	return n.Phase == planner.Await && n.Item.Action != plan.Wait && o.Status == resource.Ready
}

func (x *executor) finishNode(n int, err error) {
	it := x.plan.schedule.Nodes[n].Item
	if err == nil {
		x.release(n, "")
		return
	}
	message := x.redactor.Redact(err.Error())
	if _, ok := errors.AsType[*doubtError](err); ok {
		x.tally.note(it, inDoubt, message)
		x.release(n, string(it.Key)+" is in doubt")
		return
	}
	if errors.Is(err, errStopped) {
		x.tally.note(it, skipped, cmp.Or(x.stopping, message)+" before this step was done")
		x.release(n, message)
		return
	}
	if _, ok := errors.AsType[*journaledError](err); !ok {
		x.add(journal.Note{Topic: journal.Refusal, Key: it.Key, Message: message}, nil)
	}
	x.tally.note(it, failed, message)
	why := string(it.Key) + " failed"
	if _, fatal := errors.AsType[*fatalError](err); fatal || !x.options.ContinueOnError {
		x.stop("the run stopped after " + why)
	}
	x.release(n, why)
}

// release lets the successors of a node go on, or holds them back for a reason.
func (x *executor) release(n int, why string) {
	x.left--
	for _, e := range x.plan.schedule.Out[n] {
		if !e.OrderOnly {
			x.held[e.To] = cmp.Or(x.held[e.To], why)
		}
		if x.waiting[e.To]--; x.waiting[e.To] == 0 {
			x.reached = append(x.reached, e.To)
		}
	}
}
