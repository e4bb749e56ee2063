// Package scheduler decides when each node of a schedule starts. It knows the order
// of the nodes, how many calls may be in flight, and whether the run is stopping. It
// knows nothing of what a node does, which is up to a [Worker].
//
// A Scheduler is not safe for concurrent use. It runs on the loop that it is given.
package scheduler

import (
	"cmp"

	"github.com/reckon/reckon/engine/internal/loop"
	"github.com/reckon/reckon/engine/internal/planner"
)

// Worker carries out nodes.
type Worker interface {
	// Cost says what a node needs in order to run, now that its turn has come.
	Cost(node planner.Node) Cost
	// Do carries out a node. task is nil unless the node's cost says that it blocks.
	// If the nodes that depend on it must not run, Do returns why.
	Do(node planner.Node, task *Task) (holdBack string)
	// Skip is told of a node that will not run, and why.
	Skip(node planner.Node, reason string)
}

// Cost is what a node needs in order to run. A node with the zero Cost is done on
// the spot.
type Cost struct {
	// Blocks says that the node calls or waits, and so needs a task of its own.
	Blocks bool
	// Slots is how many slots each of its calls takes. A node that only waits has none.
	Slots int
}

// Scheduler walks one schedule.
type Scheduler struct {
	schedule *planner.Schedule
	loop     *loop.Loop
	worker   Worker

	// predecessors counts, for each node, those before it that are not finished.
	predecessors []int
	// heldBack says why a node will be skipped, if it will.
	heldBack   []string
	unfinished int
	// ready holds the nodes whose turn has come, and queued those of them that wait
	// for a slot to start with.
	ready  []int
	queued []queuedNode

	freeSlots int
	// slotWaiters holds started tasks that gave up their slots and want them back.
	slotWaiters []*Task
	stopReason  string
}

type queuedNode struct {
	index int
	cost  Cost
}

// New returns a scheduler that has started nothing yet.
func New(schedule *planner.Schedule, slots int, l *loop.Loop, worker Worker) *Scheduler {
	s := &Scheduler{
		schedule:     schedule,
		loop:         l,
		worker:       worker,
		predecessors: schedule.Waiting(),
		heldBack:     make([]string, len(schedule.Nodes)),
		unfinished:   len(schedule.Nodes),
		freeSlots:    slots,
	}
	for index, count := range s.predecessors {
		if count == 0 {
			s.ready = append(s.ready, index)
		}
	}
	return s
}

// Done reports whether every node has run or been skipped.
func (s *Scheduler) Done() bool { return s.unfinished == 0 }

// Stop has every node that has not started skipped. The first reason counts.
func (s *Scheduler) Stop(reason string) { s.stopReason = cmp.Or(s.stopReason, reason) }

// StopReason returns why nothing new starts, or "" if the run is not stopping.
func (s *Scheduler) StopReason() string { return s.stopReason }

// Dispatch moves on every node whose turn has come, and reports whether that gave a
// task something to do.
func (s *Scheduler) Dispatch() (started bool) {
	for s.freeSlots > 0 && len(s.slotWaiters) > 0 {
		task := shift(&s.slotWaiters)
		task.occupy()
		task.Wake()
		started = true
	}
	for {
		switch {
		case len(s.ready) > 0:
			if s.begin(shift(&s.ready)) {
				started = true
			}
		case len(s.queued) > 0 && s.stopReason != "":
			s.skip(shift(&s.queued).index, s.stopReason)
		case len(s.queued) > 0 && s.freeSlots > 0:
			next := shift(&s.queued)
			s.launch(next.index, next.cost).occupy()
			started = true
		default:
			return started
		}
	}
}

// begin does, skips, launches or queues a node, and reports whether it launched it.
func (s *Scheduler) begin(index int) (launched bool) {
	node := s.schedule.Nodes[index]
	reason := cmp.Or(s.heldBack[index], s.stopReason)
	// A step in doubt is reported as such, even by a run that is stopping.
	if reason != "" && node.Phase != planner.Blocked {
		s.skip(index, reason)
		return false
	}
	cost := s.worker.Cost(node)
	switch {
	case !cost.Blocks:
		s.finish(index, s.worker.Do(node, nil))
	case cost.Slots > 0:
		s.queued = append(s.queued, queuedNode{index, cost})
	default:
		s.launch(index, cost)
		return true
	}
	return false
}

// launch gives a node a task, which starts once the caller has returned to the loop.
func (s *Scheduler) launch(index int, cost Cost) *Task {
	task := &Task{scheduler: s, slots: cost.Slots}
	s.loop.Go(func(t *loop.Task) {
		task.Task = t
		holdBack := s.worker.Do(s.schedule.Nodes[index], task)
		task.ReleaseSlots()
		s.finish(index, holdBack)
	})
	return task
}

func (s *Scheduler) skip(index int, reason string) {
	s.worker.Skip(s.schedule.Nodes[index], reason)
	s.finish(index, reason)
}

// finish lets the successors of a node go on, or holds them back for a reason.
func (s *Scheduler) finish(index int, holdBack string) {
	s.unfinished--
	for _, edge := range s.schedule.Out[index] {
		if !edge.OrderOnly {
			s.heldBack[edge.To] = cmp.Or(s.heldBack[edge.To], holdBack)
		}
		s.predecessors[edge.To]--
		if s.predecessors[edge.To] == 0 {
			s.ready = append(s.ready, edge.To)
		}
	}
}

// shift removes the first element of a queue, and returns it.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	*queue = (*queue)[1:]
	return first
}
