package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/natsstream"
)

// limits are the most that a stream takes in one batch, and in one message.
type limits struct{ events, bytes int }

// CreateStream makes the stream of events unless it exists. On a cluster it is
// kept on three servers. A relay calls it for itself.
func CreateStream(ctx context.Context, conn *nats.Conn) error {
	_, err := prepare(ctx, conn)
	return err
}

const (
	oldestServer = "v2.12.0-0"
	// oldestWithBatches is the first server that takes a message id in an atomic batch.
	// An older one is sent an event at a time.
	oldestWithBatches = "v2.12.1"
)

// isOlder reports whether a server's version is known to come before another.
func isOlder(version, than string) bool {
	return semver.IsValid("v"+version) && semver.Compare("v"+version, than) < 0
}

// prepare makes sure that there is a stream, and returns what it takes. It never changes
// one that exists, whose settings are its operator's.
func prepare(ctx context.Context, conn *nats.Conn) (limits, error) {
	version := conn.ConnectedServerVersion()
	if isOlder(version, oldestServer) {
		return limits{}, fmt.Errorf("the NATS server is version %s, and events need 2.12 or later", version)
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
	if config.AllowAtomicPublish && !isOlder(version, oldestWithBatches) {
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

// The codes with which a server refuses replicas for good.
const (
	// notClustered comes from a leaf node, which gives its own name as its cluster's.
	notClustered jetstream.ErrorCode = 10074
	// noTier comes from an account that has no limits for that number of replicas.
	noTier jetstream.ErrorCode = 10120
)

func refusesReplicas(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == notClustered || refusal.ErrorCode == noTier)
}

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
	create := func(maxBytes int64) (jetstream.Stream, error) {
		config.MaxBytes = maxBytes
		return js.CreateStream(ctx, config)
	}
	stream, err := natsstream.Create(ctx, js, natsstream.Events, config.Replicas, create)
	if refusesReplicas(err) {
		config.Replicas = 1
		stream, err = natsstream.Create(ctx, js, natsstream.Events, config.Replicas, create)
	}
	if err != nil {
		return nil, fmt.Errorf("create the stream %s with %d replica(s): %w; for other settings, make it beforehand", events.Stream, config.Replicas, err)
	}
	return stream, nil
}
