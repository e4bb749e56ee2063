package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
)

// cursor is where a journal stands in the stream.
type cursor struct {
	// entry is the journal's last entry that the stream holds.
	entry journal.Position
	// own is the stream sequence of that entry's event.
	own uint64
	// tail is the stream sequence of the stack's last event. It differs from own
	// if another journal has used the stack's name since.
	tail uint64
}

// divergedError says that the stream holds an event that the journal does not,
// as after a restore from an older export. Nothing more is sent.
type divergedError struct {
	Stack string
	Seq   uint64
}

func (e *divergedError) Error() string {
	return fmt.Sprintf("event %d in the stream is not in the journal of %s, which has lost entries or was restored from an older copy; "+
		"restore the newer journal, or purge the subject %s%s.* to send this one's history afresh",
		e.Seq, e.Stack, events.StoredPrefix, events.StackToken(e.Stack))
}

// locate finds the journal's last event in the stream, and checks it.
func (s *sender) locate(ctx context.Context) (cursor, error) {
	request, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := openStream(request, s.conn)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return cursor{}, nil
	}
	if err != nil {
		return cursor{}, err
	}
	msg, err := stream.GetLastMsgForSubject(request, s.subjects())
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return cursor{}, nil
	}
	if err != nil {
		return cursor{}, fmt.Errorf("read the last event of %s: %w", s.stack, err)
	}
	at := cursor{tail: msg.Sequence}
	oldest, err := s.entryAfter(ctx, 0)
	if err != nil {
		return at, err
	}
	if oldest.Seq == 0 {
		// The journal's id is not known before its first entry, so look again then.
		return cursor{}, nil
	}
	if !strings.HasPrefix(msg.Header.Get(jetstream.MsgIDHeader), oldest.Journal+":") {
		msg, err = s.search(ctx, stream, oldest.Journal)
		if err != nil || msg == nil {
			return at, err
		}
	}
	var last events.Event
	if err := json.Unmarshal(msg.Data, &last); err != nil {
		return at, fmt.Errorf("read the last event of %s: %w", s.stack, err)
	}
	at.entry = journal.Position{Seq: last.Seq, Hash: last.Hash}
	at.own = msg.Sequence
	return at, s.check(ctx, at.entry, oldest)
}

// check compares a stored event with its entry, if the journal still has a trace of it.
func (s *sender) check(ctx context.Context, stored journal.Position, oldest journal.Entry) error {
	hash := oldest.Prev
	if stored.Seq+1 < oldest.Seq {
		return nil
	}
	if stored.Seq >= oldest.Seq {
		entry, err := s.entryAfter(ctx, stored.Seq-1)
		if err != nil {
			return err
		}
		hash = entry.Hash
	}
	if hash != stored.Hash {
		return &divergedError{Stack: s.stack, Seq: stored.Seq}
	}
	return nil
}

// entryAfter returns the first entry after seq, or the zero Entry.
func (s *sender) entryAfter(ctx context.Context, seq uint64) (journal.Entry, error) {
	for frame, err := range s.log.Read(ctx, seq) {
		if err != nil {
			return journal.Entry{}, err
		}
		return journal.Decode(frame)
	}
	return journal.Entry{}, nil
}

// search returns the last event of a journal, or nil, when the stack's name has
// since been used by another: a stack made anew, or one in another state folder.
// It reads the headers of the stack's events, from the last one that it knows.
func (s *sender) search(ctx context.Context, stream jetstream.Stream, id string) (*jetstream.RawStreamMsg, error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: s.subjects(), HeadersOnly: true, AckPolicy: jetstream.AckNonePolicy,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: max(s.at.own, 1),
		MemoryStorage: true, Replicas: 1, InactiveThreshold: requestTimeout + time.Second,
	})
	if err != nil {
		return nil, fmt.Errorf("search the events of %s: %w", s.stack, err)
	}
	serverLimit := cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, batchEvents)
	messages, err := consumer.Messages(jetstream.PullMaxMessages(min(batchEvents, serverLimit)))
	if err != nil {
		return nil, err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	var found uint64
	for n := range consumer.CachedInfo().NumPending {
		msg, err := messages.Next(jetstream.NextMaxWait(requestTimeout))
		if err != nil {
			return nil, fmt.Errorf("search the events of %s: %w", s.stack, err)
		}
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Consumer != n+1 {
			return nil, fmt.Errorf("search the events of %s: one was lost on the way", s.stack)
		}
		if strings.HasPrefix(msg.Headers().Get(jetstream.MsgIDHeader), id+":") {
			found = meta.Sequence.Stream
		}
	}
	if found == 0 {
		return nil, nil
	}
	return stream.GetMsg(ctx, found)
}
