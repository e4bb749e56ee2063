package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

// What a zero option of a watch stands for.
const (
	DefaultWatchParallel = 4
	DefaultPollEvery     = 2 * time.Second
)

// WatchOptions say which stacks are watched, and with whom the work is shared.
type WatchOptions struct {
	// Stacks holds patterns, as [CheckPattern] describes. None means every stack.
	Stacks []string
	// Group makes the watches of one state that have the same group and patterns share
	// the work, in NATS. With no group, or in another state, each watch makes every visit.
	Group string
	// Parallel bounds the visits that are under way at once.
	Parallel int
	// PollEvery is the pause between looks at each stack of a state that is not in NATS.
	PollEvery time.Duration
	// Warn, if set, is told of trouble that the watch will try to outlast.
	Warn func(error)
	// Contact, if set, is told each time that the state has answered, with nil, or has not.
	Contact func(error)
}

// Wants reports whether the named stack is among those watched.
func (o WatchOptions) Wants(name string) bool {
	matches := func(pattern string) bool { return MatchName(pattern, name) }
	return CheckName(name) == nil && (len(o.Stacks) == 0 || slices.ContainsFunc(o.Stacks, matches))
}

func (o WatchOptions) check() error {
	if o.Parallel < 0 || o.PollEvery < 0 {
		return errors.New("a watch cannot have a negative limit or pause")
	}
	var problems []error
	for _, pattern := range o.Stacks {
		problems = append(problems, CheckPattern(pattern))
	}
	return errors.Join(problems...)
}

// Watch calls visit for each stack that needs a look, until ctx ends and the visits
// have returned. A stack needs one when the watch begins, and whenever its journal has
// grown. The visit comes once nobody holds the stack, because its run has ended or died.
// The stack may have no history, and a visit may be repeated.
//
// Visits of different stacks overlap. One that fails is made again after a pause that
// grows; one that fails with a [LockedError], once the stack is free. Watch itself fails
// only for bad options, and outlasts a state that cannot be reached.
//
// In NATS it is told of changes, and makes no request for a stack that has none.
func (s *Store) Watch(ctx context.Context, o WatchOptions, visit func(ctx context.Context, stack string) error) error {
	if err := o.check(); err != nil {
		return err
	}
	if o.Warn == nil {
		o.Warn = func(error) {}
	}
	if o.Contact == nil {
		o.Contact = func(error) {}
	}
	w := &watch{
		options: o,
		backend: s.backend,
		visit:   visit,
		slots:   make(chan struct{}, cmp.Or(o.Parallel, DefaultWatchParallel)),
		tended:  map[string]*tended{},
	}
	defer w.tasks.Wait()
	if source, ok := s.backend.(announcer); ok {
		err := source.announce(ctx, w)
		if ctx.Err() != nil {
			return nil
		}
		o.Warn(fmt.Errorf("%w; so each stack is polled instead", err))
	}
	w.poll(ctx)
	return nil
}

// announcer is a backend that can tell a watch which journals have grown.
type announcer interface {
	// announce offers the watch its tickets until ctx ends. It returns sooner only if
	// it will never be able to.
	announce(ctx context.Context, w *watch) error
}

// ticket says that a stack needs a look.
type ticket struct {
	stack string
	// last is the entry that the journal had reached, or zero if that is not known.
	last uint64
	// receipt is nil unless the ticket came from a queue.
	receipt receipt
}

// receipt settles a ticket with the queue that gave it out.
type receipt interface {
	Keep()
	Done()
	Return()
}

func (t *ticket) done() {
	if t.receipt != nil {
		t.receipt.Done()
	}
}

// watch is one call of [Store.Watch].
type watch struct {
	options WatchOptions
	backend backend
	visit   func(context.Context, string) error
	// slots holds a value for each look under way.
	slots chan struct{}
	tasks sync.WaitGroup

	mu     sync.Mutex
	tended map[string]*tended
	// outage is set from a failure to reach the state until the next success.
	outage bool
}

// tended is a stack that has a ticket, and a goroutine that sees to it.
type tended struct {
	// ticket is the latest. It is guarded by the watch's lock.
	ticket *ticket
	// renewed has a value if a later ticket has come since the last look.
	renewed chan struct{}
}

// contacted reports how a request to the state went, and warns once of each outage.
func (w *watch) contacted(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	w.mu.Lock()
	isNews := err != nil && !w.outage
	w.outage = err != nil
	w.mu.Unlock()
	if isNews {
		w.options.Warn(fmt.Errorf("watch the stacks in %s: %w; trying again", w.backend, err))
	}
	w.options.Contact(err)
}

// names lists the stacks that are watched.
func (w *watch) names(ctx context.Context) ([]string, error) {
	names, err := w.backend.names(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !w.options.Wants(name) }), err
}

