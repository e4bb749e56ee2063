package store

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/pause"
)

// pollsAtOnce is how many stacks are asked for their last entry at a time.
const pollsAtOnce = 8

// polled is what a watch knows of a stack from one round to the next.
type polled struct {
	// reader stays open in a state where that spares requests. It may be nil.
	reader *Stack
	// offered is the latest ticket, or nil.
	offered *ticket
}

// poll offers a ticket for each stack whose last entry has changed, until ctx ends.
func (w *watch) poll(ctx context.Context) {
	known := map[string]*polled{}
	defer func() {
		for _, stack := range known {
			stack.close()
		}
	}()
	for {
		w.contacted(ctx, w.pollOnce(ctx, known))
		if pause.For(ctx, cmp.Or(w.options.PollEvery, DefaultPollEvery)) != nil {
			return
		}
	}
}

func (w *watch) pollOnce(ctx context.Context, known map[string]*polled) error {
	names, err := w.names(ctx)
	if err != nil {
		return err
	}
	slices.Sort(names)
	for name, stack := range known {
		if _, exists := slices.BinarySearch(names, name); !exists {
			stack.close()
			delete(known, name)
		}
	}
	var polls errgroup.Group
	polls.SetLimit(pollsAtOnce)
	for _, name := range shuffled(names) {
		stack := cmp.Or(known[name], &polled{})
		known[name] = stack
		polls.Go(func() error {
			// A stack that cannot be read counts as changed once, and its visit says what is wrong.
			last, _ := stack.lastEntry(ctx, w.backend, name)
			if stack.offered == nil || stack.offered.last != last {
				t := &ticket{stack: name, last: last}
				stack.offered = t
				w.tasks.Go(func() { w.offer(ctx, t) })
			}
			return nil
		})
	}
	return polls.Wait()
}

// shuffled puts names in a random order, so that watches which begin together begin
// with different stacks.
func shuffled(names []string) []string {
	rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func (p *polled) lastEntry(ctx context.Context, b backend, name string) (last uint64, err error) {
	if p.reader == nil {
		p.reader, err = b.read(ctx, name)
		if err != nil {
			return 0, err
		}
	}
	_, last, err = p.reader.Log.Bounds(ctx)
	// A reader of a folder holds files open, and one that has failed may remember a
	// journal that has since been replaced.
	_, isLocal := b.(*folder)
	if isLocal || err != nil {
		p.close()
	}
	return last, err
}

func (p *polled) close() {
	if p.reader != nil {
		_ = p.reader.Close() // A reader has nothing to lose.
		p.reader = nil
	}
}
