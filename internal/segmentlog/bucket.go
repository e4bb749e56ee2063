package segmentlog

import (
	"context"
	"errors"
	"time"
)

// Bucket is where one stack is stored. A read sees every write that has returned.
//
// Each method sends its request once. It returns a [TransientError] if the request
// may have had an effect, or may succeed if repeated. Any other error means that
// the store refused.
type Bucket interface {
	// Create stores an object and returns its version, or fails with [ErrExists].
	Create(ctx context.Context, name string, data []byte) (version string, err error)
	// Get returns an object, or fails with [ErrNotFound].
	Get(ctx context.Context, name string) (data []byte, version string, err error)
	// List returns every object. Unless it takes them all at one moment, it must
	// visit them in the order of their names.
	List(ctx context.Context) ([]Object, error)
	// Delete removes an object. One that is not there is no error.
	Delete(ctx context.Context, name string) error

	// GetLease returns the lease, which is zero if there has never been one.
	GetLease(ctx context.Context) (StoredLease, error)
	// PutLease replaces the given version of the lease, or fails with [ErrExists].
	// The empty version makes the first.
	PutLease(ctx context.Context, lease Lease, replaces string) (version string, err error)

	// Describe says where an object, or [LeaseName], is to be found.
	Describe(name string) string
	// MaxSize returns how many bytes an object may have.
	MaxSize() int
}

// LeaseName stands for the lease where a [Bucket] is asked for a name.
const LeaseName = "lease"

// Object is what a listing says of an object.
type Object struct {
	Name string
	// Version differs between objects of one name whose content differs.
	Version string
	Size    int64
}

// The answers of a [Bucket] that are part of the protocol.
var (
	ErrExists   = errors.New("another writer was first")
	ErrNotFound = errors.New("there is no such object")
)

// TransientError is the failure of a request that is worth repeating.
type TransientError struct {
	Err error
	// Answered says that the store is there, and is only busy.
	Answered bool
	// RetryAfter is the pause that the store asked for, if any.
	RetryAfter time.Duration
}

func (e *TransientError) Error() string { return e.Err.Error() }

func (e *TransientError) Unwrap() error { return e.Err }
