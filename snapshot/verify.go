package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"go.etcd.io/bbolt"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Report says what [Verify] found whole.
type Report struct {
	Journal string `json:"journal"`
	// First is the first entry that was replayed, which is 1 unless the history
	// was compacted.
	First  uint64           `json:"firstSeq"`
	Head   journal.Position `json:"head"`
	Runs   int              `json:"runs"`
	Bodies int              `json:"bodies"`
	// Checkpoints counts the stored states that were found equal to the replay.
	Checkpoints int `json:"checkpoints"`
	// Kept is the entry that has the hash which was asked for.
	Kept uint64 `json:"keptSeq,omitempty"`
	// Warnings are about what can be rebuilt.
	Warnings []string `json:"warnings,omitempty"`
}

// Verify replays the whole log, writing nothing. It checks the hash chain, the
// invariants, the digest of every body, and that checkpoints, which may be nil,
// equal the replay. If kept is not zero, some entry must have that hash: nothing
// up to that entry has then been changed since the hash was taken.
func Verify(ctx context.Context, log journal.Log, checkpoints Checkpoints, kept journal.Hash) (Report, error) {
	saved, err := latest(ctx, checkpoints)
	if err != nil {
		return Report{}, err
	}
	r, err := newReader(ctx, log, checkpoints)
	if err != nil {
		return Report{}, err
	}
	v := verifier{reader: r, file: r.index, saved: saved, kept: kept}
	r.index = nil // so that the replay neither reads the index nor adds to it
	err = v.run(ctx)
	return v.Report, err
}

type verifier struct {
	Report
	*reader
	// file and saved are the index and the latest checkpoint to compare with, or nil.
	file  *File
	saved *State
	kept  journal.Hash
	// milestones holds the entries at which file has a whole state.
	milestones map[uint64]bool
	// runs and bases are those that the replay has passed.
	runs  []Run
	bases []journal.Base
}

func (v *verifier) run(ctx context.Context) error {
	s, err := v.base(ctx)
	if err != nil {
		return err
	}
	start := s.Clone()
	for d, b := range s.bodies {
		if err := v.checkBody(s.Position().Seq, journal.Blob{Digest: d, Data: b.data}); err != nil {
			return err
		}
	}
	v.First = s.Position().Seq + 1
	if s.Position().Hash == v.kept {
		v.Kept = s.Position().Seq
	}
	if err := v.replay(ctx, s, math.MaxUint64, func(e journal.Entry) error { return v.checkEntry(e, s) }); err != nil {
		return err
	}
	v.Journal = s.Journal()
	v.Head = s.Position()
	if err := s.Check(); err != nil {
		return err
	}
	if v.kept != (journal.Hash{}) && v.Kept == 0 {
		return v.notKept()
	}
	if _, err := v.confirm(ctx, v.saved); err != nil {
		return err
	}
	return errors.Join(v.checkRuns(append(v.runs, s.head.Run)), v.checkBases(ctx, start))
}

func (v *verifier) notKept() error {
	cause := "the journal was cut short or rewritten since, or the hash is another stack's"
	if v.First > 1 {
		cause += "; if it is from before the compaction, check it against the archive"
	}
	return fmt.Errorf("none of entries %d to %d has the hash %s: %s", v.First, v.Head.Seq, v.kept, cause)
}

