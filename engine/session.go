package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// session is what one plan and its run share: the runtimes, and the secrets seen
// so far. It may be used from any goroutine.
type session struct {
	stack    *Stack
	options  Options
	redactor resource.Redactor
	// run is the number of the run under way, or zero while planning.
	run atomic.Int64
	// checkers are set when the whole plan is checked.
	checkers []Checker

	// deposed holds each key's newest deposed object, whose name a new one must not take.
	deposed map[resource.Key]resource.OID

	opening  sync.Mutex
	runtimes map[string]runtimes.Runtime

	warning  sync.Mutex
	warnings []spec.Problem
}

// begin ends the session before, and starts another.
func (s *Stack) begin(options Options) (*session, error) {
	if s.broken != nil {
		return nil, fmt.Errorf("open the stack again, since an earlier run was cut short: %w", s.broken)
	}
	if err := errors.Join(s.Close(), s.unlock()); err != nil {
		return nil, err
	}
	s.session = &session{stack: s, options: options, runtimes: map[string]runtimes.Runtime{}}
	return s.session, nil
}

func (s *session) close() error {
	var errs []error
	for _, rt := range s.runtimes {
		if closer, ok := rt.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return s.redact(errors.Join(errs...))
}

func (s *session) runtime(name string) (runtimes.Runtime, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if rt, ok := s.runtimes[name]; ok {
		return rt, nil
	}
	factories := s.stack.config.Runtimes
	if factories[name] == nil {
		return nil, fmt.Errorf("there is no runtime %q; this program has %s", name, strings.Join(slices.Sorted(maps.Keys(factories)), ", "))
	}
	rt, err := factories[name](s.env())
	if err == nil {
		s.runtimes[name] = rt
	}
	return rt, err
}

// offers returns a runtime as the optional interface T, if it is one. A runtime
// that cannot be made offers nothing; its error shows when it is called.
func offers[T any](s *session, name string) (T, bool) {
	rt, _ := s.runtime(name)
	t, ok := rt.(T)
	return t, ok
}

func (s *session) env() runtimes.Env {
	c := s.stack.config
	return runtimes.Env{
		Stack: c.Name, Journal: s.stack.id, Dir: c.Dir, Exclusive: c.Exclusive, Offline: s.options.Offline, Move: s.options.Move,
		Output: func(key resource.Key, line string) {
			s.pass(events.OutputLine{Key: key, Line: s.redactor.Redact(line)})
		},
		Waiting: s.waiting,
		Warn:    s.warn,
		Log:     slog.New(redactingHandler{c.Logger.Handler(), &s.redactor}),
	}
}

// pass sends an event that is not stored.
func (s *session) pass(data events.Data) {
	s.stack.observe(events.Event{Stack: s.stack.config.Name, Journal: s.stack.id, Run: int(s.run.Load()), Time: time.Now().UTC(), Data: data})
}

func (s *session) waiting(key resource.Key, reason string) {
	s.pass(events.Progress{Key: key, Waiting: s.redactor.Redact(reason)})
}

func (s *session) warn(key resource.Key, message string) {
	s.warning.Lock()
	defer s.warning.Unlock()
	s.warnings = append(s.warnings, spec.Problem{Resource: string(key), Message: message})
}

// takeWarnings returns the warnings since it was last called, sorted and once each.
// They are masked only now, since a secret may have been marked after its warning.
func (s *session) takeWarnings() []spec.Problem {
	s.warning.Lock()
	defer s.warning.Unlock()
	taken := s.redactProblems(s.warnings)
	s.warnings = nil
	slices.SortFunc(taken, func(a, b spec.Problem) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(taken)
}

// describe gathers what the runtimes in use know of the run.
func (s *session) describe(ctx context.Context) runtimes.Description {
	all := runtimes.Description{Versions: map[string]string{}}
	if v := s.stack.config.Version; v != "" {
		all.Versions["reckon"] = v
	}
	for _, name := range slices.Sorted(maps.Keys(s.runtimes)) {
		if describer, ok := s.runtimes[name].(runtimes.Describer); ok {
			d := describer.Describe(ctx)
			all.Authenticated = cmp.Or(all.Authenticated, d.Authenticated)
			maps.Copy(all.Versions, d.Versions)
		}
	}
	return all
}
