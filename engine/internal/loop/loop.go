// Package loop runs many tasks as straight-line code, one at a time.
//
// A task has the loop to itself until it blocks, so tasks share data without
// locks, and a run depends on nothing but the order in which blocking calls
// return. That is what lets a simulation replay a run from a seed.
package loop

import "iter"

// Loop is a set of tasks. The zero Loop is ready for use.
type Loop struct {
	runnable []*Task
	returned chan *Task
	blocked  int
}

// Task is one line of work.
type Task struct {
	loop   *Loop
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
}

// Go adds a task.
func (l *Loop) Go(work func(*Task)) {
	t := &Task{loop: l}
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		work(t)
	})
	t.Wake()
}

// Run runs tasks until none is runnable or blocked. It calls idle whenever none
// is runnable; idle may add or wake tasks.
func (l *Loop) Run(idle func()) {
	l.returned = make(chan *Task)
	for {
		for len(l.runnable) > 0 {
			t := l.runnable[0]
			l.runnable = l.runnable[1:]
			t.resume()
		}
		if idle(); len(l.runnable) > 0 {
			continue
		}
		if l.blocked == 0 {
			return
		}
		l.collect()
	}
}

// collect waits for one blocked call to return, and takes any others that have.
func (l *Loop) collect() {
	for t := <-l.returned; ; {
		l.blocked--
		t.Wake()
		select {
		case t = <-l.returned:
		default:
			return
		}
	}
}

// Block runs call on a goroutine of its own and lets other tasks run meanwhile.
// call must not touch what tasks share.
func (t *Task) Block(call func()) {
	t.loop.blocked++
	go func() {
		call()
		t.loop.returned <- t
	}()
	t.Park()
}

// Park suspends the task until another wakes it.
func (t *Task) Park() { t.yield(struct{}{}) }

// Wake makes a parked task runnable.
func (t *Task) Wake() { t.loop.runnable = append(t.loop.runnable, t) }
