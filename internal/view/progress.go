package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal/resource"
)

// FrameTime is how often the moving block is drawn.
const FrameTime = 100 * time.Millisecond

// maxBlock bounds the steps in the moving block.
const maxBlock = 12

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Progress is where a run stands, as far as its events tell.
type Progress struct {
	started time.Time
	planned int
	active  map[resource.Key]activity
	ended   map[resource.Key]bool
}

// activity is a step in flight.
type activity struct {
	key           resource.Key
	label, reason string
	since         time.Time
}

// Follow takes e into account, and reports whether it tells anything new.
func (p *Progress) Follow(e events.Event) (news bool) {
	_, starts := e.Data.(events.RunStarted)
	if starts || p.active == nil {
		*p = Progress{active: map[resource.Key]activity{}, ended: map[resource.Key]bool{}}
	}
	key := e.Key()
	was := p.active[key]
	if was.since.IsZero() {
		was = activity{key: key, since: e.Time}
	}
	end := func() {
		delete(p.active, key)
		p.ended[key] = true
	}
	switch d := e.Data.(type) {
	case events.RunStarted:
		p.started = e.Time
		for action, n := range d.Planned {
			if plan.Action(action) != plan.Unchanged {
				p.planned += n
			}
		}
	case events.RunFinished:
		*p = Progress{}
	case events.StepStarted:
		delete(p.ended, key)
		p.active[key] = activity{key: key, label: cmp.Or(ongoing[d.Verb], string(d.Verb)), since: e.Time}
	case events.StepFinished:
		switch {
		case d.Recovered: // an earlier run's call, which is no step of this one
		case d.Status == resource.Unready:
			p.active[key] = activity{key: key, label: "waiting", since: was.since}
		default:
			end()
		}
	case events.StepFailed:
		if !d.Recovered {
			end()
		}
	case events.Outputs:
		// An unchanged object's record is brought up to date without a word.
		_, awaited := p.active[key]
		waitIsOver := d.Failed || d.Status != resource.Unready
		if awaited && waitIsOver {
			end()
		}
		return awaited || d.Failed || d.Message != "" || len(d.Diff) > 0
	case events.Progress:
		p.active[key] = activity{key: key, label: "waiting", reason: d.Waiting, since: was.since}
		return d.Waiting != was.reason
	}
	return true
}

func (p *Progress) oldestFirst() []activity {
	return slices.SortedFunc(maps.Values(p.active), func(a, b activity) int {
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.key, b.key))
	})
}

// Reminder returns a line for each step that has been in flight for some time or longer.
// It is for output that cannot move, and would otherwise look stuck.
func (p *Progress) Reminder(s Style, now time.Time, longerThan time.Duration) string {
	slow := slices.DeleteFunc(p.oldestFirst(), func(a activity) bool { return now.Sub(a.since) < longerThan })
	var b strings.Builder
	for _, a := range slow[:min(len(slow), maxBlock)] {
		text := fmt.Sprintf("  still %s %s, after %s", a.label, Clean(string(a.key)), now.Sub(a.since).Round(time.Second))
		if a.reason != "" {
			text += ": " + a.reason
		}
		b.WriteString(s.paint(faint, text) + "\n")
	}
	if len(slow) > maxBlock {
		b.WriteString(s.paint(faint, fmt.Sprintf("  and %d more", len(slow)-maxBlock)) + "\n")
	}
	return b.String()
}

// Block returns the lines that show the steps in flight, oldest first. None of
// them wraps, so that they can be counted and erased.
func (p *Progress) Block(s Style, now time.Time) (lines []string) {
	active := p.oldestFirst()
	shown := min(len(active), maxBlock, max(s.Height-3, 0))
	turn := string(spinner[now.UnixMilli()/FrameTime.Milliseconds()%int64(len(spinner))])
	for _, a := range active[:shown] {
		lines = append(lines, fmt.Sprintf("%s %s %s %s", s.paint(cyan, fmt.Sprintf("%s %-*s", turn, labelWidth-2, a.label)),
			Clean(string(a.key)), s.paint(faint, now.Sub(a.since).Round(time.Second).String()), s.paint(faint, a.reason)))
	}
	if !p.started.IsZero() {
		total := max(p.planned, len(p.ended)+len(active))
		lines = append(lines, s.paint(bold, fmt.Sprintf("%d of %d done, %d in progress, %s", len(p.ended), total, len(active), now.Sub(p.started).Round(time.Second))))
	}
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], s.Width-1, "…")
	}
	return lines
}