// offer sees to a ticket. It returns once the visit has begun or has to wait for the
// stack, so that a watch takes on no more than it can start.
func (w *watch) offer(ctx context.Context, t *ticket) {
	w.mu.Lock()
	stack, known := w.tended[t.stack]
	if known {
		stack.merge(t)
		w.mu.Unlock()
		return
	}
	stack = &tended{ticket: t, renewed: make(chan struct{}, 1)}
	w.tended[t.stack] = stack
	w.mu.Unlock()

	placed := make(chan struct{})
	place := sync.OnceFunc(func() { close(placed) })
	w.tasks.Go(func() {
		defer place()
		w.tend(ctx, stack, place)
	})
	<-placed
}

// merge keeps the later of two tickets, which stands for both.
func (s *tended) merge(t *ticket) {
	switch {
	case t.last < s.ticket.last:
		t.done()
		return
	case t.last > s.ticket.last:
		s.ticket.done()
	}
	// One of the same entry is the same ticket given out again, which must stay open.
	s.ticket = t
	select {
	case s.renewed <- struct{}{}:
	default:
	}
}

const (
	// A stack that is held is looked at often at first, since a run that detaches lets
	// go just after its last entry.
	firstHolderPause = 50 * time.Millisecond
	lastHolderPause  = time.Second
	// A visit that failed is made again after these.
	firstRetry = 2 * time.Second
	lastRetry  = 5 * time.Minute
	// slotPatience is how long a shared ticket waits for a slot before others may have it.
	slotPatience = time.Second
)

// errBusy says that a ticket should go back to its queue.
var errBusy = errors.New("every slot is taken")

// tend looks at a stack until its latest ticket is settled.
func (w *watch) tend(ctx context.Context, stack *tended, place func()) {
	var previous *ticket
	var holderPause, retry time.Duration
	for {
		t := w.latest(stack)
		if t != previous {
			previous = t
			holderPause = firstHolderPause
			retry = firstRetry
		}
		err := w.look(ctx, t, place)
		place()
		_, isHeld := errors.AsType[*LockedError](err)
		switch {
		case ctx.Err() != nil, errors.Is(err, errBusy):
			w.giveUp(stack)
			return
		case err == nil:
			if w.finish(stack, t) {
				return
			}
		case isHeld:
			_ = pause.For(ctx, holderPause)
			holderPause = min(holderPause*3/2, lastHolderPause)
		default:
			w.options.Warn(fmt.Errorf("stack %s: %w; trying again in %s", t.stack, err, retry))
			select {
			case <-time.After(retry):
			case <-stack.renewed:
			case <-ctx.Done():
			}
			retry = min(2*retry, lastRetry)
		}
	}
}

func (w *watch) latest(stack *tended) *ticket {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-stack.renewed:
	default:
	}
	return stack.ticket
}

// finish settles t and forgets its stack, unless a later ticket has come.
func (w *watch) finish(stack *tended, t *ticket) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if stack.ticket != t {
		return false
	}
	delete(w.tended, t.stack)
	t.done()
	return true
}

// giveUp forgets a stack, and leaves its ticket to the others who read the queue.
func (w *watch) giveUp(stack *tended) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.tended, stack.ticket.stack)
	if stack.ticket.receipt != nil {
		stack.ticket.receipt.Return()
	}
}

// look visits a stack if it is free, unless the queue has a later ticket for it.
func (w *watch) look(ctx context.Context, t *ticket, place func()) error {
	var impatience <-chan time.Time
	if t.receipt != nil {
		impatience = time.After(slotPatience)
	}
	select {
	case w.slots <- struct{}{}:
	case <-impatience:
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-w.slots }()
	holder, err := w.backend.holder(ctx, t.stack)
	if err != nil {
		return err
	}
	if holder != nil {
		return &LockedError{Stack: t.stack, Holder: *holder}
	}
	if t.receipt != nil {
		last, err := w.lastEntry(ctx, t.stack)
		if err != nil || last > t.last {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	place()
	return w.visit(ctx, t.stack)
}

func (w *watch) lastEntry(ctx context.Context, name string) (uint64, error) {
	stack, err := w.backend.read(ctx, name)
	if err != nil {
		return 0, err
	}
	defer stack.Close()
	_, last, err := stack.Log.Bounds(ctx)
	return last, err
}

// awaitRoom returns once a slot is free, or ctx has ended.
func (w *watch) awaitRoom(ctx context.Context) {
	select {
	case w.slots <- struct{}{}:
		<-w.slots
	case <-ctx.Done():
	}
}

// keepTickets tells the queue every second that this watch is alive, until ctx ends.
func (w *watch) keepTickets(ctx context.Context) {
	for pause.For(ctx, time.Second) == nil {
		w.mu.Lock()
		for _, stack := range w.tended {
			if stack.ticket.receipt != nil {
				stack.ticket.receipt.Keep()
			}
		}
		w.mu.Unlock()
	}
}
