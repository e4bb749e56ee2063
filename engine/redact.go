package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// redact returns err with every secret seen so far masked. An error that held one
// loses its chain, through which the secret could still be reached.
func (s *session) redact(err error) error {
	if err == nil {
		return nil
	}
	// Problems are masked one by one, since their text may not list them all.
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		if masked := s.redactProblems(problems); !slices.Equal(masked, problems) {
			return masked
		}
	}
	if masked := s.redactor.Redact(err.Error()); masked != err.Error() {
		return &redactedError{masked, func(target error) bool { return errors.Is(err, target) }}
	}
	return err
}

func (s *session) redactProblems(problems spec.Problems) spec.Problems {
	problems = slices.Clone(problems)
	for i := range problems {
		problems[i].Message = s.redactor.Redact(problems[i].Message)
	}
	return problems
}

// redactedError answers [errors.Is] like the error that it stands for, and gives
// no way back to it.
type redactedError struct {
	text string
	is   func(target error) bool
}

func (e *redactedError) Error() string { return e.text }

func (e *redactedError) Is(target error) bool { return e.is(target) }

// redactingHandler masks secrets in what a runtime logs.
type redactingHandler struct {
	slog.Handler
	redactor *resource.Redactor
}

func (h redactingHandler) Handle(ctx context.Context, r slog.Record) error {
	masked := slog.NewRecord(r.Time, r.Level, h.redactor.Redact(r.Message), r.PC)
	r.Attrs(func(a slog.Attr) bool {
		masked.AddAttrs(h.attr(a))
		return true
	})
	return h.Handler.Handle(ctx, masked)
}

func (h redactingHandler) attr(a slog.Attr) slog.Attr {
	text := a.Value.Resolve().String()
	if masked := h.redactor.Redact(text); masked != text {
		return slog.String(a.Key, masked)
	}
	return a
}

func (h redactingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	masked := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		masked[i] = h.attr(a)
	}
	return redactingHandler{h.Handler.WithAttrs(masked), h.redactor}
}

func (h redactingHandler) WithGroup(name string) slog.Handler {
	return redactingHandler{h.Handler.WithGroup(name), h.redactor}
}
