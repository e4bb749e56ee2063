package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

func newVerifyCommand(a *app) *cobra.Command {
	var f pastFlags
	var head string
	var list signersFlag
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the journal is whole",
		Long: `Verify replays the whole journal, and checks its hash chain, its invariants, the
digest of every body and each checkpoint. It needs no key and writes nothing.

Someone who can write the journal can also write a new chain. To rule that out,
sign your runs and give the list of signers to --signers: verify then names the
first run that is unsigned, altered or signed by a stranger.

No signature shows that the last runs were cut off. For that, give --nats, to
compare the journal with its stored events, or keep the hash that each run prints
somewhere else, and give it to --head.`,
		Example: `  reckon verify -s shop
  reckon verify -s shop --signers allowed_signers --nats nats://127.0.0.1:4222
  reckon verify -s shop --head "$(cat kept-hash)"
  reckon verify --archive shop-2025.reckon`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var kept journal.Hash
			if cmd.Flags().Changed("head") {
				err := kept.UnmarshalJSON([]byte(head))
				if err != nil || kept == (journal.Hash{}) {
					return fmt.Errorf("--head %q is not a hash; give all 64 digits that a run printed", head)
				}
			}
			signers, err := list.read(cmd)
			if err != nil {
				return err
			}
			return a.withJournalOrArchive(cmd.Context(), f.archive, func(j *workspace.Journal) error {
				report, err := verifyJournal(cmd.Context(), j, kept, signers, cmd.Flags().Changed("nats"))
				if err != nil {
					return fmt.Errorf("stack %s: %w", j.Name(), err)
				}
				return a.printReport(report)
			})
		},
	}
	cmd.Flags().StringVar(&head, "head", "", "a `hash` that a run printed, which the journal must still hold")
	list.add(cmd)
	f.addArchive(cmd)
	return cmd
}

// verification is all that verify has found. The last two are nil unless they were asked for.
type verification struct {
	Stack string `json:"stack"`
	snapshot.Report
	Signatures *snapshot.Signatures `json:"signatures,omitempty"`
	Events     *workspace.Witness   `json:"events,omitempty"`
}

func verifyJournal(ctx context.Context, j *workspace.Journal, kept journal.Hash, signers *sign.Signers, withEvents bool) (v verification, err error) {
	v.Stack = j.Name()
	if signers != nil {
		signatures, err := j.VerifySignatures(ctx, signers)
		if err != nil {
			return v, err
		}
		v.Signatures = &signatures
	}
	if withEvents {
		witness, err := j.VerifyEvents(ctx)
		if err != nil {
			return v, err
		}
		v.Events = &witness
	}
	v.Report, err = j.Verify(ctx, kept)
	return v, err
}

// vouchers returns the facts that say who and what vouches for the journal, and how far.
func (v verification) vouchers() (facts [][]string) {
	upTo := func(seq uint64, rest string) string {
		if seq >= v.Head.Seq {
			return "every entry"
		}
		return fmt.Sprintf("the entries up to %d; %s", seq, rest)
	}
	if s := v.Signatures; s != nil {
		facts = append(facts,
			[]string{"Signed by:", fmt.Sprintf("%s, from run %d on", view.Clean(strings.Join(s.Signers, ", ")), s.FromRun)},
			[]string{"Signatures cover:", upTo(s.Through, "the rest are of a run that has not ended")})
	}
	if v.Events != nil {
		facts = append(facts, []string{"Events match:", upTo(v.Events.Through, "the rest have not been sent")})
	}
	return facts
}

func (a *app) printReport(r verification) error {
	if a.json() {
		return a.printJSON(r)
	}
	if r.Events != nil && len(r.Events.Earlier) > 0 {
		a.warnf("the stack's name has had other journals before this one (%s); if it was never deleted, its history was replaced", strings.Join(r.Events.Earlier, ", "))
	}
	for _, warning := range r.Warnings {
		a.warnf("%s", warning)
	}
	entries := fmt.Sprintf("%d to %d", r.First, r.Head.Seq)
	if r.First > 1 {
		entries += ", after a base snapshot"
	}
	facts := [][]string{
		{"Entries:", entries}, {"Runs:", fmt.Sprint(r.Runs)}, {"Bodies:", fmt.Sprint(r.Bodies)},
		{"Checkpoints:", fmt.Sprint(r.Checkpoints)}, {"Last hash:", r.Head.Hash.String()},
	}
	if r.Kept > 0 {
		facts = append(facts, []string{"Kept hash:", fmt.Sprintf("that of entry %d, so nothing up to there has changed", r.Kept)})
	}
	return a.print(fmt.Sprintf("The journal of stack %s is whole.\n", r.Stack) + a.style().Table(nil, append(facts, r.vouchers()...)))
}
