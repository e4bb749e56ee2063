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

// batch is a run of events that the server stores whole or not at all.
type batch struct {
	messages []*nats.Msg
	bytes    int
	// last is the entry of the last event.
	last journal.Position
}

// add adds an event, shortened to limit bytes if need be.
func (b *batch) add(e events.Event, limit int) error {
	data, err := encode(e, limit)
	if err != nil {
		return err
	}
	b.messages = append(b.messages, &nats.Msg{Subject: e.Subject(), Data: data, Header: nats.Header{
		"Content-Type": {"application/cloudevents+json"}, jetstream.MsgIDHeader: {e.ID()},
	}})
	b.bytes += len(data)
	b.last = journal.Position{Seq: e.Seq, Hash: e.Hash}
	return nil
}

// commit stores b after the cursor, moves the cursor, and empties b.
func (s *sender) commit(ctx context.Context, b *batch) error {
	n := len(b.messages)
	if n == 0 {
		return nil
	}
	first := b.messages[0]
	last := b.messages[n-1]
	// The server takes the batch only if nothing has been added since the cursor was read.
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
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(b.bytes/slowestLink)*time.Second)
	defer cancel()
	reply, err := s.conn.RequestMsgWithContext(ctx, last)
	if err != nil {
		return fmt.Errorf("publish events: %w", err)
	}
	stored, err := acknowledged(reply.Data, n)
	if errors.Is(err, errBatchDropped) {
		s.dropped = n
	}
	if err != nil {
		return err
	}
	s.at = cursor{entry: b.last, own: stored, tail: stored}
	s.sent += n
	*b = batch{}
	return nil
}

// The server's codes for a batch that it does not store. Only the last message is
// answered, so a batch that passed a limit earlier on is called incomplete.
const (
	batchIncomplete jetstream.ErrorCode = 10176
	batchTooLarge   jetstream.ErrorCode = 10199
	// headerUnsupported comes from a stream whose leader is older than the server that was dialled.
	headerUnsupported jetstream.ErrorCode = 10177
	duplicateInBatch  jetstream.ErrorCode = 10201
)

// acknowledged returns the stream sequence at which a batch of n events ended.
func acknowledged(reply []byte, n int) (uint64, error) {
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
	case jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant, duplicateInBatch:
		return 0, fmt.Errorf("%w: %s", errOvertaken, ack.Error.Description)
	case batchIncomplete, batchTooLarge, headerUnsupported:
		if n > 1 {
			return 0, errBatchDropped
		}
	}
	return 0, fmt.Errorf("the stream %s refuses events: %w", events.Stream, ack.Error)
}
