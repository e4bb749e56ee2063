package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/journal/natslog"
	"github.com/reckon/reckon/snapshot"
)

// maxReplicas is JetStream's limit.
const maxReplicas = 5

// shared keeps stacks in NATS.
type shared struct {
	address  string
	js       jetstream.JetStream
	replicas int
	cache    string
}

func openShared(o Options) (_ backend, err error) {
	if o.Replicas < 0 || o.Replicas > maxReplicas {
		return nil, fmt.Errorf("a state cannot have %d replicas; choose from 1 to %d", o.Replicas, maxReplicas)
	}
	if o.CacheDir == "" {
		if o.CacheDir, err = os.UserCacheDir(); err != nil {
			return nil, fmt.Errorf("find a folder for the state's cache: %w", err)
		}
		o.CacheDir = filepath.Join(o.CacheDir, "reckon", "shared")
	}
	o.NATS.URL = o.State
	// A server that vanishes without a word must be given up well within a lease.
	conn, err := natsconn.Connect(o.NATS, nats.PingInterval(2*time.Second), nats.MaxPingsOutstanding(3),
		nats.DisconnectErrHandler(func(_ *nats.Conn, cause error) {
			if cause != nil && o.Warn != nil {
				o.Warn(fmt.Errorf("lost the connection to the state at %s (%w); trying again", o.NATS, cause))
			}
		}))
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &shared{address: o.NATS.String(), js: js, replicas: o.Replicas, cache: filepath.Join(o.CacheDir, cacheName(o.NATS))}, nil
}

// cacheName tells servers apart, and users too, since each account of a server
// has stacks of its own.
func cacheName(o natsconn.Options) string {
	user := ""
	if u, err := url.Parse(o.URL); err == nil {
		if _, hasPassword := u.User.Password(); hasPassword {
			user = u.User.Username()
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{o.String(), user, o.CredentialsFile, o.NKeyFile, o.CertFile}))
	return fmt.Sprintf("%x", sum[:8])
}

func (s *shared) String() string { return s.address }

func (s *shared) close() { s.js.Conn().Close() }

func holderOf(text []byte) (h Holder) {
	_ = json.Unmarshal(text, &h) // one that cannot be read is an unnamed run
	return h
}

func (s *shared) write(ctx context.Context, name string, me Holder, o WriteOptions) (*Stack, error) {
	dir := stackDir(s.cache, name)
	if err := os.MkdirAll(filepath.Join(dir, workDir), 0o700); err != nil {
		return nil, fmt.Errorf("make a cache for the state: %w; set XDG_CACHE_HOME to a folder that can be written", err)
	}
	me.Since = time.Now().UTC()
	text, err := json.Marshal(me)
	if err != nil {
		return nil, err
	}
	opts := natslog.Options{Holder: text, Replicas: s.replicas, Wait: o.Wait}
	if o.Waiting != nil {
		opts.Waiting = func(holder []byte) { o.Waiting(holderOf(holder)) }
	}
	log, err := natslog.Open(ctx, s.js, events.StackToken(name), opts)
	if held, ok := errors.AsType[*natslog.HeldError](err); ok {
		return nil, &LockedError{Stack: name, Holder: holderOf(held.Holder)}
	}
	if err != nil {
		return nil, fmt.Errorf("open stack %s in %s: %w", name, s, err)
	}
	return &Stack{
		Name: name, Log: log, Exclusive: true, Dir: filepath.Join(dir, workDir), held: log.Held(), release: log.Close,
		Checkpoints: &sharedCheckpoints{
			File: snapshot.NewFile(filepath.Join(dir, checkpointFile)), js: s.js, name: name, log: log, writer: log,
		},
		feed: newFeed(name, func() (*nats.Conn, func(), error) { return s.js.Conn(), func() {}, nil }),
	}, nil
}

func (s *shared) read(_ context.Context, name string) (*Stack, error) {
	log, err := natslog.NewReader(s.js, events.StackToken(name))
	if err != nil {
		return nil, err
	}
	dir := stackDir(s.cache, name)
	return &Stack{
		Name: name, Log: log, Dir: filepath.Join(dir, workDir), release: func() error { return nil },
		Checkpoints: &sharedCheckpoints{File: snapshot.NewFile(filepath.Join(dir, checkpointFile)), js: s.js, name: name, log: log},
	}, nil
}

func (s *shared) holder(ctx context.Context, name string) (*Holder, error) {
	text, held, err := natslog.Holder(ctx, s.js, events.StackToken(name))
	if !held {
		return nil, err
	}
	return new(holderOf(text)), nil
}

func (s *shared) names(ctx context.Context) ([]string, error) {
	names, err := natslog.Names(ctx, s.js)
	for i, token := range names {
		names[i], _ = url.PathUnescape(token)
	}
	return names, err
}

func (s *shared) listen(ctx context.Context, name string, inbox chan *nats.Msg) {
	receive(ctx, s.js.Conn(), name, inbox)
}
