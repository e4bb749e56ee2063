package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
)

func newRelayCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "relay",
		Short: "Send the events that NATS has not stored yet",
		Long: `Relay sends a stack's backlog to --nats, as its next run would. It needs no key
and takes no lock, and it repeats no event even while a run is sending them too.`,
		Example: `  reckon relay -s shop --nats nats://127.0.0.1:4222
  reckon relay --all --nats nats://127.0.0.1:4222`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.relay(cmd.Context(), all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "send the backlog of every stack")
	return cmd
}

// relayed is what became of one stack's backlog.
type relayed struct {
	Stack   string `json:"stack"`
	Sent    int    `json:"sent"`
	Through uint64 `json:"throughSeq"`
}

func (a *app) relay(ctx context.Context, all bool) error {
	if a.nats == "" {
		return workspace.ErrNoEventServer
	}
	if !all {
		return a.withStackName(func(ws *workspace.Workspace, name string) error {
			return a.relayStacks(ctx, ws, []string{name})
		})
	}
	return a.withWorkspace(func(ws *workspace.Workspace) error {
		names, err := ws.Names(ctx)
		if err != nil {
			return err
		}
		return a.relayStacks(ctx, ws, names)
	})
}

// relayStacks sends the backlog of each stack. One that fails does not stop the others.
func (a *app) relayStacks(ctx context.Context, ws *workspace.Workspace, names []string) error {
	results := []relayed{}
	var failures []error
	for _, name := range names {
		sent, through, err := ws.Relay(ctx, name)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		results = append(results, relayed{Stack: name, Sent: sent, Through: through})
		if !a.json() {
			line := fmt.Sprintf("%s: sent %d, and NATS has every event through %d\n", name, sent, through)
			failures = append(failures, a.print(line))
		}
	}
	if a.json() {
		failures = append(failures, a.printJSON(map[string]any{"stacks": results}))
	}
	return errors.Join(failures...)
}
