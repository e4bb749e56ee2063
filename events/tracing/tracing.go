// Package tracing turns events into OpenTelemetry spans: one for each run, and
// under it one for each step, from its call until its object is ready.
//
// It sees nothing but events, so a span holds no secret. It dials nothing unless
// the environment names a collector, and a collector never delays a step.
package tracing

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Tracer follows the runs of one stack. It is safe for concurrent use.
type Tracer struct {
	tracer trace.Tracer
	parent trace.SpanContext
	flush  func(context.Context) error

	mu  sync.Mutex
	run trace.Span
	// calls holds the steps in flight by op; waits, those that await readiness.
	calls map[uint64]trace.Span
	waits map[resource.Key]trace.Span
}

// New returns a tracer for a program that has set up OpenTelemetry itself. Runs
// become children of the span in ctx, if there is one.
func New(ctx context.Context, provider trace.TracerProvider) *Tracer {
	return &Tracer{
		tracer: provider.Tracer("github.com/reckon/reckon"), parent: trace.SpanContextFromContext(ctx),
		flush: func(context.Context) error { return nil },
		calls: map[uint64]trace.Span{}, waits: map[resource.Key]trace.Span{},
	}
}

// Observe is for the engine's callback of that name.
func (t *Tracer) Observe(e events.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d, ok := e.Data.(events.RunStarted); ok {
		t.abandon(e.Time)
		t.startRun(e, d)
	}
	if t.run == nil {
		return
	}
	at := trace.WithTimestamp(e.Time)
	switch d := e.Data.(type) {
	case events.StepStarted:
		t.calls[e.Seq] = t.startStep(e, d.Step, string(d.Verb))
	case events.StepFinished:
		span := t.takeSpan(e, d.Step, d.Op, d.Recovered)
		if d.Status != resource.Unready || d.Recovered {
			span.End(at)
			return
		}
		span.AddEvent("accepted", at)
		if earlier, ok := t.waits[d.Key]; ok {
			earlier.End(at)
		}
		t.waits[d.Key] = span
	case events.StepFailed:
		span := t.takeSpan(e, d.Step, d.Op, d.Recovered)
		span.SetStatus(codes.Error, d.Error)
		span.End(at)
	case events.Outputs:
		t.endWait(e, d)
	case events.PolicyViolation:
		t.run.AddEvent(d.Type(), at, trace.WithAttributes(
			attribute.String("reckon.policy.rule", d.Pack+"/"+d.Rule), attribute.Bool("reckon.policy.mandatory", d.Mandatory),
			attribute.String("reckon.key", string(d.Key)), attribute.String("message", d.Message)))
	case events.Diagnostic:
		t.run.AddEvent(d.Type(), at, trace.WithAttributes(attribute.String("reckon.key", string(d.Key)), attribute.String("message", d.Message)))
	case events.Cancelled:
		t.run.AddEvent(d.Type(), at, trace.WithAttributes(attribute.String("message", d.Reason)))
	case events.RunFinished:
		t.endRun(e, d)
	}
}

func (t *Tracer) startRun(e events.Event, d events.RunStarted) {
	_, t.run = t.tracer.Start(trace.ContextWithSpanContext(context.Background(), t.parent), fmt.Sprint("reckon ", d.Command),
		trace.WithTimestamp(e.Time), trace.WithAttributes(
			attribute.String("reckon.stack", e.Stack), attribute.Int("reckon.run", e.Run),
			attribute.String("reckon.operator", d.Actor.Operator), attribute.String("reckon.revision", d.Actor.Revision)))
}

func (t *Tracer) startStep(e events.Event, step journal.Step, verb string) trace.Span {
	name := strings.TrimSpace(verb + " " + step.Type)
	_, span := t.tracer.Start(trace.ContextWithSpan(context.Background(), t.run), name,
		trace.WithTimestamp(e.Time), trace.WithAttributes(
			attribute.String("reckon.key", string(step.Key)), attribute.Int64("reckon.seq", int64(e.Seq))))
	if step.Hook != "" {
		span.SetAttributes(attribute.String("reckon.hook", step.Hook))
	}
	return span
}

// takeSpan returns the span of a call that has ended, and forgets it.
// One that began in an earlier run, or was refused
// before it began, gets a span of no length.
func (t *Tracer) takeSpan(e events.Event, step journal.Step, op uint64, recovered bool) trace.Span {
	span, ok := t.calls[op]
	delete(t.calls, op)
	if !ok {
		span = t.startStep(e, step, cmp.Or(string(step.Verb), "refuse"))
	}
	if recovered {
		span.SetAttributes(attribute.Bool("reckon.recovered", true))
	}
	return span
}

func (t *Tracer) endWait(e events.Event, d events.Outputs) {
	span, ok := t.waits[d.Key]
	delete(t.waits, d.Key)
	if !ok {
		span = t.startStep(e, d.Step, "observe")
	}
	if d.Failed {
		span.SetStatus(codes.Error, d.Message)
	}
	span.End(trace.WithTimestamp(e.Time))
}

func (t *Tracer) endRun(e events.Event, d events.RunFinished) {
	t.run.SetAttributes(
		attribute.String("reckon.result", string(d.Result)), attribute.Int("reckon.steps.succeeded", d.Counts.Succeeded),
		attribute.Int("reckon.steps.failed", d.Counts.Failed), attribute.Int("reckon.steps.skipped", d.Counts.Skipped),
		attribute.Int("reckon.steps.in_doubt", d.Counts.InDoubt), attribute.Int("reckon.steps.unchanged", d.Counts.Unchanged))
	if d.Result != journal.Succeeded {
		t.run.SetStatus(codes.Error, cmp.Or(d.Error, string(d.Result)))
	}
	t.endAll(e.Time)
}

// abandon ends a run that has no end of its own.
func (t *Tracer) abandon(now time.Time) {
	if t.run != nil {
		t.run.SetStatus(codes.Error, string(journal.Interrupted))
		t.endAll(now)
	}
}

func (t *Tracer) endAll(now time.Time) {
	at := trace.WithTimestamp(now)
	for _, span := range t.calls {
		span.SetStatus(codes.Error, "the outcome is not known")
		span.End(at)
	}
	for _, span := range t.waits {
		span.End(at)
	}
	t.run.End(at)
	t.run = nil
	clear(t.calls)
	clear(t.waits)
}

// Close ends the spans that are still open. For a tracer from [FromEnvironment]
// it also sends what is left, and reports whether any span was lost.
func (t *Tracer) Close(ctx context.Context) error {
	t.mu.Lock()
	t.abandon(time.Now())
	t.mu.Unlock()
	return t.flush(ctx)
}
