package segmentlog_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/rigs/testbucket"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/journal"
)

var seedsFlag = flag.Uint64("seeds", 25, "how many schedules of writers and readers to play")

// chaos has writers and readers share one store. Any request may be slow, throttled,
// unanswered or carried out much later, and a writer may sleep through several others.
// Leases expire at random, so nothing can rest on them.
type chaos struct {
	t     *testing.T
	store *testbucket.Store
	late  sync.WaitGroup

	mu     sync.Mutex
	random *rand.Rand
	// history holds each entry that was acknowledged or read. It must never change.
	history map[uint64][]byte
	last    uint64
	// trimmed is the furthest that any writer has tried to trim.
	trimmed uint64
	written int
}

func (c *chaos) below(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.random.IntN(n)
}

func (c *chaos) upTo(longest time.Duration) time.Duration {
	return time.Duration(c.below(1000)) * longest / 1000
}

func (c *chaos) network(_ context.Context, _ testbucket.Request, deliver func()) error {
	time.Sleep(c.upTo(50 * time.Millisecond))
	switch fate := c.below(100); {
	case fate < 2:
		return testbucket.ErrThrottled
	case fate < 4:
		deliver()
		return testbucket.ErrLost
	case fate < 7:
		c.late.Go(func() {
			time.Sleep(c.upTo(20 * time.Second))
			deliver()
		})
		return testbucket.ErrLost
	case fate < 9:
		time.Sleep(c.upTo(10 * time.Second))
	}
	deliver()
	if c.below(100) < 2 {
		time.Sleep(c.upTo(10 * time.Second))
	}
	return nil
}

func (c *chaos) record(frames ...journal.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range frames {
		known := c.history[f.Seq]
		if known != nil && !bytes.Equal(known, f.Data) {
			c.t.Errorf("entry %d was %.20q, and now it is %.20q", f.Seq, known, f.Data)
		}
		c.history[f.Seq] = f.Data
		c.last = max(c.last, f.Seq)
	}
}

func (c *chaos) newFrames(after uint64) []journal.Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	frames := make([]journal.Frame, 1+c.random.IntN(3))
	for i := range frames {
		c.written++
		data := fmt.Appendf(nil, "write %d;", c.written)
		// A few are large, so that packs fill up and come in parts.
		if c.random.IntN(15) == 0 {
			noise := make([]byte, 100<<10)
			_, _ = rand.NewChaCha8([32]byte{byte(c.written)}).Read(noise)
			data = append(data, noise...)
		}
		frames[i] = journal.Frame{Seq: after + 1 + uint64(i), Data: data}
	}
	return frames
}

// write makes one run, which may be fenced at any point.
func (c *chaos) write() {
	ctx := c.t.Context()
	if c.below(3) == 0 {
		c.store.ExpireLease()
	}
	log, err := segmentlog.Open(ctx, c.store.Bucket(c.network), &segmentlog.Retrier{}, segmentlog.Options{})
	if err != nil {
		c.expectNoDamage(err)
		return
	}
	defer log.Close()
	for range 1 + c.below(8) {
		_, last, _ := log.Bounds(ctx)
		frames := c.newFrames(last)
		if err := log.Append(ctx, frames); err != nil {
			c.expectNoDamage(err)
			return
		}
		c.record(frames...)
		if c.below(12) == 0 {
			through := uint64(c.below(int(last) + 1))
			c.mu.Lock()
			c.trimmed = max(c.trimmed, through)
			c.mu.Unlock()
			_ = log.Trim(ctx, through) // A writer that was taken over may find its packs gone.
		}
	}
}

func (c *chaos) expectNoDamage(err error) {
	if _, damaged := errors.AsType[*journal.DamageError](err); damaged {
		c.t.Error(err)
	}
}

// read checks that a read has no gap, and reaches all that was known before it began.
func (c *chaos) read(network testbucket.Network) {
	c.mu.Lock()
	floor := c.last
	c.mu.Unlock()
	frames, err := readAll(c.t, reader(c.store, network))
	c.record(frames...)
	if err != nil {
		overtaken := strings.Contains(err.Error(), "compacted while") || errors.Is(err, segmentlog.ErrUnavailable)
		if network == nil || !overtaken {
			c.t.Error(err)
		}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var at uint64
	for i, f := range frames {
		if i == 0 && f.Seq > c.trimmed+1 || i > 0 && f.Seq != at+1 {
			c.t.Errorf("entry %d came after entry %d, with at most %d trimmed", f.Seq, at, c.trimmed)
		}
		at = f.Seq
	}
	if at < floor {
		c.t.Errorf("a read ended at entry %d, when entry %d was known", at, floor)
	}
}

func TestNoEntryIsLostOrChangedWhateverTheStoreAndOtherWritersDo(t *testing.T) {
	seeds := *seedsFlag
	if testenv.Soak() {
		seeds = max(seeds, 2000)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := &chaos{t: t, store: testbucket.New(150 << 10), random: rand.New(rand.NewPCG(seed, 0)), history: map[uint64][]byte{}}
				var actors sync.WaitGroup
				for range 3 {
					actors.Go(func() {
						for range 12 {
							time.Sleep(c.upTo(8 * time.Second))
							c.write()
						}
					})
				}
				actors.Go(func() {
					for range 20 {
						time.Sleep(c.upTo(4 * time.Second))
						c.read(c.network)
					}
				})
				actors.Wait()
				c.late.Wait()
				c.read(nil)
				if c.last < 10 {
					t.Errorf("only %d entries were written", c.last)
				}

				// One quiet run leaves nothing but packs.
				run(t, c.store, c.newFrames(c.last))
				c.read(nil)
				for _, name := range names(c.store) {
					if !strings.HasPrefix(name, "pack-") {
						t.Errorf("%s was left", name)
					}
				}
			})
		})
	}
}
