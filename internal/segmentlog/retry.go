package segmentlog

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

const (
	// patience outlasts the restart of a server.
	patience = 45 * time.Second
	// triesToReach is how often a store that has never answered is tried. Its
	// address is more likely wrong than its server down.
	triesToReach = 3
	// Each try is given longer than the one before, since the link may only be slow.
	timeoutStep = 10 * time.Second
	firstPause  = 50 * time.Millisecond
	longPause   = 2 * time.Second
	warnAfter   = 3 * time.Second
)

// ErrUnavailable is the error of a request that was given up.
var ErrUnavailable = errors.New("the state is not available")

// Retrier repeats the requests to one store through throttling and outages. The
// zero Retrier is ready for use, and safe for concurrent use.
type Retrier struct {
	// Warn, if set, is told once of each outage.
	Warn func(error)
	// Pause waits between two tries. Nil waits on the clock.
	Pause func(context.Context, time.Duration) error

	reached atomic.Bool
	warned  atomic.Bool
}

// Do makes a request until it ends in anything but a [TransientError].
func (r *Retrier) Do(ctx context.Context, request func(context.Context) error) error {
	var failingSince time.Time
	wait := firstPause
	for try := 1; ; try++ {
		attempt, cancel := context.WithTimeout(ctx, min(time.Duration(try)*timeoutStep, patience))
		err := request(attempt)
		cancel()
		failure, transient := errors.AsType[*TransientError](err)
		if !transient {
			r.reached.Store(true)
			r.warned.Store(false)
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if try == 1 {
			failingSince = time.Now()
		}
		if failure.Answered {
			r.reached.Store(true)
		}
		neverReached := !r.reached.Load() && try >= triesToReach
		if neverReached || time.Since(failingSince) >= patience {
			return fmt.Errorf("%w: %w; check the server and the network, and run the command again", ErrUnavailable, failure.Err)
		}
		if time.Since(failingSince) >= warnAfter {
			r.warnOnce(failure)
		}
		if err := r.pause(ctx, min(max(wait, failure.RetryAfter), patience)); err != nil {
			return err
		}
		wait = min(2*wait, longPause)
	}
}

func (r *Retrier) pause(ctx context.Context, d time.Duration) error {
	if r.Pause != nil {
		return r.Pause(ctx, d)
	}
	return pause.For(ctx, d)
}

func (r *Retrier) warnOnce(failure error) {
	if r.Warn != nil && !r.warned.Swap(true) {
		r.Warn(fmt.Errorf("%w; trying again", failure))
	}
}
