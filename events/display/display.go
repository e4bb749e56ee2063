// Package display shows a run's events as the reckon command does: as lines, as a
// moving block on a terminal, or as JSON. Control characters in names and messages
// are spelt out, so they never act on a terminal.
package display

import (
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/view"
)

// Mode is how a display shows events.
type Mode int

const (
	// Lines prints a line for each event, as it comes.
	Lines Mode = iota
	// Live is like Lines, but on a terminal it keeps the steps in flight in a
	// moving block at the bottom. It follows one stack.
	Live
	// JSON prints each event as one line of CloudEvents JSON.
	JSON
)

// Display shows a stream of events. Its methods may be called from any goroutine.
// A failed write is ignored, since a run must not depend on its audience.
type Display struct {
	w    io.Writer
	mode Mode

	mu       sync.Mutex
	style    view.Style
	progress view.Progress
	// unwritten holds a live display's lines until the next frame; drawn is the
	// height of the block on the screen.
	unwritten strings.Builder
	drawn     int
	next      *time.Timer
}

// New returns a display that writes to w.
func New(w io.Writer, mode Mode) *Display {
	d := &Display{w: w, mode: mode, style: view.StyleOf(w)}
	if mode == Live && d.style.Width == 0 {
		d.mode = Lines
	}
	return d
}

// Show shows one event.
func (d *Display) Show(e events.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mode == JSON {
		_ = json.NewEncoder(d.w).Encode(e)
		return
	}
	news := d.progress.Follow(e)
	if d.mode == Lines {
		if news {
			_, _ = io.WriteString(d.w, d.style.Event(e))
		}
		return
	}
	switch e.Data.(type) {
	case events.StepStarted, events.Progress: // the block shows these
	default:
		if news {
			d.unwritten.WriteString(d.style.Event(e))
		}
	}
	if d.next == nil {
		d.next = time.AfterFunc(view.FrameTime, d.frame)
	}
}

// Remind has a display of plain lines name the slow steps at each interval, until stop is
// called. It suits a run that is known to be alive.
func (d *Display) Remind(interval time.Duration) (stop func()) {
	if d.mode != Lines {
		return func() {}
	}
	stopped := make(chan struct{})
	var reminding sync.WaitGroup
	reminding.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case now := <-ticker.C:
				d.remind(now, interval/2)
			}
		}
	})
	return func() {
		close(stopped)
		reminding.Wait()
	}
}

func (d *Display) remind(now time.Time, longerThan time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = io.WriteString(d.w, d.progress.Reminder(d.style, now, longerThan))
}

// Flush writes what is held back and takes the moving block off the screen, so
// that the caller can write or exit. The next event brings the block back.
func (d *Display) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.next != nil {
		d.next.Stop()
		d.next = nil
		d.draw(nil)
	}
}

func (d *Display) frame() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.next == nil {
		return
	}
	d.style = view.StyleOf(d.w) // the window may have been resized
	block := d.progress.Block(d.style, time.Now())
	d.draw(block)
	if len(block) > 0 {
		d.next.Reset(view.FrameTime)
	} else {
		d.next = nil
	}
}

// draw replaces the block on the screen, in one write so that nothing flickers.
func (d *Display) draw(block []string) {
	var b strings.Builder
	if d.drawn > 0 {
		b.WriteString("\r" + strings.Repeat("\x1b[A", d.drawn) + "\x1b[J")
	}
	b.WriteString(d.unwritten.String())
	for _, line := range block {
		b.WriteString(line + "\n")
	}
	d.unwritten.Reset()
	d.drawn = len(block)
	_, _ = io.WriteString(d.w, b.String())
}
