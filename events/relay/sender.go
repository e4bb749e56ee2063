package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
)

const (
	requestTimeout = 5 * time.Second
	// slowestLink is the rate, in bytes a second, at which a batch is still waited for.
	slowestLink = 32 << 10
	// A batch ends at this many events or bytes. A server allows 1,000 events by default,
	// and each batch costs it a store of its own and several syncs.
	batchEvents = 1000
	batchBytes  = 4 << 20
	// headerRoom is left in each message for its headers, beside the stack's subject.
	headerRoom = 400
	// rounds bounds how often one send starts over because another relay got ahead.
	rounds = 5
)

// errOvertaken says that the stack's last event is not the one that a batch expected.
var errOvertaken = errors.New("something else is publishing this stack's events")

// errBatchDropped says that the server did not keep a batch, and may keep a shorter one.
var errBatchDropped = errors.New("the server dropped a batch of events")

// sender moves one stack's entries over one connection.
type sender struct {
	conn  *nats.Conn
	stack string
	log   journal.Log
	warn  func(error)

	// limits and at are known while located is true.
	located bool
	limits  limits
	at      cursor
	sent    int
	// dropped is the length of the last batch that the server dropped, or zero.
	dropped int
}

// catchUp sends every durable entry that the stream lacks.
func (s *sender) catchUp(ctx context.Context) (err error) {
	for overtaken := 0; overtaken < rounds; {
		err = s.round(ctx)
		if err == nil {
			return nil
		}
		// Whatever went wrong, the batch may have been stored.
		s.located = false
		if errors.Is(err, errOvertaken) {
			overtaken++
		} else if !errors.Is(err, errBatchDropped) {
			break
		}
	}
	return s.explain(err)
}

// explain swaps a timeout for its cause, where that is a missing permission: the
// server drops such a request and complains about it separately.
func (s *sender) explain(err error) error {
	last := s.conn.LastError()
	if err != nil && errors.Is(last, nats.ErrPermissionViolation) {
		return last
	}
	return err
}

// round finds where the stream stands, unless that is known, and sends what follows.
func (s *sender) round(ctx context.Context) (err error) {
	if !s.located {
		s.limits, err = prepare(ctx, s.conn)
		if err != nil {
			return err
		}
		if s.dropped > 0 { // a server does not publish its limit
			s.limits.events = min(s.limits.events, s.dropped/2)
		}
		s.at, err = s.locate(ctx)
		if err != nil {
			return err
		}
		s.located = true
	}
	after, err := s.start(ctx)
	if err != nil {
		return err
	}
	var b batch
	for entry, err := range journal.Entries(ctx, s.log, after) {
		if err != nil {
			return errors.Join(s.commit(ctx, &b), err)
		}
		room := s.limits.bytes - headerRoom - len(s.subjects())
		if err := b.add(events.FromEntry(s.stack, entry), room); err != nil {
			return err
		}
		if len(b.messages) >= s.limits.events || b.bytes >= batchBytes {
			if err := s.commit(ctx, &b); err != nil {
				return err
			}
		}
	}
	return s.commit(ctx, &b)
}

// start returns the entry to read after, which is the last one sent unless the
// journal has been compacted beyond it.
func (s *sender) start(ctx context.Context) (journal.Position, error) {
	first, _, err := s.log.Bounds(ctx)
	if err != nil || first <= s.at.entry.Seq+1 {
		return s.at.entry, err
	}
	if s.warn != nil {
		s.warn(fmt.Errorf("entries %d to %d were compacted before they were sent, so subscribers will see a gap", s.at.entry.Seq+1, first-1))
	}
	return journal.Position{Seq: first - 1}, nil
}

// subjects matches every stored event of the stack.
func (s *sender) subjects() string {
	return events.StoredPrefix + events.StackToken(s.stack) + ".*"
}
