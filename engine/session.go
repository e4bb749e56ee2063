package engine

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/report"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// session is what one plan and its run share: the options, the runtimes, and the
// secrets seen so far.
type session struct {
	stack    *Stack
	options  Options
	codec    *bodies.Codec
	reporter *report.Reporter
	gateway  *gateway.Gateway
	// checkers are set when the whole plan is checked against policy.
	checkers []Checker
	// resuming is set if the plan goes on with an earlier run.
	resuming *resumption
	// run is the number of the run under way, or zero while planning.
	run atomic.Int64
}

// newSession ends the session before, and starts another.
func (s *Stack) newSession(options Options) (*session, error) {
	if s.broken != nil {
		return nil, fmt.Errorf("open the stack again, since an earlier run was cut short: %w", s.broken)
	}
	if err := errors.Join(s.Close(), options.Guard.check(), s.unlock()); err != nil {
		return nil, err
	}
	redactor := &resource.Redactor{}
	sess := &session{stack: s, options: options}
	sess.codec = bodies.NewCodec(s.id, s.ring, redactor)
	sess.reporter = report.New(redactor, sess.send)
	sess.gateway = gateway.New(s.config.Runtimes, sess.runtimeEnv(redactor), sess.codec, sess.reporter)
	sess.gateway.Recorded = s.recordedObjects
	sess.gateway.RetryFor = min(options.retryFor(), planningRetry)
	s.session = sess
	return sess, nil
}

func (s *session) close() error { return s.reporter.RedactError(s.gateway.Close()) }

// recordedObjects returns the stack's objects, and those that it has begun to make.
func (s *Stack) recordedObjects() []resource.Object {
	objects := s.state.Objects()
	for _, op := range s.state.Pending() {
		objects = append(objects, op.Object)
	}
	return objects
}

func (s *session) runtimeEnv(secrets *resource.Redactor) runtimes.Env {
	config := s.stack.config
	return runtimes.Env{
		Stack:     config.Name,
		Journal:   s.stack.id,
		Dir:       config.Dir,
		Exclusive: config.Exclusive,
		Offline:   s.options.Offline,
		Move:      s.options.Move,
		Output:    s.reporter.Output,
		Waiting:   s.reporter.Waiting,
		Warn:      s.reporter.Warn,
		Log:       s.reporter.Logger(config.Logger),
		Secrets:   secrets,
	}
}

// send passes on an event that is not stored. It may be called from any goroutine.
func (s *session) send(data events.Data) {
	s.stack.observe(events.Event{
		Stack:   s.stack.config.Name,
		Journal: s.stack.id,
		Run:     int(s.run.Load()),
		Time:    time.Now().UTC(),
		Data:    data,
	})
}
