package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
	"github.com/reckon/reckon/internal/pause"
)

const (
	// ackWait is how long after a subscriber's crash its event is given out again.
	ackWait = 4 * time.Second
	// idleLimit is how long the server keeps a consumer that is not durable.
	idleLimit = time.Minute
	// checkEvery is how often a subscriber makes sure that the stream is the same one.
	checkEvery = 2 * time.Second
	// idleCheck is how long a subscriber that stops at the end waits for an event before
	// it asks whether any is left.
	idleCheck = time.Second
	// pullSize is how many events are asked for at once, unless the server allows fewer.
	pullSize = 500
)

// consumer returns the JetStream consumer for the subscription, or nil if there
// is no stream and no wish to wait for one.
func (r *reader) consumer(ctx context.Context, js jetstream.JetStream) (jetstream.Consumer, error) {
	from := r.From
	for {
		consumer, err := natsretry.Do(ctx, r.conn, func(ctx context.Context) (jetstream.Consumer, error) { return r.open(ctx, js, from) })
		switch {
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			return consumer, err
		case r.StopAtEnd:
			return nil, nil
		}
		// All that a stream made from now on will hold is new.
		from.Now = false
		from.LatestRun = false
		if err := pause.For(ctx, 250*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// open finds or makes the consumer. It is one attempt, and is safe to repeat.
func (r *reader) open(ctx context.Context, js jetstream.JetStream, from Start) (jetstream.Consumer, error) {
	stream, err := js.Stream(ctx, Stream)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, errors.New("the NATS server has no JetStream, so it stores no events")
	}
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", Stream, err)
	}
	r.created = stream.CachedInfo().Created
	r.lastStored = stream.CachedInfo().State.LastSeq
	config := jetstream.ConsumerConfig{FilterSubjects: r.subjects(StoredPrefix)}
	if r.Durable != "" {
		consumer, err := stream.Consumer(ctx, r.Durable)
		if err == nil {
			return consumer, r.checkDurable(consumer.CachedInfo().Config)
		}
		if !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, fmt.Errorf("open the durable subscription %s: %w", r.Durable, err)
		}
	}
	switch {
	case from.Now:
		config.DeliverPolicy = jetstream.DeliverByStartSequencePolicy
		config.OptStartSeq = stream.CachedInfo().State.LastSeq + 1
	case !from.Time.IsZero():
		config.DeliverPolicy = jetstream.DeliverByStartTimePolicy
		config.OptStartTime = &from.Time
	case from.LatestRun:
		config.DeliverPolicy = jetstream.DeliverByStartSequencePolicy
		config.OptStartSeq, err = latestRun(ctx, stream, r.Stacks[0])
		if err != nil {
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
	config.Durable = r.Durable
	config.AckPolicy = jetstream.AckExplicitPolicy
	config.MaxAckPending = 1
	config.AckWait = ackWait
	return stream.CreateConsumer(ctx, config)
}

func (r *reader) checkDurable(config jetstream.ConsumerConfig) error {
	has := config.FilterSubjects
	if config.FilterSubject != "" { // as other clients write a single filter
		has = []string{config.FilterSubject}
	}
	if !slices.Equal(has, r.subjects(StoredPrefix)) {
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
		HeadersOnly: true, MemoryStorage: true, Replicas: 1, InactiveThreshold: 5 * time.Second,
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

// awaitReplacement reports true once the stream is not the one that was made at
// created, and false when ctx ends. Nothing else tells: a consumer waits in silence
// for the new stream to grow as long as the old.
func awaitReplacement(ctx context.Context, js jetstream.JetStream, created time.Time) bool {
	for pause.For(ctx, checkEvery) == nil {
		if !js.Conn().IsConnected() {
			continue
		}
		stream, err := js.Stream(ctx, Stream)
		if err == nil && !stream.CachedInfo().Created.Equal(created) {
			return true
		}
	}
	return false
}

// pull reads a consumer in a goroutine until stop is called.
func (r *reader) pull(ctx context.Context, js jetstream.JetStream, consumer jetstream.Consumer) (stored <-chan delivery, stop func(), err error) {
	// A request for more than the server's limit is refused with no error to the caller.
	size := min(pullSize, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, pullSize))
	messages, err := consumer.Messages(jetstream.PullMaxMessages(size), jetstream.PullHeartbeat(5*time.Second))
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	out := make(chan delivery)
	deliver := func(d delivery) {
		select {
		case out <- d:
		case <-ctx.Done():
		}
	}
	go func() {
		for ctx.Err() == nil {
			msg, err := messages.Next(jetstream.NextContext(ctx))
			if !errors.Is(err, jetstream.ErrNoHeartbeat) {
				deliver(delivery{msg, err})
			}
		}
	}()
	go func() {
		if awaitReplacement(ctx, js, r.created) {
			deliver(delivery{err: errors.New("it was removed and made anew; subscribe again")})
		}
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		messages.Stop()
	})
	return out, stop, nil
}
