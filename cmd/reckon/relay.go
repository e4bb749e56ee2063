package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/events/relay"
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
		return errors.New("there is nowhere to send events; pass --nats URL or set RECKON_NATS")
	}
	st, err := a.openStore()
	if err != nil {
		return err
	}
	defer st.Close()
	names := make([]string, 1)
	if all {
		names, err = st.List(ctx)
	} else {
		names[0], err = a.stackName()
	}
	if err != nil {
		return err
	}
	results := []relayed{}
	var failures []error
	for _, name := range names {
		r, err := a.relayStack(ctx, st, name)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if results = append(results, r); !a.json() {
			failures = append(failures, a.print(fmt.Sprintf("%s: sent %d, and NATS has every event through %d\n", name, r.Sent, r.Through)))
		}
	}
	if a.json() {
		failures = append(failures, a.printJSON(map[string]any{"stacks": results}))
	}
	return errors.Join(failures...)
}

func (a *app) relayStack(ctx context.Context, st *store.Store, name string) (relayed, error) {
	stack, err := a.openIn(ctx, st, name, access{})
	if err != nil {
		return relayed{}, err
	}
	defer stack.Close()
	sent, through, err := relay.Send(ctx, a.relayConfig(name, stack.Log))
	if err != nil {
		return relayed{}, fmt.Errorf("stack %s: %w", name, err)
	}
	return relayed{name, sent, through}, nil
}
