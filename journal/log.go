package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// Log stores the frames of one stack. Reads may run beside an append.
type Log interface {
	// Append stores frames, which have consecutive numbers, and returns once they
	// are durable. The first must follow the log's last, or it fails with
	// [ErrFenced]; an empty log can start at any number. After any other error,
	// some leading frames may have been stored.
	Append(ctx context.Context, frames []Frame) error
	// Read yields the durable frames after seq, oldest first. An error is the
	// last thing it yields.
	Read(ctx context.Context, after uint64) iter.Seq2[Frame, error]
	// Bounds returns the first and last number held, or zeros for an empty log.
	Bounds(ctx context.Context) (first, last uint64, err error)
	// Trim drops the frames up to and including seq, which is before the last.
	Trim(ctx context.Context, through uint64) error
}

var (
	// ErrFenced says that another writer has taken over the journal.
	ErrFenced = errors.New("another run has taken over the journal")
	// ErrReadOnly is what a log opened for reading answers to a write.
	ErrReadOnly = errors.New("the journal is open for reading only")
)

// Entries yields the entries after the given one, oldest first, and checks that
// each follows the one before. A zero hash in after is taken on trust. An error
// is the last thing it yields.
func Entries(ctx context.Context, log Log, after Position) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		prev := after
		for frame, err := range log.Read(ctx, after.Seq) {
			var e Entry
			if err == nil {
				e, err = follow(prev, frame)
			}
			if !yield(e, err) || err != nil {
				return
			}
			prev = e.Position()
		}
	}
}

func follow(prev Position, f Frame) (Entry, error) {
	if f.Seq != prev.Seq+1 {
		return Entry{}, &DamageError{Seq: prev.Seq + 1, Problem: fmt.Sprintf("it is missing, and the next is entry %d", f.Seq)}
	}
	e, err := Decode(f)
	if err == nil && prev.Hash != (Hash{}) && e.Prev != prev.Hash {
		return Entry{}, &DamageError{Seq: prev.Seq, Problem: fmt.Sprintf("entry %d was written after a different one", f.Seq)}
	}
	return e, err
}
