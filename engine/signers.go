package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

// signersSetting names the setting that lists who may run a stack.
const signersSetting = "signers"

// ErrSignatureRequired refuses a run that has no key, or a stranger's, on a stack that
// requires a signature.
var ErrSignatureRequired = errors.New("requires a signature")

// RequiredSigners returns who may sign a stack's runs, or nil if it requires no signature.
func RequiredSigners(state *snapshot.State) (*sign.Signers, error) {
	body, err := state.Body(state.Settings()[signersSetting], nil)
	if body == nil {
		return nil, err
	}
	list, _ := body["list"].(string)
	return sign.ParseSigners("the stack's list of signers", []byte(list))
}

// RequireSignature keeps a list of signers in the journal. Every later run must be signed by
// one of them, and so must this one, so that nobody locks themselves out.
func (s *Stack) RequireSignature(ctx context.Context, signers *sign.Signers, actor journal.Actor) (Result, error) {
	if err := s.checkSignKeyIn(signers); err != nil {
		return Result{}, err
	}
	return s.set(ctx, signersSetting, resource.Body{"list": signers.String()}, actor)
}

// AllowUnsigned records that the stack no longer requires a signature.
func (s *Stack) AllowUnsigned(ctx context.Context, actor journal.Actor) (Result, error) {
	if s.state.Settings()[signersSetting].IsZero() {
		return Result{}, fmt.Errorf("stack %s requires no signature", s.config.Name)
	}
	return s.set(ctx, signersSetting, nil, actor)
}

// checkSignKey refuses to plan a run that the stack would not accept. A preview needs no key.
func (s *Stack) checkSignKey() error {
	if !s.config.Exclusive {
		return nil
	}
	signers, err := RequiredSigners(s.state)
	if signers == nil {
		return err
	}
	return s.checkSignKeyIn(signers)
}

func (s *Stack) checkSignKeyIn(signers *sign.Signers) error {
	if s.config.SignKey == nil {
		return fmt.Errorf("stack %s %w", s.config.Name, ErrSignatureRequired)
	}
	if _, err := signers.Find(s.config.SignKey.Public(), time.Now()); err != nil {
		return fmt.Errorf("this run would be signed with %w, and stack %s %w", err, s.config.Name, ErrSignatureRequired)
	}
	return nil
}
