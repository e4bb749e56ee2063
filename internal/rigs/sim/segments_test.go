package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/rigs/testbucket"
	"github.com/reckon/reckon/internal/segmentlog"
	"github.com/reckon/reckon/journal"
)

// segmentDisk is the log of a cluster or of S3, in a store that throttles requests,
// loses replies and carries out writes late. A process can die at any request.
type segmentDisk struct {
	store *testbucket.Store
	// process is the one that booted last.
	process *segmentProcess

	mu     sync.Mutex
	random *rand.Rand
	// late holds the writes that are still on their way.
	late []func()
}

// segmentProcess is one process's link to the store. The disk's mutex guards it.
type segmentProcess struct {
	disk *segmentDisk
	log  *segmentlog.Log
	// requestsLeft counts down to the request at which it dies, unless it is zero.
	requestsLeft int
	dead         bool
	// stalled keeps it from the lease, so that only the fence can stop it when it wakes.
	stalled bool
}

func (p *segmentProcess) send(_ context.Context, r testbucket.Request, deliver func()) error {
	d := p.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	d.landLateWrites()
	isLease := r.Name == segmentlog.LeaseName
	switch {
	case p.dead:
		return errDead
	case isLease && p.stalled:
		return nil
	case isLease:
		deliver()
		return nil
	}
	if p.requestsLeft > 0 {
		p.requestsLeft--
		p.dead = p.requestsLeft == 0
	}
	if !p.dead && !chance(d.random, 10) {
		deliver()
		return nil
	}
	switch d.random.IntN(3) {
	case 0:
		return testbucket.ErrThrottled
	case 1:
		deliver()
	default:
		d.late = append(d.late, deliver)
	}
	return testbucket.ErrLost
}

func (d *segmentDisk) landLateWrites() {
	var waiting []func()
	for _, deliver := range d.late {
		if chance(d.random, 4) {
			deliver()
		} else {
			waiting = append(waiting, deliver)
		}
	}
	d.late = waiting
}

func (d *segmentDisk) Boot() (_ journal.Log, err error) {
	d.store.ExpireLease()
	p := &segmentProcess{disk: d}
	d.process = p
	// The world is locked during a write, so time cannot pass in one.
	retry := &segmentlog.Retrier{Pause: func(context.Context, time.Duration) error { return nil }}
	p.log, err = segmentlog.Open(context.Background(), d.store.Bucket(p.send), retry, segmentlog.Options{ProveFence: true})
	return p.log, err
}

// dieWithin has the process die at one of its next n requests, if it makes so many.
func (p *segmentProcess) dieWithin(n int) {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	p.requestsLeft = 1 + p.disk.random.IntN(n)
}

func (d *segmentDisk) Tear(ctx context.Context, frames []journal.Frame, _ *rand.Rand) {
	d.process.dieWithin(3)
	_ = d.process.log.Append(ctx, frames)
}

// halt closes the log, and often dies in the middle of the merge.
func (p *segmentProcess) halt() error {
	if p.log == nil {
		return errors.New("the log did not open")
	}
	p.dieWithin(20)
	return p.log.Close()
}

func (d *segmentDisk) Halt() error { return d.process.halt() }

func (d *segmentDisk) Detach() func() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.process.stalled = true
	return d.process.halt
}

func TestPromisesHoldOnSegments(t *testing.T) {
	sample(t, 300, 5_000, func(t *testing.T, seed uint64) Report {
		// Objects are small, so that many of them come in parts.
		disk := &segmentDisk{store: testbucket.New(4 << 10), random: rand.New(rand.NewPCG(seed, 0))}
		return play(t, Generate(seed), Setup{Disk: disk})
	})
}
