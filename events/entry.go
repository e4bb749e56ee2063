package events

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/journal"
)

// FromEntry returns the event for a journal entry of the given stack.
func FromEntry(stack string, e journal.Entry) Event {
	return Event{
		Stack: stack, Journal: e.Journal, Run: e.Run, Seq: e.Seq,
		Hash: e.Hash, Prev: e.Prev, Time: e.Time.UTC(), Data: dataOf(e),
	}
}

func dataOf(e journal.Entry) Data {
	switch p := e.Payload.(type) {
	case journal.RunStarted:
		return RunStarted{
			Command: p.Command, Actor: p.Actor, Settings: p.Settings, Versions: p.Versions, Planned: p.Planned,
			Signer: e.Signer(), Detached: p.IsDetached(), Resumes: p.Resumes,
		}
	case journal.Begin:
		return StepStarted{Step: p.Step, Diff: p.Diff, Forces: p.Forces}
	case journal.Success:
		d := StepFinished{Step: p.Step, Op: p.Op, Recovered: p.Recovered}
		for _, effect := range p.Effects {
			if effect.Kind == journal.PutEffect {
				d.ID = effect.Object.ID
				d.Status = effect.Object.Status
			}
		}
		return d
	case journal.Failure:
		return StepFailed{Step: p.Step, Op: p.Op, Error: p.Error, Uncertain: p.Uncertain, InDoubt: p.InDoubt, Recovered: p.Recovered}
	case journal.Outputs:
		return Outputs{Step: p.Step, Status: p.Status, Message: p.Message, Failed: p.Failed, Diff: p.Diff}
	case journal.Note:
		return noteData(p)
	case journal.RunFinished:
		return RunFinished{
			Command: p.Command, Result: p.Result, Error: p.Error, Milliseconds: p.Milliseconds,
			Counts: p.Counts, Actor: p.Actor, Signer: e.Signer(), Failures: p.Failures, Skipped: p.Skipped, Doubts: p.Doubts,
		}
	case journal.Keys:
		return info("secrets are sealed with data key %d, for %d recipient(s)", p.Generation, len(p.Recipients))
	case journal.Setting:
		if name, ok := strings.CutPrefix(p.Name, "values/"); ok {
			what := "the values of " + name
			if source, ok := strings.CutSuffix(name, "/values.yaml"); ok {
				what = "the chart defaults of " + source
			}
			if p.Value.IsZero() {
				return info("%s were dropped", what)
			}
			return info("%s were recorded", what)
		}
		if p.Value.IsZero() {
			return info("%s was removed from the stack", p.Name)
		}
		return info("%s was set on the stack", p.Name)
	case journal.Base:
		return info("the history through entry %d was compacted", p.Through.Seq)
	}
	return info("an entry of kind %s was written", e.Payload.Kind())
}

func noteData(n journal.Note) Data {
	switch {
	case n.Violation != nil:
		return PolicyViolation{Violation: *n.Violation, Key: n.Key, Message: n.Message}
	case n.Topic == journal.Cancellation:
		return Cancelled{Reason: n.Message}
	case n.Topic == journal.Handover:
		return info("%s", n.Message)
	case n.Topic == journal.Refusal:
		return StepFailed{Step: journal.Step{Key: n.Key}, Error: n.Message}
	}
	return Diagnostic{Severity: "warning", Key: n.Key, Message: n.Message}
}

func info(format string, args ...any) Diagnostic {
	return Diagnostic{Severity: "info", Message: fmt.Sprintf(format, args...)}
}
