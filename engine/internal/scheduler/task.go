package scheduler

import "github.com/reckon/reckon/engine/internal/loop"

// Task is the task of one node. It holds slots while it makes calls, and gives them
// up while it waits, so that a slow rollout holds nothing else up.
type Task struct {
	*loop.Task
	scheduler *Scheduler
	slots     int
	occupying bool
}

// AcquireSlots returns once the task has room to make a call.
func (t *Task) AcquireSlots() {
	if t.occupying {
		return
	}
	t.scheduler.slotWaiters = append(t.scheduler.slotWaiters, t)
	t.Park()
}

// ReleaseSlots gives the task's slots to others, if it holds them.
func (t *Task) ReleaseSlots() {
	if t.occupying {
		t.scheduler.freeSlots += t.slots
		t.occupying = false
	}
}

func (t *Task) occupy() {
	t.scheduler.freeSlots -= t.slots
	t.occupying = true
}
