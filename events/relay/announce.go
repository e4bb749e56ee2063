package relay

import (
	"context"
	"fmt"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
)

// Announce sends one passing event that belongs to no run of this process. It returns
// once the server has it.
func Announce(ctx context.Context, server natsconn.Options, e events.Event) error {
	if e.Seq != 0 {
		return fmt.Errorf("event %d is a stored one, which only a relay may send", e.Seq)
	}
	conn, err := dial(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close()
	data, err := encode(e, int(conn.MaxPayload()))
	if err != nil {
		return err
	}
	if err := conn.Publish(e.Subject(), data); err != nil {
		return err
	}
	return conn.FlushTimeout(requestTimeout)
}
