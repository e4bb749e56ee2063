package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

func newVerifyCommand(a *app) *cobra.Command {
	var f pastFlags
	var head string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the journal is whole",
		Long: `Verify replays the whole journal, and checks its hash chain, its invariants, the
digest of every body and each checkpoint. It needs no key and writes nothing.

Someone who can write the journal can also write a new chain. To rule that out,
keep the hash that each run prints somewhere else, and give it to --head.`,
		Example: `  reckon verify -s shop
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
			return a.withJournalOrArchive(cmd.Context(), f.archive, func(j *workspace.Journal) error {
				report, err := j.Verify(cmd.Context(), kept)
				if err != nil {
					return fmt.Errorf("stack %s: %w", j.Name(), err)
				}
				return a.printReport(j.Name(), report)
			})
		},
	}
	cmd.Flags().StringVar(&head, "head", "", "a `hash` that a run printed, which the journal must still hold")
	f.addArchive(cmd)
	return cmd
}

func (a *app) printReport(stack string, r snapshot.Report) error {
	if a.json() {
		return a.printJSON(struct {
			Stack string `json:"stack"`
			snapshot.Report
		}{stack, r})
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
	return a.print(fmt.Sprintf("The journal of stack %s is whole.\n", stack) + a.style().Table(nil, facts))
}
