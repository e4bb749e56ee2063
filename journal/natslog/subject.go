package natslog

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/natsretry"
)

// subject is one subject of a stream.
type subject struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	name   string
}

// last returns the subject's last message, or nil.
func (s subject) last(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.stream.GetLastMsgForSubject(ctx, s.name)
	})
}

// from returns the subject's first message at or after a sequence in the stream, or nil.
func (s subject) from(ctx context.Context, sequence uint64) (*jetstream.RawStreamMsg, error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.stream.GetMsg(ctx, sequence, jetstream.WithGetMsgSubject(s.name))
	})
}

func (s subject) get(ctx context.Context, request func(context.Context) (*jetstream.RawStreamMsg, error)) (*jetstream.RawStreamMsg, error) {
	msg, err := natsretry.Do(ctx, s.js.Conn(), request)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// put stores a message if the subject's last is at the given sequence, and returns
// the new message's sequence. It makes one attempt.
func (s subject) put(ctx context.Context, after uint64, header nats.Header, data []byte) (uint64, error) {
	ack, err := s.js.PublishMsg(ctx, &nats.Msg{Subject: s.name, Header: header, Data: data},
		jetstream.WithExpectLastSequencePerSubject(after), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// overtaken reports whether a message was refused because another was stored, or
// was about to be, after the one that it expected.
func overtaken(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}
