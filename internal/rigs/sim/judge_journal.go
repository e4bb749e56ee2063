package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// stored checks an entry that has become durable, and the state that it leads to.
func (j *judge) stored(p *process, f journal.Frame) {
	if bytes.Contains(f.Data, []byte(secretText)) {
		j.failf(secretInClear, "in entry %d", f.Seq)
	}
	e, err := journal.Decode(f)
	if err != nil {
		j.failf(lostJournal, "%v", err)
		return
	}
	p.entries = append(p.entries, e)
	p.follow(e)
	durable := p.stack.durable
	if err = durable.Apply(e); err == nil {
		err = durable.Check()
	}
	if err != nil {
		j.failf(brokenInvariant, "%v", err)
	}
}

// follow notes what an entry announces: a call, its end, a rollback, or success.
func (p *process) follow(e journal.Entry) {
	stampOf := func(oid any) string { return fmt.Sprint(e.Journal, "/", oid) }
	end := func(seq uint64) {
		op, _ := p.stack.durable.Op(seq)
		delete(p.begun, stampOf(op.Object.OID))
	}
	switch payload := e.Payload.(type) {
	case journal.RunStarted:
		p.undoing = payload.Command == journal.RollbackRun && p.wish.verb == Apply
	case journal.RunFinished:
		p.ended = payload.Result == journal.Succeeded
	case journal.Begin:
		if payload.Object.OID == 0 {
			p.begun[stampOf(e.Seq)] = payload.Step
		} else {
			p.begun[stampOf(payload.Object.OID)] = payload.Step
		}
	case journal.Success:
		end(payload.Op)
		if payload.Step.Verb == journal.Record {
			p.toldOfRules(string(payload.Step.Key))
		}
	case journal.Failure:
		end(payload.Op)
	}
}

// toldOfRules notes that an apply has reported a resource's new rules as recorded.
// The person can count on them from then on, even if the apply goes on to fail.
func (p *process) toldOfRules(id string) {
	if p.wish.verb != Apply || p.undoing {
		return
	}
	r, _ := p.wish.input.find(id)
	c := p.stack.ledger.keepers(p.wish)[id]
	if c != nil && c.sure && len(c.ids) == 1 && len(r.Formerly) == 0 {
		c.protected = r.Protect
		c.retained = r.Retain
	}
}

// fenced checks the log's answer to a writer whose journal another has taken over.
func (j *judge) fenced(answer error) {
	if !errors.Is(answer, journal.ErrFenced) {
		j.failf(notFenced, "its append was answered with: %v", answer)
	}
}

// opened checks a checkpoint plus its tail against the fold of every entry.
// Encoding a state costs as much as a run, so only some are compared in full.
func (j *judge) opened(s *stack, state *snapshot.State, inFull bool) {
	same := state.Position() == s.durable.Position()
	if same && inFull {
		opened, errOpened := state.MarshalBinary()
		replayed, errReplayed := s.durable.MarshalBinary()
		same = errOpened == nil && errReplayed == nil && bytes.Equal(opened, replayed)
	}
	if !same {
		j.failf(wrongCheckpoint, "opened at entry %d of %d", state.Position().Seq, s.durable.Position().Seq)
	}
}

// returned checks all that a process has said.
func (j *judge) returned(p *process) {
	if _, broken := errors.AsType[*snapshot.InvariantError](p.err); broken {
		j.failf(brokenInvariant, "%v", p.err)
	}
	if p.err != nil && strings.Contains(p.err.Error(), secretText) {
		j.failf(secretInClear, "%v", p.err)
	}
	if p.life == usurped && p.err == nil {
		j.failf(notFenced, "it reports success")
	}
	j.checkEvents(p)
}

// checkEvents checks that a process told of its durable entries in order, and of no others.
func (j *judge) checkEvents(p *process) {
	told := 0
	for _, e := range p.events {
		if e.Seq == 0 {
			text, _ := json.Marshal(e.Data)
			if bytes.Contains(text, []byte(secretText)) {
				j.failf(secretInClear, "%s", text)
			}
			continue
		}
		if told >= len(p.entries) || !tellsOf(e, p.entries[told]) {
			j.failf(wrongEvents, "event %d is no durable entry", e.Seq)
			return
		}
		told++
	}
	if p.err == nil && told != len(p.entries) {
		j.failf(wrongEvents, "%d events for %d entries", told, len(p.entries))
	}
}

func tellsOf(e events.Event, entry journal.Entry) bool {
	return e.Hash == entry.Hash && reflect.TypeOf(e.Data) == reflect.TypeOf(events.FromEntry("", entry).Data)
}
