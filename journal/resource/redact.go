package resource

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/reckon/reckon/journal/resource/internal/scan"
)

// MinSecretLength is the length below which a secret is not searched for in
// other text, where it would match by chance. It is still sealed where it stands.
const MinSecretLength = 4

// Redactor finds secrets in free text, such as an error or a log line: in clear,
// escaped, encoded, and wrapped over lines. A search takes no longer for many
// secrets than for few.
//
// The zero Redactor is ready for use, from any goroutine. A nil one finds nothing.
type Redactor struct {
	mu    sync.RWMutex
	index scan.Index
}

// Learn remembers every secret in v.
func (r *Redactor) Learn(v any) {
	Walk(v, func(leaf any) {
		if secret, ok := leaf.(Secret); ok {
			r.learn(secret)
		}
	})
}

func (r *Redactor) learn(secret Secret) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch secret.value.(type) {
	case int, int64, json.Number:
		// A number counts only when it is the whole secret, since a secret document
		// is full of ports and counts.
		r.index.Add(fmt.Sprint(secret.value))
	default:
		Walk(secret.value, func(leaf any) {
			if text, ok := leaf.(string); ok {
				r.index.Add(text)
			}
		})
	}
}

func (r *Redactor) find(text string, extent scan.Extent) []scan.Span {
	if r == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.index.Find(text, extent)
}

// Holds reports whether text contains the whole of a learnt secret, or a whole line
// of one. Unlike [Redactor.Redact] it passes over a secret's start or end, so it is
// the test for whether a name or another structured value is secret.
func (r *Redactor) Holds(text string) bool {
	return len(r.find(text, scan.Whole)) > 0
}

// Conceal returns b with each text that [Redactor.Holds] a secret marked as one.
func (r *Redactor) Conceal(b Body) Body {
	if r.isEmpty() {
		return b
	}
	concealed, _ := Rewrite(b, func(leaf any) (any, bool) {
		text, isText := leaf.(string)
		if !isText || !r.Holds(text) {
			return nil, false
		}
		return Secret{text}, true
	})
	body, _ := concealed.(Body)
	return body
}

func (r *Redactor) isEmpty() bool {
	if r == nil {
		return true
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.index.IsEmpty()
}

// Redact returns text with every learnt secret masked, and with it the start or the
// end of one that was cut short.
func (r *Redactor) Redact(text string) string {
	return mask(text, r.find(text, scan.WholeOrCut))
}

// RedactLines is [Redactor.Redact] for consecutive lines. A secret that runs over
// several of them is masked in each.
func (r *Redactor) RedactLines(lines []string) []string {
	if r.isEmpty() {
		return lines
	}
	spans := r.find(strings.Join(lines, "\n"), scan.WholeOrCut)
	redacted := make([]string, len(lines))
	start := 0
	for i, line := range lines {
		end := start + len(line)
		for len(spans) > 0 && spans[0].End <= start {
			spans = spans[1:]
		}
		var inLine []scan.Span
		for _, span := range spans {
			if span.Start >= end {
				break
			}
			inLine = append(inLine, scan.Span{Start: max(span.Start, start) - start, End: min(span.End, end) - start})
		}
		redacted[i] = mask(line, inLine)
		start = end + len("\n")
	}
	return redacted
}

// mask replaces spans of text, which are in order and do not overlap.
func mask(text string, spans []scan.Span) string {
	if len(spans) == 0 {
		return text
	}
	var masked strings.Builder
	copied := 0
	for _, span := range spans {
		if span.Start == span.End || isWithinMask(text, span) {
			continue
		}
		masked.WriteString(text[copied:span.Start])
		masked.WriteString(SecretMask)
		copied = span.End
	}
	masked.WriteString(text[copied:])
	return masked.String()
}

// isWithinMask reports whether span is part of a mask from an earlier redaction,
// as happens when the secret is the word "secret".
func isWithinMask(text string, span scan.Span) bool {
	from := max(span.End-len(SecretMask), 0)
	to := min(span.Start+len(SecretMask), len(text))
	return from < to && strings.Contains(text[from:to], SecretMask)
}
