package testnats

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestRestartedNodeRejoinsItsCluster(t *testing.T) {
	c := StartCluster(t)
	leader := c.Leader("PROBE")
	leader.Restart()
	c.ask(func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "AFTER", Replicas: 3})
		return err
	})
	if got := Connect(t, leader.URL).ConnectedServerName(); got != leader.Name {
		t.Errorf("%s answers at the address of %s", got, leader.Name)
	}
}
