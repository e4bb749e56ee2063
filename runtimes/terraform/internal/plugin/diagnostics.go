package plugin

import (
	"context"
	"strconv"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// Diagnostic is an error or a warning in a provider's own words.
type Diagnostic struct {
	// Path is the attribute concerned, if there is one.
	Path            resource.Path
	Summary, Detail string
}

func (d Diagnostic) String() string {
	var parts []string
	for _, part := range []string{d.Path.String(), d.Summary, d.Detail} {
		part = strings.TrimSpace(part)
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.ReplaceAll(strings.Join(parts, ": "), "\n\n", "\n")
}

// Diagnostics are the errors of one call.
type Diagnostics []Diagnostic

func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

type warningsKey struct{}

// WithWarnings returns a context whose calls hand their warnings to warn.
func WithWarnings(ctx context.Context, warn func(Diagnostic)) context.Context {
	return context.WithValue(ctx, warningsKey{}, warn)
}

const severityWarning = 2

// call is invoke, with the provider's errors as [Diagnostics]. The reply comes
// with those too.
func (p *Process) call(ctx context.Context, method string, request fields) (message, error) {
	reply, err := p.invoke(ctx, method, request)
	if err != nil {
		return reply, err
	}
	return reply, reply.failure(ctx)
}

// failure returns the errors in an answer as [Diagnostics], and hands on its warnings.
func (m message) failure(ctx context.Context) error { return m.failureIn(ctx, "diagnostics") }

func (m message) failureIn(ctx context.Context, field string) error {
	var failures Diagnostics
	for said := range m.list(field) {
		d := Diagnostic{Path: readPath(said.child("attribute")), Summary: said.get("summary").String(), Detail: said.get("detail").String()}
		if said.get("severity").Enum() != severityWarning {
			failures = append(failures, d)
		} else if warn, ok := ctx.Value(warningsKey{}).(func(Diagnostic)); ok {
			warn(d)
		}
	}
	if failures != nil {
		return failures
	}
	return nil
}

func readPath(m message) (path resource.Path) {
	for step := range m.list("steps") {
		switch {
		case step.has("attribute_name"):
			path = append(path, step.get("attribute_name").String())
		case step.has("element_key_string"):
			path = append(path, step.get("element_key_string").String())
		default:
			path = append(path, strconv.FormatInt(step.get("element_key_int").Int(), 10))
		}
	}
	return path
}
