package journal

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/reckon/reckon/journal/sign"
)

// Writer chains entries onto a log. Adding an entry costs no I/O, and one sync
// serves every entry added before it. It is safe for concurrent use.
type Writer struct {
	log Log

	mu     sync.Mutex
	synced sync.Cond // signalled when a write ends
	head   Position
	queue  []Frame
	// durable is the last entry synced, and wanted the last that anyone waits for.
	durable, wanted uint64
	flushing        bool
	shared          bool // whether the last write held several entries
	err             error
}

// NewWriter returns a writer for a log whose last entry is head.
func NewWriter(log Log, head Position) *Writer {
	w := &Writer{log: log, head: head, durable: head.Seq}
	w.synced.L = &w.mu
	return w
}

// Add numbers e, chains it and queues it. If check is not nil, it sees the
// finished entry first and can refuse it.
func (w *Writer) Add(e Entry, check func(Entry) error) (Entry, error) {
	return w.add(e, nil, check)
}

// AddSigned is like [Writer.Add] for an entry that is signed, with the digest of a state.
func (w *Writer) AddSigned(e Entry, key *sign.Key, state Hash, check func(Entry) error) (Entry, error) {
	e.Signature = &Signature{State: state}
	return w.add(e, key, check)
}

func (w *Writer) add(e Entry, key *sign.Key, check func(Entry) error) (Entry, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return Entry{}, w.err
	}
	e.Seq = w.head.Seq + 1
	e.Prev = w.head.Hash
	frame, err := Encode(e)
	if err == nil && key != nil {
		frame, err = e.Signature.complete(frame, key)
	}
	if err != nil {
		return Entry{}, err
	}
	e.Hash = frame.Hash()
	if check != nil {
		if err := check(e); err != nil {
			return Entry{}, err
		}
	}
	w.head = e.Position()
	w.queue = append(w.queue, frame)
	return e, nil
}

// Sync returns once the entries up to seq are durable. After one write fails,
// every later Add and Sync fails too.
func (w *Writer) Sync(ctx context.Context, seq uint64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	seq = min(seq, w.head.Seq)
	for w.wanted = max(w.wanted, seq); w.durable < seq; {
		switch {
		case w.err != nil:
			return w.err
		case w.flushing:
			w.synced.Wait()
		default:
			w.flush(ctx)
		}
	}
	return nil
}

// flush writes what anyone waits for, with the lock released.
func (w *Writer) flush(ctx context.Context) {
	w.flushing = true
	if w.shared {
		// The steps that the last write woke get a turn to join this one. Otherwise
		// they would fall into two groups that take turns, at half the rate.
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
	n := w.wanted - w.durable
	batch := w.queue[:n:n]
	w.queue = append([]Frame(nil), w.queue[n:]...)
	w.shared = n > 1
	w.mu.Unlock()
	err := w.log.Append(ctx, batch)
	w.mu.Lock()
	w.flushing = false
	if err != nil {
		w.err = fmt.Errorf("write the journal: %w", err)
	} else {
		w.durable = batch[len(batch)-1].Seq
	}
	w.synced.Broadcast()
}
