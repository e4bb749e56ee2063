// Package testbucket is a [segmentlog.Bucket] in memory, for injecting faults.
//
// It promises no more than the real stores do. A version is a digest of the content,
// as in S3, and a listing is made a few names at a time.
package testbucket

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/segmentlog"
)

const pageSize = 4

// Store holds the objects of one stack. It is safe for concurrent use.
type Store struct {
	maxSize int

	mu      sync.Mutex
	objects map[string][]byte
	lease   segmentlog.StoredLease
	leaseAt time.Time
}

// New returns an empty store whose objects may have maxSize bytes.
func New(maxSize int) *Store { return &Store{maxSize: maxSize, objects: map[string][]byte{}} }

// Objects returns what is stored, by name.
func (s *Store) Objects() map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.objects)
}

// Set stores an object whatever was there. Nil data removes it.
func (s *Store) Set(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[name] = data
	if data == nil {
		delete(s.objects, name)
	}
}

// ExpireLease frees the lease, as if its writer had been paused for too long.
func (s *Store) ExpireLease() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease.Writer != "" {
		s.putLease(segmentlog.Lease{Reach: s.lease.Reach})
	}
}

func (s *Store) putLease(lease segmentlog.Lease) {
	text, _ := json.Marshal(lease)
	s.lease = segmentlog.StoredLease{Lease: lease, Version: versionOf(text)}
	s.leaseAt = time.Now()
}

func versionOf(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

// Request is one request to a store.
type Request struct {
	// Verb is create, get, list or delete, or for the lease get or put.
	Verb, Name string
}

// IsWrite reports whether the request changes the store.
func (r Request) IsWrite() bool { return r.Verb != "get" && r.Verb != "list" }

// Network carries a request. The store acts on it when deliver is called, which may
// be at once, never, or after Network has returned. An error takes the reply's place.
type Network func(ctx context.Context, r Request, deliver func()) error

// The failures that a [Network] can answer with.
var (
	ErrLost      = &segmentlog.TransientError{Err: errors.New("the connection was reset")}
	ErrThrottled = &segmentlog.TransientError{Err: errors.New("too many requests"), Answered: true, RetryAfter: time.Second}
)

// Bucket returns the store as it is reached through a network. Nil is a perfect one.
func (s *Store) Bucket(network Network) segmentlog.Bucket { return &bucket{store: s, network: network} }

type bucket struct {
	store   *Store
	network Network
}

// send has the store carry out act, and returns its answer unless the network fails.
func send[T any](ctx context.Context, b *bucket, r Request, act func() (T, error)) (T, error) {
	var none, result T
	var refusal error
	deliver := func() {
		b.store.mu.Lock()
		defer b.store.mu.Unlock()
		result, refusal = act()
	}
	if err := ctx.Err(); err != nil {
		return none, &segmentlog.TransientError{Err: err}
	}
	if b.network == nil {
		deliver()
	} else if err := b.network(ctx, r, deliver); err != nil {
		return none, err
	}
	return result, refusal
}

func (b *bucket) MaxSize() int { return b.store.maxSize }

func (*bucket) Describe(name string) string { return "the object " + name }

func (b *bucket) Create(ctx context.Context, name string, data []byte) (string, error) {
	return send(ctx, b, Request{"create", name}, func() (string, error) {
		if len(data) > b.store.maxSize {
			return "", fmt.Errorf("%s has %d bytes, which is too many", name, len(data))
		}
		if _, taken := b.store.objects[name]; taken {
			return "", segmentlog.ErrExists
		}
		b.store.objects[name] = data
		return versionOf(data), nil
	})
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, string, error) {
	data, err := send(ctx, b, Request{"get", name}, func() ([]byte, error) {
		data, found := b.store.objects[name]
		if !found {
			return nil, segmentlog.ErrNotFound
		}
		return data, nil
	})
	return data, versionOf(data), err
}

func (b *bucket) List(ctx context.Context) ([]segmentlog.Object, error) {
	var all []segmentlog.Object
	after := ""
	for {
		page, err := send(ctx, b, Request{"list", after}, func() (page []segmentlog.Object, _ error) {
			for _, name := range slices.Sorted(maps.Keys(b.store.objects)) {
				if name > after && len(page) < pageSize {
					data := b.store.objects[name]
					page = append(page, segmentlog.Object{Name: name, Version: versionOf(data), Size: int64(len(data))})
				}
			}
			return page, nil
		})
		all = append(all, page...)
		if err != nil || len(page) < pageSize {
			return all, err
		}
		after = page[len(page)-1].Name
	}
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	_, err := send(ctx, b, Request{"delete", name}, func() (struct{}, error) {
		delete(b.store.objects, name)
		return struct{}{}, nil
	})
	return err
}

func (b *bucket) GetLease(ctx context.Context) (segmentlog.StoredLease, error) {
	return send(ctx, b, Request{"get", segmentlog.LeaseName}, func() (segmentlog.StoredLease, error) {
		lease := b.store.lease
		if lease.Version != "" {
			lease.Age = time.Since(b.store.leaseAt)
		}
		return lease, nil
	})
}

func (b *bucket) PutLease(ctx context.Context, lease segmentlog.Lease, replaces string) (string, error) {
	return send(ctx, b, Request{"put", segmentlog.LeaseName}, func() (string, error) {
		if b.store.lease.Version != replaces {
			return "", segmentlog.ErrExists
		}
		b.store.putLease(lease)
		return b.store.lease.Version, nil
	})
}
