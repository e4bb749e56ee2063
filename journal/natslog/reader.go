package natslog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/journal"
)

// Reader is a [journal.Log] that only reads. A journal or a stream that does not
// exist reads as empty. It is safe for concurrent use.
type Reader struct {
	js   jetstream.JetStream
	name string

	mu     sync.Mutex
	stream jetstream.Stream // nil until it is found
	// seen is a ring of recent records without their bodies, to narrow a search. The
	// latest is at next.
	seen [256]record
	next int
}

// NewReader returns a reader of the named journal. The name is one token of a
// subject.
func NewReader(js jetstream.JetStream, name string) (*Reader, error) {
	return &Reader{js: js, name: name}, checkName(name)
}

// tail returns the journal's subject and its last record, or the zero record.
func (r *Reader) tail(ctx context.Context) (s subject, tail record, err error) {
	r.mu.Lock()
	if r.stream == nil {
		r.stream, err = find(ctx, r.js, journalStream)
	}
	s = subject{r.js, r.stream, journalPrefix + r.name}
	r.mu.Unlock()
	if s.stream == nil {
		return s, tail, err
	}
	tail, err = parse(s.last(ctx))
	if err != nil {
		return s, tail, fmt.Errorf("read the journal in NATS: %w", err)
	}
	r.remember(tail)
	return s, tail, nil
}

// remember keeps where a record is, for later searches.
func (r *Reader) remember(rec record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rec.sequence != 0 && rec.sequence != r.seen[r.next].sequence {
		r.next = (r.next + 1) % len(r.seen)
		r.seen[r.next] = rec
		r.seen[r.next].body = nil
	}
}

// Bounds implements [journal.Log].
func (r *Reader) Bounds(ctx context.Context) (first, last uint64, err error) {
	_, tail, err := r.tail(ctx)
	return tail.first, tail.last, err
}

// Read implements [journal.Log].
func (r *Reader) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		err := r.read(ctx, after, func(f journal.Frame) bool { return yield(f, nil) })
		if err != nil {
			yield(journal.Frame{}, err)
		}
	}
}

func (r *Reader) read(ctx context.Context, after uint64, yield func(journal.Frame) bool) error {
	s, tail, err := r.tail(ctx)
	if err != nil || after >= tail.last {
		return err
	}
	want := max(after+1, tail.first)
	sequence, err := r.search(ctx, s, want, tail)
	if err != nil {
		return err
	}
	var batch []byte
	for rec, err := range r.records(ctx, s, sequence, tail) {
		if err != nil {
			return err
		}
		if rec.start == 0 {
			batch = rec.body
		} else {
			batch = append(batch, rec.body...)
		}
		if rec.count == 0 {
			continue // The batch is not complete yet.
		}
		for _, f := range unpack(batch, rec) {
			if f.Seq == want {
				want++
				if !yield(f) {
					return nil
				}
			}
		}
		if want <= rec.last {
			break // The batch should have held the entry, and did not.
		}
	}
	if want > tail.last {
		return nil
	}
	first, _, _ := r.Bounds(ctx)
	if first > want {
		return errors.New("the journal was compacted while it was being read; run the command again")
	}
	return &journal.DamageError{Seq: want, Problem: "the stream " + journalStream + " no longer holds it whole"}
}

// search returns a sequence in the stream from which reading soon comes to the
// entry seq, which the journal holds.
func (r *Reader) search(ctx context.Context, s subject, seq uint64, tail record) (uint64, error) {
	// The batch with seq ends at or after low. No record lies from high up to best,
	// which is at or after that end.
	low := uint64(1)
	best := tail
	r.mu.Lock()
	for _, rec := range r.seen {
		switch {
		case rec.sequence == 0: // an unused place in the ring
		case rec.last < seq:
			low = max(low, rec.sequence+1)
		case rec.sequence < best.sequence:
			best = rec
		}
	}
	r.mu.Unlock()
	high := best.sequence
	for probes := 0; low < high && best.startsAfter(seq); probes++ {
		probe := low + (high-low)/2
		// The first probe is a guess: a whole replay, or a reader that goes on from where
		// it stopped, wants the low end.
		likelyLow := seq == tail.first || low > 1
		switch {
		case probes == 0 && likelyLow:
			probe = low
		case probes == 0:
			probe = high - 1 // the end of the journal, behind a claim
		}
		rec, err := parse(s.from(ctx, probe))
		r.remember(rec)
		switch {
		case err != nil:
			return 0, err
		case rec.sequence == 0 || rec.sequence >= high:
			high = probe
		case rec.last < seq:
			low = rec.sequence + 1
		default:
			high = probe
			best = rec
		}
	}
	return cmp.Or(best.start, best.sequence), nil
}

const (
	// At most so many messages, and about so many bytes, are asked for at once.
	maxAhead      = 32
	maxAheadBytes = 1 << 20
	// slowRound is how long the answers may take before fewer are asked for. A server
	// drops a client that it cannot write to for long.
	slowRound = time.Second
)

// records yields the journal's records from a sequence up to tail. It asks for the
// next record from several sequences at once. Where other journals' messages lie between,
// several of those give the same record, so it asks for twice as many as were of use.
func (r *Reader) records(ctx context.Context, s subject, sequence uint64, tail record) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		ahead := 1
		for sequence < tail.sequence {
			began := time.Now()
			recs, err := readAhead(ctx, s, sequence, min(uint64(ahead), tail.sequence-sequence))
			ahead = nextAhead(recs, time.Since(began))
			for _, rec := range recs {
				sequence = rec.sequence + 1
				r.remember(rec)
				if rec.sequence < tail.sequence && !yield(rec, nil) {
					return
				}
			}
			if err != nil {
				yield(record{}, err)
				return
			}
		}
		yield(tail, nil)
	}
}

// readAhead asks for the next record from each of n sequences, and returns the distinct
// ones in order, as far as the first error.
func readAhead(ctx context.Context, s subject, sequence, n uint64) ([]record, error) {
	answers := make([]record, n)
	errs := make([]error, n)
	var requests sync.WaitGroup
	for i := range n {
		requests.Go(func() { answers[i], errs[i] = parse(s.from(ctx, sequence+i)) })
	}
	requests.Wait()

	var distinct []record
	for i, rec := range answers {
		switch {
		case errs[i] != nil:
			return distinct, errs[i]
		case rec.sequence == 0:
			return distinct, errors.New("the journal was removed while it was being read")
		case rec.sequence >= sequence:
			distinct = append(distinct, rec)
			sequence = rec.sequence + 1
		}
	}
	return distinct, nil
}

// nextAhead returns how many records to ask for, given those that the last round gave.
func nextAhead(recs []record, took time.Duration) int {
	if took > slowRound {
		return max(len(recs)/2, 1)
	}
	largest := 1
	for _, rec := range recs {
		largest = max(largest, len(rec.body))
	}
	return max(min(2*len(recs), maxAhead, maxAheadBytes/largest), 1)
}

// Append returns [journal.ErrReadOnly].
func (*Reader) Append(context.Context, []journal.Frame) error { return journal.ErrReadOnly }

// Trim returns [journal.ErrReadOnly].
func (*Reader) Trim(context.Context, uint64) error { return journal.ErrReadOnly }
