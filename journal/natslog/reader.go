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
	if tail, err = r.note(parse(s.last(ctx))); err != nil {
		err = fmt.Errorf("read the journal in NATS: %w", err)
	}
	return s, tail, err
}

func (r *Reader) note(rec record, err error) (record, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rec.place != 0 && rec.place != r.seen[r.next].place {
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
	place, err := r.search(ctx, s, want, tail)
	if err != nil {
		return err
	}
	var batch []byte
	for rec, err := range r.records(ctx, s, place, tail) {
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
				if want++; !yield(f) {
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
	if first, _, _ := r.Bounds(ctx); first > want {
		return errors.New("the journal was compacted while it was being read; run the command again")
	}
	return &journal.DamageError{Seq: want, Problem: "the stream " + journalStream + " no longer holds it whole"}
}

// search returns a place in the stream from which reading soon comes to the
// entry seq, which the journal holds.
func (r *Reader) search(ctx context.Context, s subject, seq uint64, tail record) (uint64, error) {
	// The batch with seq ends at or after low. No record lies from high up to best,
	// which is at or after that end.
	low, best := uint64(1), tail
	r.mu.Lock()
	for _, rec := range r.seen {
		if rec.place > 0 && rec.last < seq {
			low = max(low, rec.place+1)
		} else if rec.place > 0 && rec.place < best.place {
			best = rec
		}
	}
	r.mu.Unlock()
	high := best.place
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
		case rec.place == 0 || rec.place >= high:
			high = probe
		case rec.last < seq:
			low = rec.place + 1
		default:
			high, best = probe, rec
		}
	}
	return cmp.Or(best.start, best.place), nil
}

// So many messages, and about so many bytes, are asked for at once. More would time
// out on a slow link, where asking again only adds to the queue.
const maxAhead, maxAheadBytes = 32, 1 << 20

// records yields the journal's records from a place up to tail. It asks for the
// next record from several places at once, and for more of them as long as no two
// give the same, as they do where other journals' messages lie between.
func (r *Reader) records(ctx context.Context, s subject, place uint64, tail record) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for ahead, largest := uint64(1), 1; place < tail.place; {
			ahead = min(ahead, maxAhead, uint64(max(maxAheadBytes/largest, 1)), tail.place-place)
			recs, errs := make([]record, ahead), make([]error, ahead)
			var requests sync.WaitGroup
			for i := range ahead {
				requests.Go(func() { recs[i], errs[i] = parse(s.from(ctx, place+i)) })
			}
			requests.Wait()
			ahead, largest = 0, 1
			for i, rec := range recs {
				if errs[i] != nil || rec.place == 0 {
					yield(rec, cmp.Or(errs[i], errors.New("the journal was removed while it was being read")))
					return
				}
				if largest = max(largest, len(rec.body)); rec.place < place {
					continue
				}
				if place, ahead = rec.place+1, ahead+2; rec.place < tail.place && !yield(r.note(rec, nil)) {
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
