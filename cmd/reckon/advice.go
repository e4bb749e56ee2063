package main

import (
	"fmt"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/refusal"
)

// The errors of the Go API name no flag and no command. This file has those words,
// except for the refusals of the engine and the store that internal/refusal words: the
// journal records some of those as a step's failure, so the engine needs their words too.

// advice returns what the command line adds to the text of err, or "". It looks at
// err alone; [explain] looks at what err wraps.
//
//nolint:errorlint // explain unwraps, and must know which error the words follow
func advice(err error) string {
	switch err := err.(type) {
	case *workspace.DataLossError:
		return "; pass --allow-delete to go ahead"
	case *engine.MismatchError:
		return ", or pass --force to take it all the same"
	case *workspace.UnclaimedError:
		return "; add each to the input, or delete it, or else apply without --retire-helm"
	case *workspace.LastGoodRunError:
		return fmt.Sprintf("; use --before %d at most", err.Run+1)
	case *workspace.NotRecipientError:
		return "; 'reckon keys list' shows who is"
	case *workspace.ProviderVersionError:
		return fmt.Sprintf("; add --provider %s/VERSION", err.Provider)
	case *workspace.UnsentEventsError:
		return fmt.Sprintf("; the next run, or 'reckon relay -s %s', sends the rest", err.Stack)
	case *workspace.EphemeralStateError:
		return "; keep that folder, or set --state to kube://NAMESPACE, s3://BUCKET/PREFIX or a nats:// URL"
	case *store.LargeHistoryError:
		return fmt.Sprintf("; drop its old runs with 'reckon compact -s %s'", err.Stack)
	case *engine.BindingError:
		return "; use that one, or pass --move to change it"
	case *engine.NoPolicyError:
		return "; 'reckon policy list' shows those that it does"
	case *workspace.UnfinishedError:
		return fmt.Sprintf("; 'reckon resume -s %s' finishes it with no files", err.Stack)
	case *store.LockedError:
		return ", or wait for it with --lock-timeout"
	}
	switch err {
	case engine.ErrEmptyInput:
		return "; check what was given with -f, or use 'reckon destroy' to remove everything"
	case engine.ErrInDoubt:
		return "; 'reckon status' says how to answer"
	case engine.ErrStillDetached:
		return "; wait until an agent or 'reckon resume' has carried it out"
	case engine.ErrSignatureRequired:
		return "; give a listed key to --sign-key or RECKON_SIGN_KEY"
	case engine.ErrNoIdentity:
		return "; make one with 'reckon keys new'"
	case workspace.ErrEventsAtRisk:
		return "; name their server with --nats, or pass --no-relay if they go nowhere"
	case workspace.ErrNoEventServer:
		return "; pass --nats URL or set RECKON_NATS"
	case workspace.ErrNoChart:
		return "; if an older reckon deployed it, apply once more to record it, and otherwise leave out --to"
	case workspace.ErrNoEarlierInput:
		return "; name a run from 'reckon history'"
	}
	return ""
}

// explain returns the text of err, with advice after each part that has any.
func explain(err error) string { return refusal.ExplainWith(err, advice) }
