package relay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
)

const (
	requestTimeout = 5 * time.Second
	// A batch ends at this many events or bytes. The server allows 1,000 events.
	batchEvents, batchBytes = 500, 4 << 20
	// headerRoom is left in each message for its headers, beside the stack's subject.
	headerRoom = 400
	// rounds bounds how often one send starts over because another relay got ahead.
	rounds = 5
)

// errOvertaken says that the stack's last event is not the one that a batch expected.
var errOvertaken = errors.New("something else is publishing this stack's events")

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
}

// catchUp sends every durable entry that the stream lacks.
func (s *sender) catchUp(ctx context.Context) (err error) {
	for range rounds {
		if err = s.round(ctx); err == nil {
			return nil
		}
		// Whatever went wrong, the batch may have been stored.
		s.located = false
		if !errors.Is(err, errOvertaken) {
			break
		}
	}
	return s.explain(err)
}

// explain swaps a timeout for its cause, where that is a missing permission: the
// server drops such a request and complains about it separately.
func (s *sender) explain(err error) error {
	if last := s.conn.LastError(); err != nil && errors.Is(last, nats.ErrPermissionViolation) {
		return last
	}
	return err
}

func (s *sender) round(ctx context.Context) (err error) {
	if !s.located {
		if s.limits, err = prepare(ctx, s.conn); err != nil {
			return err
		}
		if s.at, err = s.locate(ctx); err != nil {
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
		if err := b.add(events.FromEntry(s.stack, entry), s.limits.bytes-headerRoom-len(s.subjects())); err != nil {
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

// batch is a run of events that the server stores whole or not at all.
type batch struct {
	messages []*nats.Msg
	bytes    int
	last     journal.Position
}

func (b *batch) add(e events.Event, limit int) error {
	data, err := encode(e, limit)
	if err != nil {
		return err
	}
	b.messages = append(b.messages, &nats.Msg{Subject: e.Subject(), Data: data, Header: nats.Header{
		"Content-Type": {"application/cloudevents+json"}, jetstream.MsgIDHeader: {e.ID()},
	}})
	b.bytes, b.last = b.bytes+len(data), journal.Position{Seq: e.Seq, Hash: e.Hash}
	return nil
}

// commit stores b after the cursor, moves the cursor, and empties b.
func (s *sender) commit(ctx context.Context, b *batch) error {
	n := len(b.messages)
	if n == 0 {
		return nil
	}
	first, last := b.messages[0], b.messages[n-1]
	first.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(s.at.tail, 10))
	first.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, s.subjects())
	if n > 1 {
		id := rand.Text()
		for i, m := range b.messages {
			m.Header.Set("Nats-Batch-Id", id)
			m.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		}
		last.Header.Set("Nats-Batch-Commit", "1")
	}
	for _, m := range b.messages[:n-1] {
		if err := s.conn.PublishMsg(m); err != nil {
			return fmt.Errorf("publish events: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.conn.RequestMsgWithContext(ctx, last)
	if err != nil {
		return fmt.Errorf("publish events: %w", err)
	}
	stored, err := acknowledged(reply.Data)
	if err != nil {
		return err
	}
	s.at, s.sent = cursor{entry: b.last, own: stored, tail: stored}, s.sent+n
	*b = batch{}
	return nil
}

// The codes with which JetStream says that a stream is not as a batch expected.
const (
	wrongLastSequence  jetstream.ErrorCode = 10071
	sequenceInProgress jetstream.ErrorCode = 10164
	duplicateInBatch   jetstream.ErrorCode = 10201
)

// acknowledged returns the stream sequence at which a batch ended.
func acknowledged(reply []byte) (uint64, error) {
	var ack struct {
		jetstream.PubAck
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply, &ack); err != nil {
		return 0, fmt.Errorf("read the server's acknowledgement: %w", err)
	}
	if ack.Duplicate {
		return 0, errOvertaken
	}
	if ack.Error == nil {
		return ack.Sequence, nil
	}
	switch ack.Error.ErrorCode {
	case wrongLastSequence, sequenceInProgress, duplicateInBatch:
		return 0, fmt.Errorf("%w: %s", errOvertaken, ack.Error.Description)
	default:
		return 0, fmt.Errorf("the stream %s refuses events: %w", events.Stream, ack.Error)
	}
}
