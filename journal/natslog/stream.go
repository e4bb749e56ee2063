package natslog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
	"github.com/reckon/reckon/internal/natsstream"
)

// The streams, and what their subjects start with.
const (
	journalStream = "RECKON_JOURNAL"
	leaseStream   = "RECKON_LEASES"
	journalPrefix = "reckon.journal."
	leasePrefix   = "reckon.lease."
)

// leaseTime is how long a lease outlives its last renewal. It is the lease
// stream's age limit, so that only the server's clock counts.
const leaseTime = 13 * time.Second

func journalConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: journalStream, Description: "reckon: the journal of each stack", Subjects: []string{journalPrefix + "*"},
		Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, DenyDelete: true,
	}
}

func leaseConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: leaseStream, Description: "reckon: who is running each stack", Subjects: []string{leasePrefix + "*"},
		Storage: jetstream.FileStorage, MaxMsgsPerSubject: 1, MaxAge: leaseTime,
	}
}

// unfit returns why a stream cannot serve, or nothing if it can.
func unfit(c, want jetstream.StreamConfig) string {
	type rule struct {
		broken bool
		why    string
	}
	rules := []rule{
		{!slices.Equal(c.Subjects, want.Subjects), "its subjects are not " + want.Subjects[0]},
		{c.Retention != jetstream.LimitsPolicy, "it discards messages once they are read (retention is not limits)"},
		{c.AllowDirect, "it lets a replica that lags answer reads (allow_direct)"},
		{c.NoAck, "it does not acknowledge messages (no_ack)"},
	}
	if want.Name == leaseStream {
		rules = append(rules, rule{c.MaxAge == 0, "a dead run's lease would never expire (max_age is not set)"})
	} else {
		limited := c.MaxMsgs > 0 || c.MaxBytes > 0
		rules = append(rules, []rule{
			{c.MaxAge > 0, "it discards messages by age (max_age)"},
			{c.MaxMsgsPerSubject > 0 && !c.DiscardNewPerSubject, "it discards a stack's oldest messages (max_msgs_per_subject)"},
			{limited && c.Discard == jetstream.DiscardOld, "it discards old messages when full (discard is not new)"},
			{c.Storage != jetstream.FileStorage, "a restart discards its messages (storage is not file)"},
			{c.PersistMode == jetstream.AsyncPersistMode, "it acknowledges a message before writing it (persist_mode is async)"},
		}...)
	}
	for _, r := range rules {
		if r.broken {
			return r.why
		}
	}
	return ""
}

// find returns the named stream, or nil if there is none.
func find(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	stream, err := natsretry.Do(ctx, js.Conn(), func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := js.Stream(ctx, name)
		if errors.Is(err, nats.ErrNoResponders) {
			err = errors.New("the server does not have JetStream turned on")
		}
		return stream, err
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look up the stream %s: %w", name, err)
	}
	return stream, nil
}

// ensure returns the stream, made if need be. Zero replicas leave it as it is.
func ensure(ctx context.Context, js jetstream.JetStream, want jetstream.StreamConfig, share natsstream.Share, replicas int) (jetstream.Stream, error) {
	stream, err := find(ctx, js, want.Name)
	if err != nil {
		return nil, err
	}
	if stream == nil {
		stream, err = create(ctx, js, want, share, cmp.Or(replicas, 1))
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return ensure(ctx, js, want, share, replicas) // another run made it just now
		}
		return stream, err
	}
	config := stream.CachedInfo().Config
	why := unfit(config, want)
	if why != "" {
		return nil, fmt.Errorf("the stream %s is not safe to use: %s; change that setting on the server", want.Name, why)
	}
	if replicas == 0 || replicas == config.Replicas {
		return stream, nil
	}
	config.Replicas = replicas
	stream, err = natsretry.Do(ctx, js.Conn(), func(ctx context.Context) (jetstream.Stream, error) { return js.UpdateStream(ctx, config) })
	return stream, setUpError(config, err)
}

func create(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, share natsstream.Share, replicas int) (jetstream.Stream, error) {
	config.Replicas = replicas
	stream, err := natsstream.Create(ctx, js, share, replicas, func(maxBytes int64) (jetstream.Stream, error) {
		config.MaxBytes = maxBytes
		return natsretry.Do(ctx, js.Conn(), func(ctx context.Context) (jetstream.Stream, error) { return js.CreateStream(ctx, config) })
	})
	return stream, setUpError(config, err)
}

func setUpError(config jetstream.StreamConfig, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("set up the stream %s with %d replica(s): %w", config.Name, config.Replicas, err)
}

// explainFull adds the way out to the error of a journal stream that has no more room.
func explainFull(err error) error {
	const codeStoreFailed jetstream.ErrorCode = 10077
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if ok && refusal.ErrorCode == codeStoreFailed && strings.Contains(refusal.Description, "maximum bytes") {
		return fmt.Errorf("the stream %s is full: %w; raise its max_bytes on the server", journalStream, err)
	}
	return err
}

func checkName(name string) error {
	breaksToken := func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(".*>", c) }
	if name == "" || strings.ContainsFunc(name, breaksToken) {
		return fmt.Errorf("%q cannot name a journal: it is not one token of a subject", name)
	}
	return nil
}

// Names lists the journals that were ever opened for writing, in no order.
func Names(ctx context.Context, js jetstream.JetStream) (names []string, err error) {
	stream, err := find(ctx, js, journalStream)
	if stream == nil {
		return nil, err
	}
	info, err := natsretry.Do(ctx, js.Conn(), func(ctx context.Context) (*jetstream.StreamInfo, error) {
		return stream.Info(ctx, jetstream.WithSubjectFilter(journalPrefix+"*"))
	})
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		names = append(names, strings.TrimPrefix(subject, journalPrefix))
	}
	return names, nil
}
