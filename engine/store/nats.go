package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/natsretry"
	"github.com/reckon/reckon/journal/natslog"
	"github.com/reckon/reckon/snapshot"
)

// maxReplicas is JetStream's limit.
const maxReplicas = 5

// natsBackend keeps stacks in NATS JetStream.
type natsBackend struct {
	address  string
	js       jetstream.JetStream
	replicas int
	cache    string
}

func checkNATSAddress(state string) error { return natsconn.Options{URL: state}.Validate() }

func openNATS(o Options) (backend, error) {
	if o.Replicas < 0 || o.Replicas > maxReplicas {
		return nil, fmt.Errorf("a state cannot have %d replicas; choose from 1 to %d", o.Replicas, maxReplicas)
	}
	server := o.NATS
	server.URL = o.State
	// Each account of a server has stacks of its own, so each user gets a cache.
	cache, err := cacheDir(o, server.String(), userOf(server.URL), server.CredentialsFile, server.NKeyFile, server.CertFile)
	if err != nil {
		return nil, err
	}
	warnOfLoss := func(_ *nats.Conn, cause error) {
		if cause != nil && o.Warn != nil {
			o.Warn(fmt.Errorf("lost the connection to the state at %s (%w); trying again", server, cause))
		}
	}
	conn, err := natsconn.Connect(server, natsretry.WatchLink, nats.DisconnectErrHandler(warnOfLoss))
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &natsBackend{address: server.String(), js: js, replicas: o.Replicas, cache: cache}, nil
}

// userOf returns the user that a URL names. A name with no password is a token,
// which is a secret, so it is left out.
func userOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	if _, hasPassword := u.User.Password(); !hasPassword {
		return ""
	}
	return u.User.Username()
}

func (b *natsBackend) String() string { return b.address }

func (b *natsBackend) close() { b.js.Conn().Close() }

func (b *natsBackend) write(ctx context.Context, name string, me Holder, o WriteOptions) (*Stack, error) {
	dir := stackDir(b.cache, name)
	if err := makeCache(dir); err != nil {
		return nil, err
	}
	me.Since = time.Now().UTC()
	options := natslog.Options{Holder: me.encode(), Replicas: b.replicas, Wait: o.Wait}
	if o.Waiting != nil {
		options.Waiting = func(holder []byte) { o.Waiting(decodeHolder(holder)) }
	}
	log, err := natslog.Open(ctx, b.js, events.StackToken(name), options)
	if held, ok := errors.AsType[*natslog.HeldError](err); ok {
		return nil, &LockedError{Stack: name, Holder: decodeHolder(held.Holder)}
	}
	if err != nil {
		return nil, fmt.Errorf("open stack %s in %s: %w", name, b, err)
	}
	cache := snapshot.NewFile(filepath.Join(dir, checkpointFile))
	connect := func() (publisher, error) {
		return &natsPublisher{conn: b.js.Conn(), subject: feedSubject(name)}, nil
	}
	return &Stack{
		Name:        name,
		Log:         log,
		Checkpoints: &sharedCheckpoints{File: cache, log: log, remote: &natsCheckpoint{js: b.js, name: name, writer: log}, uploads: true},
		Exclusive:   true,
		Dir:         filepath.Join(dir, workDir),
		held:        log.Held(),
		feed:        &feed{connect: connect},
		release:     log.Close,
	}, nil
}

func (b *natsBackend) read(_ context.Context, name string) (*Stack, error) {
	log, err := natslog.NewReader(b.js, events.StackToken(name))
	if err != nil {
		return nil, err
	}
	dir := stackDir(b.cache, name)
	cache := snapshot.NewFile(filepath.Join(dir, checkpointFile))
	return &Stack{
		Name:        name,
		Log:         log,
		Checkpoints: &sharedCheckpoints{File: cache, log: log, remote: &natsCheckpoint{js: b.js, name: name}},
		Dir:         filepath.Join(dir, workDir),
		release:     func() error { return nil },
	}, nil
}

func (b *natsBackend) holder(ctx context.Context, name string) (*Holder, error) {
	text, held, err := natslog.Holder(ctx, b.js, events.StackToken(name))
	if !held {
		return nil, err
	}
	return new(decodeHolder(text)), nil
}

func (b *natsBackend) names(ctx context.Context) ([]string, error) {
	names, err := natslog.Names(ctx, b.js)
	for i, token := range names {
		names[i], _ = url.PathUnescape(token) // A token that is no name is dropped by the caller.
	}
	return names, err
}

func (b *natsBackend) listen(ctx context.Context, name string, deliver func(passing)) {
	receiveFeed(ctx, b.js.Conn(), name, deliver)
}
