package snapshot

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Record is an entry as people read it. It holds no secret.
type Record struct {
	Seq  uint64       `json:"seq"`
	Hash journal.Hash `json:"hash"`
	Time time.Time    `json:"time"`
	Run  int          `json:"run"`
	// Operator, Authenticated and Signer are those of its run.
	Operator      string                 `json:"operator,omitempty"`
	Authenticated string                 `json:"authenticated,omitempty"`
	Signer        string                 `json:"signer,omitempty"`
	Kind          string                 `json:"kind"`
	Key           resource.Key           `json:"key,omitempty"`
	Verb          journal.Verb           `json:"verb,omitempty"`
	Summary       string                 `json:"summary"`
	Diff          []resource.FieldChange `json:"diff,omitempty"`
}

func recordOf(e journal.Entry) Record {
	r := Record{Seq: e.Seq, Hash: e.Hash, Time: e.Time, Run: e.Run, Kind: e.Payload.Kind(), Summary: summaryOf(e.Payload)}
	switch p := e.Payload.(type) {
	case journal.Begin:
		r.Key = p.Step.Key
		r.Verb = p.Step.Verb
		r.Diff = p.Diff
	case journal.Success:
		r.Key = p.Step.Key
		r.Verb = p.Step.Verb
	case journal.Failure:
		r.Key = p.Step.Key
		r.Verb = p.Step.Verb
	case journal.Outputs:
		r.Key = p.Step.Key
		r.Diff = p.Diff
	case journal.Note:
		r.Key = p.Key
	}
	return r
}

func summaryOf(payload journal.Payload) string {
	switch p := payload.(type) {
	case journal.RunStarted:
		return clause(string(p.Command)+" started", p.Actor.Message)
	case journal.RunFinished:
		return clause(fmt.Sprint(p.Command, " ", p.Result), p.Error)
	case journal.Begin:
		if p.Step.Verb == journal.Record {
			return clause("record begun", changedPaths(p.Diff))
		}
		return callOf(p.Step) + " begun"
	case journal.Success:
		if p.Recovered {
			return callOf(p.Step) + " found done"
		}
		return callOf(p.Step) + " done"
	case journal.Failure:
		return clause(callOf(p.Step)+" "+failureOf(p), p.Error)
	case journal.Outputs:
		if p.Status == "" {
			return cmp.Or(p.Message, "it is gone")
		}
		return clause(string(p.Status), p.Message)
	case journal.Note:
		v := p.Violation
		if v != nil {
			return clause(fmt.Sprintf("policy %s/%s", v.Pack, v.Rule), p.Message)
		}
		return clause(string(p.Topic), p.Message)
	case journal.Keys:
		return fmt.Sprintf("data key %d, for %d recipient(s)", p.Generation, len(p.Recipients))
	case journal.Setting:
		if p.Value.IsZero() {
			return p.Name + " removed"
		}
		return p.Name + " set"
	case journal.Base:
		return fmt.Sprintf("base snapshot of entry %d", p.Through.Seq)
	}
	return payload.Kind()
}

func changedPaths(diff []resource.FieldChange) string {
	paths := make([]string, len(diff))
	for i, change := range diff {
		paths[i] = change.Path + " changed"
	}
	return strings.Join(paths, ", ")
}

func callOf(step journal.Step) string {
	switch {
	case step.Hook != "":
		return fmt.Sprintf("%s (%s hook)", step.Verb, step.Hook)
	case step.Replacing:
		return fmt.Sprintf("%s (replacing)", step.Verb)
	}
	return string(step.Verb)
}

func failureOf(p journal.Failure) string {
	switch {
	case p.InDoubt:
		return "in doubt"
	case p.Uncertain:
		return "uncertain"
	case p.Recovered:
		return "found not done"
	}
	return "failed"
}

func clause(head, detail string) string {
	if detail == "" {
		return head
	}
	return head + ": " + detail
}
