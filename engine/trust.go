package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/internal/trust"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

// UntrustedError refuses to act on a journal that says something which no listed signer has.
type UntrustedError struct {
	Stack string
	Err   error
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("stack %s is not acted on: %v", e.Stack, e.Err)
}

func (e *UntrustedError) Unwrap() error { return e.Err }

func (s *Stack) untrusted(err error) error {
	if err == nil {
		return nil
	}
	return &UntrustedError{Stack: s.config.Name, Err: err}
}

// CheckApproval returns an [UntrustedError] unless a listed signer approved the unfinished
// run, for this stack, and nothing unsigned has gone beyond that since.
func (s *Stack) CheckApproval(ctx context.Context, signers *sign.Signers, unfinished *snapshot.Unfinished) error {
	origin := unfinished.Origin
	before, err := s.storedStateAt(ctx, origin.First-1)
	if err != nil {
		return err
	}
	if err := s.checkEntries(ctx, trust.NewChecker(signers, s.ring, before), before.Position()); err != nil {
		return err
	}
	approval := unfinished.Started.Approval
	if approval == nil || approval.Stack != s.config.Name {
		return s.untrusted(fmt.Errorf("run %d was not approved for a stack of this name", origin.Number))
	}
	// A rollback reads earlier states, which no digest covers. They are replayed instead.
	s.replaysPast = true
	return nil
}

// checkLatestSignature is like CheckApproval, from the latest run that a listed signer began.
func (s *Stack) checkLatestSignature(ctx context.Context, signers *sign.Signers) error {
	history, err := snapshot.OpenHistory(ctx, s.config.Log, s.config.Checkpoints)
	if err != nil {
		return err
	}
	for run, err := range history.Runs(ctx, 0) {
		if err != nil {
			return err
		}
		if run.Signer == "" {
			continue
		}
		last, errLast := s.entry(ctx, run.Last.Seq)
		first, errFirst := s.entry(ctx, run.First)
		if err := errors.Join(errLast, errFirst); err != nil {
			return err
		}
		if _, err := first.SignedBy(signers); err != nil {
			continue
		}
		if _, ended := last.Payload.(journal.RunFinished); ended {
			return s.checkFromEnd(ctx, signers, last)
		}
		before, err := s.storedStateAt(ctx, first.Seq-1)
		if err != nil {
			return err
		}
		return s.checkEntries(ctx, trust.NewChecker(signers, s.ring, before), before.Position())
	}
	return s.untrusted(errors.New("no listed signer has signed any of its runs"))
}

func (s *Stack) checkFromEnd(ctx context.Context, signers *sign.Signers, end journal.Entry) error {
	after, err := s.storedStateAt(ctx, end.Seq)
	if err != nil {
		return err
	}
	checker, err := trust.NewCheckerAfter(signers, s.ring, after, end)
	if err != nil {
		return s.untrusted(err)
	}
	return s.checkEntries(ctx, checker, end.Position())
}

// storedStateAt returns an earlier state by way of checkpoints, which anyone may have written.
// It also opens the stack's key ring, which a checker needs.
func (s *Stack) storedStateAt(ctx context.Context, seq uint64) (*snapshot.State, error) {
	if err := s.unlock(); err != nil {
		return nil, err
	}
	history, err := snapshot.OpenHistory(ctx, s.config.Log, s.config.Checkpoints)
	if err != nil {
		return nil, err
	}
	return history.StateAt(ctx, snapshot.Point{Seq: seq, Start: seq == 0})
}

// checkEntries gives a checker the entries after the given one, up to the stack's state.
func (s *Stack) checkEntries(ctx context.Context, checker *trust.Checker, after journal.Position) error {
	for e, err := range journal.Entries(ctx, s.config.Log, after) {
		if err != nil {
			return err
		}
		if e.Seq > s.state.Position().Seq {
			break
		}
		if err := checker.Add(e); err != nil {
			return s.untrusted(err)
		}
	}
	return s.untrusted(checker.End(s.state))
}

func (s *Stack) entry(ctx context.Context, seq uint64) (journal.Entry, error) {
	for e, err := range journal.Entries(ctx, s.config.Log, journal.Position{Seq: seq - 1}) {
		return e, err
	}
	return journal.Entry{}, &journal.DamageError{Seq: seq, Problem: "it is missing"}
}
