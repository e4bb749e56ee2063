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
	// spare holds the tasks whose work is done. Their stacks have grown to what the
	// work takes, which would cost each new task as much as a request does.
	spare []*Task
}

// Task is one line of work.
type Task struct {
	loop   *Loop
	work   func(*Task)
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	end    func()
	// calls feeds the goroutine that blocks for the task.
	calls chan func()
}

// Go adds a task.
func (l *Loop) Go(work func(*Task)) {
	if len(l.spare) == 0 {
		l.spare = append(l.spare, l.newTask())
	}
	t := l.spare[len(l.spare)-1]
	l.spare = l.spare[:len(l.spare)-1]
	t.work = work
	t.Wake()
}

func (l *Loop) newTask() *Task {
	t := &Task{loop: l, calls: make(chan func(), 1)}
	go func() {
		for call := range t.calls {
			call()
			l.returned <- t
		}
	}()
	t.resume, t.end = iter.Pull(func(yield func(struct{}) bool) {
		defer close(t.calls)
		for t.yield = yield; ; {
			t.work(t)
			l.spare = append(l.spare, t)
			if !yield(struct{}{}) {
				return
			}
		}
	})
	return t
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
		idle()
		if len(l.runnable) > 0 {
			continue
		}
		if l.blocked == 0 {
			break
		}
		l.collect()
	}
	for _, t := range l.spare {
		t.end()
	}
	l.spare = nil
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

// Block runs call on another goroutine, and lets other tasks run meanwhile.
// call must not touch what tasks share.
func (t *Task) Block(call func()) {
	t.loop.blocked++
	t.calls <- call
	t.Park()
}

// Park suspends the task until another wakes it.
func (t *Task) Park() { t.yield(struct{}{}) }

// Wake makes a parked task runnable.
func (t *Task) Wake() { t.loop.runnable = append(t.loop.runnable, t) }
