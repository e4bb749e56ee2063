package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
)

// limits are the most that a stream takes in one batch, and in one message.
type limits struct{ events, bytes int }

// CreateStream makes the stream of events unless it exists. On a cluster it is
// kept on three servers. A relay calls it for itself.
func CreateStream(ctx context.Context, conn *nats.Conn) error {
	_, err := prepare(ctx, conn)
	return err
}

// prepare never changes a stream that exists: its settings are its operator's.
func prepare(ctx context.Context, conn *nats.Conn) (limits, error) {
	var major, minor int
	if _, err := fmt.Sscanf(conn.ConnectedServerVersion(), "%d.%d", &major, &minor); err == nil && major == 2 && minor < 12 {
		return limits{}, fmt.Errorf("the NATS server is version %s, and events need 2.12 or later", conn.ConnectedServerVersion())
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := openStream(ctx, conn)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = createStream(ctx, conn)
	}
	if err != nil {
		return limits{}, err
	}
	config := stream.CachedInfo().Config
	if config.Retention != jetstream.LimitsPolicy {
		return limits{}, fmt.Errorf("the stream %s deletes events once they are read, so they would be sent again; give it the retention policy \"limits\"", events.Stream)
	}
	l := limits{events: 1, bytes: int(conn.MaxPayload())}
	if config.AllowAtomicPublish {
		l.events = batchEvents
	}
	if config.MaxMsgSize > 0 {
		l.bytes = min(l.bytes, int(config.MaxMsgSize))
	}
	return l, nil
}

func openStream(ctx context.Context, conn *nats.Conn) (jetstream.Stream, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, events.Stream)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, errors.New("the NATS server has no JetStream; start it with --jetstream, or use reckon serve")
	}
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", events.Stream, err)
	}
	return stream, nil
}

// notClustered is the code with which a single server refuses replicas.
const notClustered jetstream.ErrorCode = 10074

func createStream(ctx context.Context, conn *nats.Conn) (jetstream.Stream, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	config := jetstream.StreamConfig{
		Name: events.Stream, Description: "The events of reckon's stacks", Subjects: []string{events.StoredPrefix + ">"},
		Storage: jetstream.FileStorage, Duplicates: 10 * time.Second, AllowAtomicPublish: true, Replicas: 1,
	}
	if conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	stream, err := js.CreateStream(ctx, config)
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == notClustered {
		config.Replicas = 1 // a leaf node gives its own name as its cluster's
		stream, err = js.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("create the stream %s with %d replica(s): %w; for other settings, make it beforehand", events.Stream, config.Replicas, err)
	}
	return stream, nil
}
