package view

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// labelWidth is that of the word that leads a step's line.
const labelWidth = 10

// maxSkipped is how many skipped steps the end of a run names.
const maxSkipped = 20

var (
	// ongoing gives the word for a call in flight. Other verbs make no call.
	ongoing = map[journal.Verb]string{journal.Create: "creating", journal.Update: "updating", journal.Delete: "deleting"}
	results = map[journal.Result]appearance{
		journal.Succeeded: {color: green, done: "succeeded"},
		journal.Failed:    {color: red, done: "failed"},
		journal.InDoubt:   {color: red, done: "ended with steps in doubt"},
		journal.Cancelled: {color: yellow, done: "was cancelled"},
	}
)

// Event returns the lines that tell of e, or "" if it is of no interest to people.
func (s Style) Event(e events.Event) string {
	switch d := e.Data.(type) {
	case events.RunStarted:
		text := fmt.Sprintf("Run %d: %s of stack %s", e.Run, d.Command, e.Stack)
		if d.Resumes != 0 {
			text += fmt.Sprintf(", resuming run %d", d.Resumes)
		}
		if d.Detached {
			text += ", detached"
		}
		text += byWhom(d.Actor, "")
		if d.Signer != "" {
			text += ", signed with " + d.Signer
		}
		return s.paint(bold, text) + "\n"
	case events.StepStarted:
		if label, calls := ongoing[d.Verb]; calls {
			return s.step(faint, label, d.Step, "")
		}
	case events.StepFinished:
		if d.Recovered {
			return s.step(cyan, "recovered", d.Step, fmt.Sprintf("its %s had taken effect", d.Verb))
		}
		shown := appearances[plan.Action(d.Verb)]
		return s.step(shown.color, shown.done, d.Step, "")
	case events.StepFailed:
		return s.failure(d)
	case events.Outputs:
		return s.outputs(d)
	case events.OutputLine:
		return strings.Repeat(" ", labelWidth+1) + s.paint(faint, string(d.Key)+" |") + " " + programText(d.Line) + "\n"
	case events.Progress:
		return s.step(faint, "waiting", journal.Step{Key: d.Key}, d.Waiting)
	case events.PolicyViolation:
		label := "advisory"
		if d.Mandatory {
			label = "forbidden"
		}
		return s.Notice(label, string(d.Key), fmt.Sprintf("%s (policy %s/%s)", d.Message, d.Pack, d.Rule))
	case events.Diagnostic:
		return s.Notice(d.Severity, string(d.Key), d.Message)
	case events.Cancelled:
		return s.Notice("stopping", "", d.Reason)
	case events.RunFinished:
		return s.ending(e, d)
	case events.RunRefused:
		text := fmt.Sprintf("The %s of stack %s%s was refused", d.Command, e.Stack, byWhom(d.Actor, ","))
		return s.paint(red, text) + ": " + hanging("  ", d.Error) + "\n"
	case events.RunDied:
		text := fmt.Sprintf("Run %d died: %s of stack %s%s", e.Run, d.Command, e.Stack, byWhom(d.Actor, ""))
		return s.paint(red, text) + ", with " + plural(d.Pending, "call") + " pending.\n"
	}
	return ""
}

// byWhom names an actor's operator after a comma, and before closing. It is empty if there is none.
func byWhom(actor journal.Actor, closing string) string {
	if actor.Operator == "" {
		return ""
	}
	return ", by " + Operator(actor) + closing
}

// Operator returns the name that an actor has claimed, and says if it is an agent.
func Operator(actor journal.Actor) string {
	if actor.Agent {
		return actor.Operator + " (agent)"
	}
	return actor.Operator
}

var colorCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// programText cleans what a program printed as if to a terminal of its own: its
// colours are dropped, and each redrawing of a line is another line.
func programText(text string) string {
	text = colorCode.ReplaceAllString(text, "")
	text = strings.ReplaceAll(strings.Trim(text, "\r"), "\r", "\n")
	return strings.ReplaceAll(CleanLines(text), "\n", "\n"+strings.Repeat(" ", labelWidth+1))
}

func (s Style) step(c color, label string, step journal.Step, message string) string {
	text := s.paint(c, label) + strings.Repeat(" ", max(labelWidth-len(label), 0)+1) + Clean(string(step.Key))
	switch {
	case step.Hook != "":
		text += s.paint(faint, " ("+step.Hook+" hook)")
	case step.Replacing && step.Verb == journal.Delete:
		text += s.paint(faint, " (the old one)")
	case step.Replacing:
		text += s.paint(faint, " (replacement)")
	}
	if message != "" {
		text += ": " + hanging(strings.Repeat(" ", labelWidth+3), message)
	}
	return text + "\n"
}

func (s Style) failure(d events.StepFailed) string {
	switch {
	case d.InDoubt:
		return s.step(red, "in doubt", d.Step, d.Error)
	case d.Uncertain:
		return s.step(yellow, "unsettled", d.Step, d.Error+"; the next run finds out whether it took effect")
	case d.Recovered:
		return s.step(cyan, "recovered", d.Step, d.Error)
	}
	return s.step(red, "failed", d.Step, d.Error)
}

func (s Style) outputs(d events.Outputs) string {
	switch {
	case d.Failed:
		return s.step(red, "failed", d.Step, d.Message)
	case d.Status == resource.InDoubt:
		return s.step(red, "in doubt", d.Step, d.Message)
	case len(d.Diff) > 0:
		return s.step(yellow, "drifted", d.Step, plural(len(d.Diff), "field"))
	case d.Message != "":
		return s.step(cyan, "noted", d.Step, d.Message)
	case d.Status == resource.Ready:
		return s.step(green, "ready", d.Step, "")
	}
	return ""
}

func (s Style) ending(e events.Event, d events.RunFinished) string {
	var b strings.Builder
	for _, hold := range d.Skipped[:min(len(d.Skipped), maxSkipped)] {
		b.WriteString(s.step(yellow, "skipped", journal.Step{Key: hold.Key}, hold.Cause))
	}
	more := len(d.Skipped) - maxSkipped
	if more > 0 {
		b.WriteString(s.step(yellow, "skipped", journal.Step{Key: resource.Key(plural(more, "more step"))}, ""))
	}
	l := results[d.Result]
	took := time.Duration(d.Milliseconds) * time.Millisecond
	if took > time.Second {
		took = took.Round(100 * time.Millisecond)
	}
	b.WriteString(s.paint(l.color, fmt.Sprintf("Run %d %s", e.Run, cmp.Or(l.done, string(d.Result)))))
	fmt.Fprintf(&b, " (%s)", took)
	counts := CountsText(d.Counts)
	if counts != "" {
		b.WriteString(": " + counts)
	}
	return b.String() + ".\n" + s.paint(faint, fmt.Sprintf("Last hash: %s (entry %d)", e.Hash, e.Seq)) + "\n"
}

// CountsText says how a run's steps ended, as in "2 created, 1 failed, 5 unchanged".
func CountsText(c journal.Counts) string {
	var parts []string
	add := func(n int, word string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, word))
		}
	}
	for _, action := range plan.Actions() {
		add(c.Actions[string(action)], appearances[action].done)
	}
	add(c.Failed, "failed")
	add(c.InDoubt, "in doubt")
	add(c.Skipped, "skipped")
	add(c.Unchanged, "unchanged")
	return strings.Join(parts, ", ")
}
