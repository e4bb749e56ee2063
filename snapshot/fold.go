package snapshot

import (
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// InvariantError reports an entry that makes no sense after those before it.
type InvariantError struct {
	Seq  uint64
	Kind string
	Err  error
}

func (e *InvariantError) Error() string {
	return fmt.Sprintf("entry %d (%s) does not fit the entries before it: %v", e.Seq, e.Kind, e.Err)
}

func (e *InvariantError) Unwrap() error { return e.Err }

// Apply folds e into s, at a cost that depends on e alone. After an error s may
// be half changed, and must be thrown away.
func (s *State) Apply(e journal.Entry) error {
	if err := s.apply(e); err != nil {
		return &InvariantError{Seq: e.Seq, Kind: e.Payload.Kind(), Err: err}
	}
	return nil
}

func (s *State) apply(e journal.Entry) error {
	at := s.head.Position
	switch {
	case e.Seq != at.Seq+1 || e.Prev != at.Hash:
		return fmt.Errorf("it does not follow entry %d", at.Seq)
	case at.Seq > 0 && e.Journal != s.head.Journal:
		return fmt.Errorf("it belongs to journal %s, not %s", e.Journal, s.head.Journal)
	}
	// Every body that the entry names is held while it is folded, so that one
	// can pass from an old record to a new one.
	named := journal.Digests(e.Payload)
	if err := s.admit(e.Bodies, named); err != nil {
		return err
	}
	if err := s.foldRun(e); err != nil {
		return err
	}
	if err := s.foldPayload(e); err != nil {
		return err
	}
	for _, effect := range journal.Effects(e.Payload) {
		if err := s.effect(effect, e.Seq); err != nil {
			return err
		}
	}
	if !isIdle(e) {
		s.source = nil
		s.tablesSum = nil
	}
	s.release(named...)
	format := e.Format()
	if format > journal.Format {
		s.head.Format = max(s.head.Format, format)
	}
	s.head.Journal = e.Journal
	s.head.Position = e.Position()
	return nil
}

// isIdle reports whether a run that changes nothing could have written e.
func isIdle(e journal.Entry) bool {
	switch e.Payload.(type) {
	case journal.RunStarted, journal.RunFinished, journal.Note:
		return len(e.Bodies) == 0
	}
	return false
}

func (s *State) foldRun(e journal.Entry) error {
	run := &s.head.Run
	_, starts := e.Payload.(journal.RunStarted)
	switch {
	case starts && e.Run != run.Number+1:
		return fmt.Errorf("run %d starts after run %d", e.Run, run.Number)
	case starts:
		s.head.Previous = run.Closed()
	case e.Run != run.Number || run.Result != journal.Running:
		return fmt.Errorf("run %d is not open", e.Run)
	}
	run.fold(e)
	if p, ok := e.Payload.(journal.RunFinished); ok {
		s.head.finish(p)
	}
	return nil
}

// finish folds what the end of the open run means for its rollout.
func (h *header) finish(end journal.RunFinished) {
	if end.Result == journal.Succeeded && h.Run.Rollout != 0 {
		h.Rollout.Replace = nil
		h.Rollout.ReplaceSince = 0
	}
	if end.Converged {
		h.Converged = true
		h.LastGood = h.Run.Number
	}
}

// fold sums up e, which starts a run or belongs to r.
func (r *Run) fold(e journal.Entry) {
	switch p := e.Payload.(type) {
	case journal.RunStarted:
		*r = Run{Number: e.Run, Command: p.Command, Actor: p.Actor, Versions: p.Versions, Result: journal.Running, Started: e.Time.UTC(), First: e.Seq}
		r.Signer = e.Signer()
		r.Detached = p.IsDetached()
		r.Resumes = p.Resumes
		if p.Input != nil {
			r.Rollout = p.Input.Rollout.Number
			r.Restores = p.Input.Rollout.Restores
			r.Releases = ReleasesOf(p.Input.Rollout)
			r.Config = p.Input.Rollout.Config
			r.Sources = p.Input.Rollout.Only
		}
	case journal.Success: // a run that never finishes is counted by its calls
		if !p.Recovered {
			r.Counts.Succeeded++
		}
	case journal.Failure:
		if !p.Recovered {
			r.Counts.Failed++
		}
	case journal.RunFinished:
		r.Result = p.Result
		r.Error = p.Error
		r.Counts = p.Counts
	}
	r.Ended = e.Time.UTC()
	r.Last = e.Position()
}

// Closed returns r as it stands once nothing more can be added to it.
func (r Run) Closed() Run {
	switch {
	case r.Result != journal.Running:
	case r.Detached:
		r.Result = journal.Detached
	default:
		r.Result = journal.Interrupted
	}
	return r
}

// IsCutOff reports whether r has no end, and no process that would give it one.
func (r Run) IsCutOff() bool { return r.Result == journal.Interrupted || r.Result == journal.Detached }

func (s *State) foldPayload(e journal.Entry) error {
	switch p := e.Payload.(type) {
	case journal.RunStarted:
		if p.Keys != nil {
			s.head.Keys = *p.Keys
		}
		if p.Input != nil {
			s.foldInput(*p.Input)
		}
	case journal.Begin:
		return s.begin(e, p)
	case journal.Success:
		return s.end(p.Op, p.Step)
	case journal.Failure:
		op, ok := s.pending[p.Op]
		if !ok || !p.Uncertain {
			return s.end(p.Op, p.Step)
		}
		// The outcome is still not known, so the call stays pending.
		op.Error = p.Error
		op.InDoubt = p.InDoubt
		s.pending[p.Op] = op
	case journal.Base:
		if p.Through.Seq >= e.Seq {
			return fmt.Errorf("a base cannot stand for entry %d", p.Through.Seq)
		}
		s.head.Compacted = max(s.head.Compacted, p.Through.Seq)
	case journal.Keys:
		s.head.Keys = p
	case journal.Setting:
		s.retain(p.Value)
		s.release(s.settings[p.Name])
		s.settings[p.Name] = p.Value
		if p.Value.IsZero() {
			delete(s.settings, p.Name)
		}
	}
	return nil
}

func (s *State) foldInput(in journal.Input) {
	if len(in.Set)+len(in.Remove) > 0 || in.Rollout.Number != s.head.Rollout.Number {
		s.tablesSum = nil
	}
	if in.Rollout.Number != s.head.Rollout.Number {
		s.head.Converged = false
		clear(s.marks)
	}
	s.head.Rollout = in.Rollout
	for _, key := range in.Remove {
		s.release(s.input[key].Inputs, s.input[key].Config)
		delete(s.input, key)
	}
	for _, d := range in.Set {
		s.retain(d.Inputs, d.Config)
		s.release(s.input[d.Key].Inputs, s.input[d.Key].Config)
		s.input[d.Key] = d
	}
}

// begin opens a call. A create's object gets the number of the entry as its OID.
func (s *State) begin(e journal.Entry, p journal.Begin) error {
	o := p.Object
	if o.OID == 0 {
		o.OID = resource.OID(e.Seq)
	} else if _, ok := s.objects[o.OID]; !ok {
		return fmt.Errorf("%s: object %d does not exist", o.Key, o.OID)
	}
	if s.busy[o.OID] {
		return fmt.Errorf("%s already has a call pending", o.Key)
	}
	s.retain(o.Bodies()...)
	s.busy[o.OID] = true
	s.pending[e.Seq] = Op{Seq: e.Seq, Run: e.Run, Time: e.Time.UTC(), Step: p.Step, Object: o}
	return nil
}

// end closes the call that began at the entry seq.
func (s *State) end(seq uint64, step journal.Step) error {
	op, ok := s.pending[seq]
	if !ok || op.Step.Key != step.Key {
		return fmt.Errorf("%s has no call pending from entry %d", step.Key, seq)
	}
	s.release(op.Object.Bodies()...)
	delete(s.busy, op.Object.OID)
	delete(s.pending, seq)
	return nil
}

func (s *State) effect(e journal.Effect, seq uint64) error {
	needsObject := e.Kind == journal.PutEffect || e.Kind == journal.WatchEffect
	hasBegunObject := e.Object != nil && e.Object.OID != 0 && uint64(e.Object.OID) < seq
	if needsObject && !hasBegunObject {
		return errors.New("an effect names an object that no Begin made")
	}
	switch e.Kind {
	case journal.PutEffect:
		return s.put(*e.Object, seq)
	case journal.DropEffect:
		return s.drop(e.OID)
	case journal.BindEffect:
		o, ok := s.objects[e.OID]
		if !ok || o.Key != e.Key {
			return fmt.Errorf("%s cannot stand for object %d", e.Key, e.OID)
		}
		s.current[e.Key] = e.OID
	case journal.WatchEffect:
		s.retain(e.Object.Bodies()...)
		s.release(s.watched[e.Object.OID].Object.Bodies()...)
		s.watched[e.Object.OID] = Watched{Object: *e.Object, Until: e.Until.UTC()}
	case journal.UnwatchEffect:
		s.release(s.watched[e.OID].Object.Bodies()...)
		delete(s.watched, e.OID)
	case journal.MarkEffect:
		s.marks[e.Mark] = true
	default:
		return fmt.Errorf("unknown effect %q", e.Kind)
	}
	return nil
}

func (s *State) put(o resource.Object, seq uint64) error {
	other, held := s.Holder(o.Runtime, o.Identity)
	if held && other.OID != o.OID {
		return fmt.Errorf("%s and %s would both be %s", o.Key, other.Key, o.Identity)
	}
	s.retain(o.Bodies()...)
	old, ok := s.objects[o.OID]
	if ok {
		s.unindex(old, old.Key != o.Key)
	}
	if !ok || old.Inputs != o.Inputs {
		s.changed[o.OID] = seq
	}
	s.objects[o.OID] = &o
	if o.Identity != "" {
		s.identities[identity{o.Runtime, o.Identity}] = o.OID
	}
	return nil
}

func (s *State) drop(oid resource.OID) error {
	old, ok := s.objects[oid]
	if !ok || s.busy[oid] {
		return fmt.Errorf("object %d does not exist, or has a call pending", oid)
	}
	s.unindex(old, true)
	delete(s.objects, oid)
	delete(s.changed, oid)
	return nil
}

// unindex takes o out of the indexes, and releases its bodies. With unbind, its key no
// longer stands for it.
func (s *State) unindex(o *resource.Object, unbind bool) {
	s.release(o.Bodies()...)
	delete(s.identities, identity{o.Runtime, o.Identity})
	if unbind && s.current[o.Key] == o.OID {
		delete(s.current, o.Key)
	}
}
