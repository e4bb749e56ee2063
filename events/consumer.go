package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// ackWait is how long after a subscriber's crash its event is given out again.
	ackWait = 4 * time.Second
	// idleLimit is how long the server keeps a consumer that is not durable.
	idleLimit      = time.Minute
	requestTimeout = 5 * time.Second
	// attempts is how many timeouts are put up with while subscribing. A cluster
	// that has just lost a server leaves some requests unanswered.
	attempts = 6
)

// consumer returns the JetStream consumer for the subscription, or nil if there
// is no stream and no wish to wait for one.
func (r *reader) consumer(ctx context.Context) (jetstream.Consumer, error) {
	js, err := jetstream.New(r.conn)
	if err != nil {
		return nil, err
	}
	for from, timeouts := r.From, 1; ; {
		consumer, err := r.open(ctx, js, from)
		switch {
		case errors.Is(err, nats.ErrNoResponders):
			return nil, errors.New("the NATS server has no JetStream, so it stores no events")
		case errors.Is(err, context.DeadlineExceeded) && timeouts < attempts && !errors.Is(r.conn.LastError(), nats.ErrPermissionViolation):
			timeouts++
			continue
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			return consumer, err
		case r.StopAtEnd:
			return nil, nil
		}
		// All that a stream made from now on will hold is new.
		from.Now, from.LatestRun = false, false
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *reader) open(ctx context.Context, js jetstream.JetStream, from Start) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, Stream)
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", Stream, err)
	}
	config := jetstream.ConsumerConfig{FilterSubjects: r.subjects(StoredPrefix)}
	if r.Durable != "" {
		if consumer, err := stream.Consumer(ctx, r.Durable); err == nil {
			return consumer, r.checkDurable(consumer.CachedInfo().Config)
		} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, fmt.Errorf("open the durable subscription %s: %w", r.Durable, err)
		}
	}
	switch {
	case from.Now:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stream.CachedInfo().State.LastSeq+1
	case !from.Time.IsZero():
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &from.Time
	case from.LatestRun:
		config.DeliverPolicy = jetstream.DeliverByStartSequencePolicy
		if config.OptStartSeq, err = latestRun(ctx, stream, r.Stacks[0]); err != nil {
			return nil, fmt.Errorf("find the latest run of %s: %w", r.Stacks[0], err)
		}
	}
	if r.Durable == "" {
		return stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
			FilterSubjects: config.FilterSubjects, InactiveThreshold: idleLimit,
			DeliverPolicy: config.DeliverPolicy, OptStartSeq: config.OptStartSeq, OptStartTime: config.OptStartTime,
		})
	}
	// With one event out at a time, order survives a crash, and a second
	// subscriber of the same name.
	config.Durable, config.AckPolicy, config.MaxAckPending, config.AckWait = r.Durable, jetstream.AckExplicitPolicy, 1, ackWait
	return stream.CreateConsumer(ctx, config)
}

func (r *reader) checkDurable(config jetstream.ConsumerConfig) error {
	if has := config.FilterSubjects; !slices.Equal(has, r.subjects(StoredPrefix)) {
		return fmt.Errorf("the durable subscription %s was made for %v; give it the same stacks and types, or use another name", r.Durable, has)
	}
	return nil
}

// latestRun returns the stream sequence at which a stack's latest run began.
// It uses a consumer, so that a reader needs no further permission.
func latestRun(ctx context.Context, stream jetstream.Stream, stack string) (uint64, error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: StoredPrefix + StackToken(stack) + "." + RunStarted{}.Type(),
		DeliverPolicy: jetstream.DeliverLastPolicy, AckPolicy: jetstream.AckNonePolicy,
		HeadersOnly: true, MemoryStorage: true, Replicas: 1, InactiveThreshold: requestTimeout,
	})
	if err != nil || consumer.CachedInfo().NumPending == 0 {
		return 1, err
	}
	msg, err := consumer.Next(jetstream.FetchContext(ctx))
	if err != nil {
		return 0, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return 0, err
	}
	return meta.Sequence.Stream, nil
}
