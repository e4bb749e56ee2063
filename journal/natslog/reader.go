package natslog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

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
	// seen holds recent records without their bodies, to narrow a search.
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
	tail, err = r.note(parse(s.last(ctx)))
	if err != nil {
		err = fmt.Errorf("read the journal in NATS: %w", err)
	}
	return s, tail, err
}

// note remembers a record that was read, and passes its arguments on.
func (r *Reader) note(rec record, err error) (record, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rec.sequence != 0 && rec.sequence != r.seen[r.next].sequence {
		r.next = (r.next + 1) % len(r.seen)
		r.seen[r.next] = rec
		r.seen[r.next].body = nil
	}
	return rec, err
}

// Bounds implements [journal.Log].
func (r *Reader) Bounds(ctx context.Context) (first, last uint64, err error) {
	_, tail, err := r.tail(ctx)
	return tail.first, tail.last, err
}

// Read implements [journal.Log].
func (r *Reader) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		if err := r.read(ctx, after, func(f journal.Frame) bool { return yield(f, nil) }); err != nil {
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
			continue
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
			break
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
		if rec.sequence > 0 && rec.last < seq {
			low = max(low, rec.sequence+1)
		} else if rec.sequence > 0 && rec.sequence < best.sequence {
			best = rec
		}
	}
	r.mu.Unlock()
	high := best.sequence
	for probes := 0; low < high && best.last-best.count >= seq; probes++ {
		probe := low + (high-low)/2
		switch {
		case probes == 0 && (seq == tail.first || low > 1):
			probe = low // a whole replay, or a reader going on from where it stopped
		case probes == 0:
			probe = high - 1 // the end of the journal, behind a claim
		}
		rec, err := r.note(parse(s.from(ctx, probe)))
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

// So many messages, and about so many bytes, are asked for at once. More would time
// out on a slow link, where asking again only adds to the queue.
const maxAhead, maxAheadBytes = 32, 1 << 20

// records yields the journal's records from a sequence up to tail. It asks for the
// next record from several sequences at once, and for more of them as long as no two
// give the same, as they do where other journals' messages lie between.
func (r *Reader) records(ctx context.Context, s subject, sequence uint64, tail record) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		ahead := uint64(1)
		largest := 1
		for sequence < tail.sequence {
			ahead = min(ahead, maxAhead, uint64(max(maxAheadBytes/largest, 1)), tail.sequence-sequence)
			recs := make([]record, ahead)
			errs := make([]error, ahead)
			var requests sync.WaitGroup
			for i := range ahead {
				requests.Go(func() { recs[i], errs[i] = parse(s.from(ctx, sequence+i)) })
			}
			requests.Wait()
			ahead = 0
			largest = 1
			for i, rec := range recs {
				if errs[i] != nil || rec.sequence == 0 {
					yield(rec, cmp.Or(errs[i], errors.New("the journal was removed while it was being read")))
					return
				}
				largest = max(largest, len(rec.body))
				if rec.sequence < sequence {
					continue
				}
				sequence = rec.sequence + 1
				ahead += 2
				if rec.sequence < tail.sequence && !yield(r.note(rec, nil)) {
					return
				}
			}
		}
		yield(tail, nil)
	}
}

// Append returns [journal.ErrReadOnly].
func (*Reader) Append(context.Context, []journal.Frame) error { return journal.ErrReadOnly }

// Trim returns [journal.ErrReadOnly].
func (*Reader) Trim(context.Context, uint64) error { return journal.ErrReadOnly }
