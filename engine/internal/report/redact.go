package report

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
)

// Redact returns text with every secret seen so far masked.
func (r *Reporter) Redact(text string) string { return r.redactor.Redact(text) }

// RedactError returns err with every secret seen so far masked. An error that held
// one loses its chain, through which the secret could still be reached.
func (r *Reporter) RedactError(err error) error {
	if err == nil {
		return nil
	}
	// Problems are masked one by one, since their text may not list them all.
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		masked := r.RedactProblems(problems)
		if !slices.Equal(masked, problems) {
			return masked
		}
	}
	masked := r.Redact(err.Error())
	if masked == err.Error() {
		return err
	}
	// Without its chain the error cannot be explained later, so that is done now.
	masked = r.Redact(refusal.Explain(err))
	return &redactedError{text: masked, is: func(target error) bool { return errors.Is(err, target) }}
}

// RedactProblems returns a masked copy of problems.
func (r *Reporter) RedactProblems(problems spec.Problems) spec.Problems {
	problems = slices.Clone(problems)
	for i, problem := range problems {
		masked := r.Redact(problem.Message)
		if masked == problem.Message {
			continue
		}
		// The new problem has no cause, through which the secret could be reached. So
		// the way out of a refusal is put into its text now.
		unplaced := problem
		unplaced.Pos = spec.Pos{}
		unplaced.Resource = ""
		masked = r.Redact(refusal.Explain(unplaced))
		problems[i] = spec.Problem{Pos: problem.Pos, Resource: problem.Resource, Message: masked}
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

// Logger returns a logger that masks secrets and then writes to the given one.
func (r *Reporter) Logger(to *slog.Logger) *slog.Logger {
	return slog.New(redactingHandler{to.Handler(), r.redactor})
}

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
	masked := h.redactor.Redact(text)
	if masked == text {
		return a
	}
	return slog.String(a.Key, masked)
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
