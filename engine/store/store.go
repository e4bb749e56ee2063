// Package store finds a stack's journal, given where the state is kept and the
// stack's name, and hands over what an engine needs to open it.
//
// The scheme of the state's URL chooses a backend, and a state that is no URL is a
// folder. Every backend keeps the same rules:
//
//   - A stack has one writer at a time. A writer that died blocks nobody, so
//     there is no way to unlock a stack and no need for one.
//   - A writer that was taken over can add nothing to the journal.
//   - A reader takes no lock, creates no stack and cannot delay the writer. It
//     sees an entry only once that is durable.
//   - Only the journal matters. Checkpoints and caches can be rebuilt from it.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/refusal"
)

// Options say where the state is kept.
type Options struct {
	// State is a folder, kube://NAMESPACE, s3://BUCKET/PREFIX or a NATS URL. Empty
	// means [DefaultDir].
	State string
	// Kubeconfig and Context name the cluster of a kube:// state, as for kubectl. A
	// context in the URL comes first.
	Kubeconfig, Context string
	// NATS holds the credentials for a NATS URL. Its own URL is ignored.
	NATS natsconn.Options
	// Replicas is how many NATS servers keep the state. Zero leaves it as it is,
	// and means one for a new state.
	Replicas int
	// CacheDir is where files are kept for a shared state. Empty means a folder
	// in the user's cache.
	CacheDir string
	// Warn, if set, is told of trouble that stops nothing, such as a lost connection
	// or a [LargeHistoryError].
	Warn func(error)
}

// Store is a place that holds stacks. It is safe for concurrent use.
type Store struct{ backend backend }

// Open returns the store. It may connect to a server, and creates nothing.
func Open(o Options) (*Store, error) {
	b, err := openBackend(o)
	if err != nil {
		return nil, err
	}
	return &Store{backend: b}, nil
}

// ErrFolder says that the state folder cannot be written, or that there is no default one.
var ErrFolder = refusal.ErrFolder

// DefaultDir returns the folder that holds the state unless another is named.
func DefaultDir() (string, error) {
	stateHome := os.Getenv("XDG_STATE_HOME")
	if filepath.IsAbs(stateHome) {
		return filepath.Join(stateHome, "reckon"), nil
	}
	appData := os.Getenv("LOCALAPPDATA")
	if runtime.GOOS == "windows" && appData != "" {
		return filepath.Join(appData, "reckon", "state"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", refusal.New(refusal.ErrNoFolder, "find a folder for the state: %w", err)
	}
	return filepath.Join(home, ".local", "state", "reckon"), nil
}

// String returns the folder, or the servers' addresses without credentials.
func (s *Store) String() string { return s.backend.String() }

// Shared reports whether other machines can reach the state, as with any but a folder.
func (s *Store) Shared() bool {
	_, local := s.backend.(*folder)
	return !local
}

// Close ends the connection, if there is one. Close each stack first.
func (s *Store) Close() { s.backend.close() }

// WriteOptions say who wants a stack, and how patient they are.
type WriteOptions struct {
	// Operator is the name that other runs are told.
	Operator string
	// Wait is how long to wait for a live run to end. A dead run's lease is waited
	// out regardless, which takes under 15 seconds.
	Wait time.Duration
	// Waiting, if not nil, is called once if there is anything to wait for.
	Waiting func(Holder)
	// Brief promises to let go in a moment, so that other writers wait instead of failing.
	Brief bool
}

// briefHold is how long a holder that promised to be brief is waited for.
const briefHold = time.Minute

// Write opens a stack for writing, and holds it until the stack is closed. If
// another run holds it for longer than o.Wait, the error is a [LockedError].
func (s *Store) Write(ctx context.Context, name string, o WriteOptions) (*Stack, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	me := Holder{Operator: o.Operator, Host: host, PID: os.Getpid(), Brief: o.Brief}
	began := time.Now()
	stack, err := s.backend.write(ctx, name, me, o)
	for isHeldBriefly(err) && time.Since(began) < briefHold {
		stack, err = s.backend.write(ctx, name, me, o)
	}
	if err != nil {
		return nil, err
	}
	stack.keeper, _ = s.backend.(keyKeeper)
	return stack, nil
}

func isHeldBriefly(err error) bool {
	locked, isLocked := errors.AsType[*LockedError](err)
	return isLocked && locked.Holder.Brief
}

// Read opens a stack for reading. One that does not exist has an empty journal.
// The journal grows while a run is writing to it.
func (s *Store) Read(ctx context.Context, name string) (*Stack, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	stack, err := s.backend.read(ctx, name)
	if err != nil {
		return nil, err
	}
	stack.keeper, _ = s.backend.(keyKeeper)
	return stack, nil
}

// Holder returns the run that holds a stack, or nil if none does.
func (s *Store) Holder(ctx context.Context, name string) (*Holder, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	return s.backend.holder(ctx, name)
}

// List returns the names of the stacks that have a history, in order. A stack
// that cannot be read is among them.
func (s *Store) List(ctx context.Context) ([]string, error) {
	names, err := s.backend.names(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the stacks in %s: %w", s, err)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(names, func(name string) bool {
		return CheckName(name) != nil || s.isEmpty(ctx, name)
	})
	return names, ctx.Err()
}

// isEmpty reports whether a stack is known to have no history.
func (s *Store) isEmpty(ctx context.Context, name string) bool {
	stack, err := s.backend.read(ctx, name)
	if err != nil {
		return false
	}
	defer stack.Close()
	_, last, err := stack.Log.Bounds(ctx)
	return err == nil && last == 0
}
