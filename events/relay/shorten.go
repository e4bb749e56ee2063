package relay

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// encode returns the JSON of e in at most limit bytes. One that is longer has its
// texts and lists cut, harder each time, until it fits.
func encode(e events.Event, limit int) ([]byte, error) {
	data, err := e.MarshalJSON()
	whole := e.Data
	for c := cutter(limit / 4); err == nil && len(data) > limit; c /= 2 {
		if c == 0 {
			return nil, fmt.Errorf("event %d does not fit in %d bytes even when shortened; raise the server's max_payload", e.Seq, limit)
		}
		e.Data = c.data(whole)
		e.Shortened = true
		data, err = e.MarshalJSON()
	}
	return data, err
}

// cutter cuts a text to so many bytes, and a list to so many items.
type cutter int

// longestKey is what a key is cut to: no Kubernetes key comes near it.
const longestKey cutter = 1024

func (c cutter) data(data events.Data) events.Data {
	switch d := data.(type) {
	case events.RunStarted:
		d.Actor.Message = c.text(d.Actor.Message)
		d.Settings = c.table(d.Settings)
		d.Versions = c.table(d.Versions)
		return d
	case events.StepStarted:
		d.Step = c.step(d.Step)
		d.Diff = each(c, d.Diff, c.change)
		d.Forces = each(c, d.Forces, c.text)
		return d
	case events.StepFinished:
		d.Step = c.step(d.Step)
		d.ID = c.text(d.ID)
		return d
	case events.StepFailed:
		d.Step = c.step(d.Step)
		d.Error = c.text(d.Error)
		return d
	case events.Outputs:
		d.Step = c.step(d.Step)
		d.Message = c.text(d.Message)
		d.Diff = each(c, d.Diff, c.change)
		return d
	case events.PolicyViolation:
		d.Key = c.key(d.Key)
		d.Message = c.text(d.Message)
		return d
	case events.Diagnostic:
		d.Key = c.key(d.Key)
		d.Message = c.text(d.Message)
		return d
	case events.Cancelled:
		d.Reason = c.text(d.Reason)
		return d
	case events.RunFinished:
		d.Error = c.text(d.Error)
		d.Actor.Message = c.text(d.Actor.Message)
		d.Failures = each(c, d.Failures, c.hold)
		d.Skipped = each(c, d.Skipped, c.hold)
		d.Doubts = each(c, d.Doubts, c.hold)
		return d
	case events.RunRefused:
		d.Actor.Message = c.text(d.Actor.Message)
		d.Error = c.text(d.Error)
		return d
	case events.RunDied:
		d.Actor.Message = c.text(d.Actor.Message)
		return d
	case events.OutputLine:
		d.Line = c.text(d.Line)
		return d
	case events.Progress:
		d.Waiting = c.text(d.Waiting)
		return d
	}
	return data
}

func (c cutter) text(s string) string {
	if len(s) <= int(c) {
		return s
	}
	return strings.ToValidUTF8(s[:c], "") + "…"
}

func (c cutter) key(k resource.Key) resource.Key {
	return resource.Key(max(c, longestKey).text(string(k)))
}

func (c cutter) step(s journal.Step) journal.Step {
	s.Key = c.key(s.Key)
	s.Parent = c.key(s.Parent)
	return s
}

func (c cutter) hold(h journal.Hold) journal.Hold {
	return journal.Hold{Key: c.key(h.Key), Cause: c.text(h.Cause)}
}

// change turns a long value into a string that holds the start of its JSON.
func (c cutter) change(f resource.FieldChange) resource.FieldChange {
	f.Path = c.text(f.Path)
	for _, value := range []*json.RawMessage{&f.Before, &f.After} {
		if len(*value) > int(c) {
			*value, _ = json.Marshal(c.text(string(*value)))
			f.Shortened = true
		}
	}
	return f
}

func (c cutter) table(m map[string]string) map[string]string {
	out := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m))[:min(len(m), int(c))] {
		out[name] = c.text(m[name])
	}
	return out
}

func each[T any](c cutter, list []T, cut func(T) T) []T {
	out := make([]T, min(len(list), int(c)))
	for i := range out {
		out[i] = cut(list[i])
	}
	return out
}
