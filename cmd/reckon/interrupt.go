package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// lastMoments is how long a command has to return once its context is cancelled.
const lastMoments = 5 * time.Second

// interrupts turns SIGINT and SIGTERM into two steps. During a run the first
// closes stop, so that calls in flight can finish, and the second cancels the
// context. At any other time the first cancels it.
type interrupts struct {
	stop chan struct{}
	// running counts the runs under way, of which a fleet has several.
	running atomic.Int32
}

func (in *interrupts) listen(ctx context.Context, stderr io.Writer) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	in.stop = make(chan struct{})
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		close(in.stop)
		if in.running.Load() > 0 {
			<-signals
		}
		cancel()
		select {
		case <-signals:
		case <-time.After(lastMoments):
		}
		_, _ = fmt.Fprintln(stderr, "error: interrupted")
		os.Exit(int(exitInterrupted))
	}()
	return ctx
}

// protect marks a run, until the function that it returns is called. For that
// time a reader that leaves the output pipe does not end the process either.
func (in *interrupts) protect() (done func()) {
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	in.running.Add(1)
	return func() {
		in.running.Add(-1)
		signal.Stop(brokenPipe)
	}
}

func (in *interrupts) received() bool {
	select {
	case <-in.stop:
		return true
	default:
		return false
	}
}
