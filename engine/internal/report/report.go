// Package report is the way out for the text of a plan and its run: warnings,
// progress, output, errors and logs. It masks every secret seen so far.
package report

import (
	"cmp"
	"slices"
	"sync"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal/resource"
)

// Reporter masks text and passes it on. It is safe for concurrent use.
type Reporter struct {
	redactor *resource.Redactor
	send     func(events.Data)

	mu       sync.Mutex
	warnings []spec.Problem
}

// New returns a reporter that gives send the events which are not stored.
func New(redactor *resource.Redactor, send func(events.Data)) *Reporter {
	return &Reporter{redactor: redactor, send: send}
}

// Output passes on a line that a command or a container printed.
func (r *Reporter) Output(key resource.Key, line string) {
	r.send(events.OutputLine{Key: key, Line: r.Redact(line)})
}

// Waiting says what a step is waiting for.
func (r *Reporter) Waiting(key resource.Key, reason string) {
	r.send(events.Progress{Key: key, Waiting: r.Redact(reason)})
}

// Warn keeps a warning for the next call of TakeWarnings.
func (r *Reporter) Warn(key resource.Key, message string) {
	r.WarnOf(spec.Problem{Resource: string(key), Message: message})
}

// WarnOf is [Reporter.Warn] for warnings that have a place in the input.
func (r *Reporter) WarnOf(warnings ...spec.Problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, warnings...)
}

// TakeWarnings returns the warnings since it was last called, sorted and once each.
// They are masked only now, since a secret may have been marked after its warning.
func (r *Reporter) TakeWarnings() []spec.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.RedactProblems(r.warnings)
	r.warnings = nil
	slices.SortFunc(taken, func(a, b spec.Problem) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(taken)
}