func (v *verifier) checkEntry(e journal.Entry, s *State) error {
	if v.milestones == nil {
		v.listMilestones(e.Journal)
	}
	if e.Hash == v.kept {
		v.Kept = e.Seq
	}
	switch p := e.Payload.(type) {
	case journal.RunStarted:
		v.Runs++
		if v.Runs > 1 {
			v.runs = append(v.runs, s.head.Previous)
		}
	case journal.Base:
		if p.Through.Seq >= v.First {
			v.bases = append(v.bases, p)
		}
	}
	for _, b := range e.Bodies {
		if err := v.checkBody(e.Seq, b); err != nil {
			return err
		}
	}
	if v.saved != nil && v.saved.Position() == e.Position() {
		if err := v.compare(v.saved, s); err != nil {
			return err
		}
	}
	if !v.milestones[e.Seq] {
		return nil
	}
	m := v.file.milestone(e.Journal, e.Seq)
	if m != nil {
		return v.compare(m, s)
	}
	v.Warnings = append(v.Warnings, fmt.Sprintf("the milestone of entry %d is damaged, and is not used; remove %s to rebuild it", e.Seq, v.file))
	return nil
}

func (v *verifier) checkBody(seq uint64, b journal.Blob) error {
	body, err := resource.Decode(b.Data, nil)
	if err != nil {
		return &journal.DamageError{Seq: seq, Problem: err.Error()}
	}
	sum, err := resource.Sum(body, nil)
	if err != nil || sum != b.Digest {
		return &journal.DamageError{Seq: seq, Problem: fmt.Sprintf("body %s does not match its digest", b.Digest)}
	}
	v.Bodies++
	return nil
}

func (v *verifier) listMilestones(id string) {
	v.milestones = map[uint64]bool{}
	if v.file == nil {
		return
	}
	err := v.file.view(func(tx *bbolt.Tx) error {
		at, _ := milestoneAt(tx, id, v.last)
		for at > 0 && !v.milestones[at] {
			v.milestones[at] = true
			at, _ = milestoneAt(tx, id, at-1)
		}
		_, _, err := storedRows(tx)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		v.Warnings = append(v.Warnings, fmt.Sprintf("the checkpoint in %s cannot be read (%v); the next run rebuilds it", v.file, err))
	}
}

func (v *verifier) compare(stored, replayed *State) error {
	a, errA := stored.MarshalBinary()
	b, errB := replayed.MarshalBinary()
	if err := errors.Join(errA, errB, replayed.Check()); err != nil {
		return err
	}
	if !bytes.Equal(a, b) {
		return fmt.Errorf("the checkpoint of entry %d differs from the replay; remove %s, and the next run rebuilds it", replayed.Position().Seq, v.where())
	}
	v.Checkpoints++
	return nil
}

// checkRuns compares the run index with the runs that were replayed.
func (v *verifier) checkRuns(runs []Run) error {
	for _, indexed := range v.file.runs(v.Journal, runs[0].Number, runs[len(runs)-1].Number) {
		replayed := runs[indexed.Number-runs[0].Number]
		a, errA := sortedForm(indexed)
		b, errB := sortedForm(replayed)
		if err := errors.Join(errA, errB); err != nil {
			return err
		}
		// A run that was open at the replay's end may have been indexed since.
		if !bytes.Equal(a, b) && replayed.Result != journal.Running {
			return fmt.Errorf("the index's record of run %d differs from the replay; remove %s, and the next run rebuilds it", indexed.Number, v.file)
		}
	}
	return nil
}

// sortedForm encodes a run so that equal runs give equal bytes.
func sortedForm(run Run) ([]byte, error) {
	w := newRowWriter()
	data := w.encode(w.generic(&run))
	return data, w.err
}

// checkBases compares each base whose past is still held with the replay of it.
func (v *verifier) checkBases(ctx context.Context, start *State) error {
	for _, base := range v.bases {
		s := start.Clone()
		if err := v.replay(ctx, s, base.Through.Seq, nil); err != nil {
			return err
		}
		data, err := s.MarshalBinary()
		if err != nil {
			return err
		}
		stored, err := decodeState(base.State)
		if err == nil {
			base.State, err = stored.MarshalBinary()
		}
		if err != nil || s.Position() != base.Through || !bytes.Equal(data, base.State) {
			return &journal.DamageError{Seq: base.Through.Seq, Problem: "its base snapshot differs from the replay"}
		}
	}
	return nil
}
