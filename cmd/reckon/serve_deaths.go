package main

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/engine/workspace"
)

// announceDeaths watches the stacks of --state until it is stopped. For each run that
// it sees cut off, it sends one event on conn.
func (a *app) announceDeaths(ctx context.Context, conn *nats.Conn) (stop func()) {
	// announced holds the latest run of each journal that was said to be dead, since a visit may be repeated.
	var announced sync.Map
	visit := func(_ context.Context, status *workspace.Status) error {
		death, died := status.Death()
		if !died {
			return nil
		}
		before, _ := announced.Swap(death.Journal, death.Run)
		if before == death.Run {
			return nil
		}
		data, err := json.Marshal(death)
		if err != nil {
			return err
		}
		return conn.Publish(death.Subject(), data)
	}

	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		err := a.withWorkspace(func(ws *workspace.Workspace) error {
			return ws.Watch(ctx, workspace.WatchOptions{}, visit)
		})
		if err != nil && ctx.Err() == nil {
			a.warnf("no run-died event will be sent: %v", err)
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
