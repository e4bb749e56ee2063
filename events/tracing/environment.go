package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// flushLimit is how long Close waits for the collector.
const flushLimit = 5 * time.Second

// FromEnvironment returns a tracer that exports by OTLP over HTTP, as the
// standard OTEL_ variables say, under the span named by TRACEPARENT. It returns
// nil if they name no endpoint, or turn tracing off.
func FromEnvironment(ctx context.Context, version string) (*Tracer, error) {
	on, err := configured()
	if !on {
		return nil, err
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up tracing: %w", err)
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "reckon"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("set up tracing: %w", err)
	}
	quiet := &quietExporter{SpanExporter: exporter}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(quiet), sdk.WithResource(service))
	t := New(propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": os.Getenv("TRACEPARENT"), "tracestate": os.Getenv("TRACESTATE"),
	}), provider)
	t.flush = func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, flushLimit)
		defer cancel()
		err := provider.Shutdown(ctx)
		failure := quiet.failure.Load()
		if failure != nil {
			err = *failure
		}
		if err != nil {
			return fmt.Errorf("some spans were not sent: %w", err)
		}
		return nil
	}
	return t, nil
}

// configured checks the endpoint itself, since the exporter answers one that is
// missing or malformed by dialling its default.
func configured() (bool, error) {
	setting := func(name string) string {
		return cmp.Or(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name)), strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
	}
	disabled := strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true")
	exportsOTLP := strings.Contains(cmp.Or(os.Getenv("OTEL_TRACES_EXPORTER"), "otlp"), "otlp")
	if setting("ENDPOINT") == "" || disabled || !exportsOTLP {
		return false, nil
	}
	if !isHTTPURL(setting("ENDPOINT")) {
		return false, errors.New("tracing is off: the OTLP endpoint must be an http:// or https:// URL")
	}
	protocol := setting("PROTOCOL")
	if protocol != "" && protocol != "http/protobuf" {
		return false, fmt.Errorf("tracing is off: the OTLP protocol is set to %q, and reckon speaks http/protobuf", protocol)
	}
	return true, nil
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return false
	}
	return u.Scheme == "http" || u.Scheme == "https"
}

// quietExporter keeps its first failure for Close. The SDK would print each one
// over the display.
type quietExporter struct {
	sdk.SpanExporter
	failure atomic.Pointer[error]
}

func (e *quietExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.failure.CompareAndSwap(nil, &err)
	}
	return nil
}
