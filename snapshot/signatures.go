package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
)

// Signatures says what [VerifySignatures] found.
type Signatures struct {
	// FromRun is the first signed run that the journal holds. Its signature covers the
	// entries before it, and says nothing of who wrote them.
	FromRun int `json:"fromRun"`
	// Signers lists their names, in the order of their first runs.
	Signers []string `json:"signers"`
	// Through is the last signed entry. Any after it are those of a run that has not ended.
	Through uint64 `json:"throughSeq"`
}

// SignatureError names the first run that no listed signer vouches for.
type SignatureError struct {
	Run int
	Seq uint64
	// Ends says that the fault is in the run's end, and not in its start.
	Ends bool
	Err  error
}

func (e *SignatureError) Error() string {
	if e.Ends {
		return fmt.Sprintf("the end of run %d (entry %d) is %v", e.Run, e.Seq, e.Err)
	}
	return fmt.Sprintf("run %d (entry %d) is %v", e.Run, e.Seq, e.Err)
}

func (e *SignatureError) Unwrap() error { return e.Err }

// VerifySignatures replays the whole log, and uses no checkpoint. From the first signed entry
// on, the start and the end of each run must be signed by one of signers, over the state that
// the replay gives.
func VerifySignatures(ctx context.Context, log journal.Log, signers *sign.Signers) (Signatures, error) {
	var found Signatures
	r, err := newReader(ctx, log, nil)
	if err != nil {
		return found, err
	}
	s, err := r.base(ctx)
	if err != nil {
		return found, err
	}
	required := s.LastRun().Signer != ""
	var firstUnsigned error
	for e, err := range journal.Entries(ctx, log, s.Position()) {
		if err != nil {
			return found, err
		}
		_, starts := e.Payload.(journal.RunStarted)
		_, ends := e.Payload.(journal.RunFinished)
		if starts || ends {
			name, err := vouch(s, e, signers)
			switch {
			case err == nil:
				found.add(e, name)
				required = true
			case required || !errors.Is(err, journal.ErrUnsigned):
				return found, &SignatureError{Run: e.Run, Seq: e.Seq, Ends: ends, Err: err}
			case firstUnsigned == nil:
				firstUnsigned = &SignatureError{Run: e.Run, Seq: e.Seq, Err: fmt.Errorf("%w, and so is every run after it", err)}
			}
		}
		if err := s.Apply(e); err != nil {
			return found, err
		}
	}
	if !required {
		return found, firstUnsigned
	}
	return found, nil
}

// vouch returns the listed signer of an entry that is about to be folded into s.
func vouch(s *State, e journal.Entry, signers *sign.Signers) (string, error) {
	name, err := e.SignedBy(signers)
	if err != nil {
		return "", err
	}
	return name, s.CheckSigned(e)
}

func (s *Signatures) add(e journal.Entry, name string) {
	if s.FromRun == 0 {
		s.FromRun = e.Run
	}
	if !slices.Contains(s.Signers, name) {
		s.Signers = append(s.Signers, name)
	}
	s.Through = e.Seq
}
