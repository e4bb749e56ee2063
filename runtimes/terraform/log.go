package terraform

import (
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/reckon/reckon/journal/resource"
)

// maxHeldLines bounds the memory of a provider's log. Further lines are counted.
const maxHeldLines = 100_000

// providerLog passes what providers print to the debug log. A provider may print a
// secret that it has just made, so lines are held back while any call is in
// flight: by its end the secret is known, and can be masked.
type providerLog struct {
	to      *slog.Logger
	secrets *resource.Redactor
	on      bool

	mu      sync.Mutex
	calls   int
	held    []logLine
	dropped int
}

type logLine struct{ provider, text string }

// from returns the function that takes one provider's lines, or nil if none are wanted.
func (l *providerLog) from(provider string) func(string) {
	if !l.on {
		return nil
	}
	return func(text string) {
		defer l.hold()()
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.held) < maxHeldLines {
			l.held = append(l.held, logLine{provider, text})
		} else {
			l.dropped++
		}
	}
}

// hold keeps lines back until the function that it returns is called.
func (l *providerLog) hold() (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.calls--
		if l.calls == 0 {
			l.write()
		}
	}
}

func (l *providerLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write()
}

func (l *providerLog) write() {
	for _, line := range l.held {
		text := line.text
		attrs := []any{"provider", line.provider}
		var entry map[string]any
		if json.Unmarshal([]byte(text), &entry) == nil {
			text, _ = entry["@message"].(string)
			for _, name := range slices.Sorted(maps.Keys(entry)) {
				if value, ok := entry[name].(string); ok && name != "" && name[0] != '@' {
					attrs = append(attrs, name, l.secrets.Redact(value))
				}
			}
		}
		l.to.Debug(l.secrets.Redact(text), attrs...)
	}
	if l.dropped > 0 {
		l.to.Debug("provider log lines were dropped", "count", l.dropped)
	}
	l.held = nil
	l.dropped = 0
}
