package natslog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t testing.TB, url string) jetstream.JetStream {
	js, err := jetstream.New(testnats.Connect(t, url, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond)))
	must(t, err)
	return js
}

func serve(t *testing.T, configure ...func(*natsd.Options)) jetstream.JetStream {
	t.Parallel()
	return connect(t, testnats.Start(t, configure...).URL)
}

func mustOpen(t testing.TB, js jetstream.JetStream, name string) *Log {
	t.Helper()
	l, err := Open(t.Context(), js, name, Options{Holder: []byte(name + "'s writer")})
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func reader(t testing.TB, js jetstream.JetStream, name string) *Reader {
	r, err := NewReader(js, name)
	must(t, err)
	return r
}

// crowded puts another journal's messages between its own, and reads with no
// memory of where anything is.
type crowded struct {
	*Log
	other *Log
}

func (c crowded) Append(ctx context.Context, frames []journal.Frame) error {
	for range len(frames) % 4 {
		next := c.other.head.last + 1
		if err := c.other.Append(ctx, logtest.Frames(next, next, 1)); err != nil {
			return err
		}
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		clear(c.seen[:])
	}()
	return c.Log.Append(ctx, frames)
}

func TestLogConforms(t *testing.T) {
	for name, payload := range map[string]int32{"alone": 1 << 20, "among others with small messages": 64 << 10} {
		t.Run(name, func(t *testing.T) {
			js, made := serve(t, func(o *natsd.Options) { o.MaxPayload = payload }), 0
			logtest.Run(t, func(t *testing.T) func() journal.Log {
				made++
				var l *Log
				other := mustOpen(t, js, fmt.Sprint("other-", made))
				return func() journal.Log {
					if l != nil {
						must(t, l.Close())
					}
					if l = mustOpen(t, js, fmt.Sprint("stack-", made)); name == "alone" {
						return l
					}
					return crowded{l, other}
				}
			})
		})
	}
}

func TestReadingAMissingJournalMakesNoStream(t *testing.T) {
	js := serve(t)
	logtest.Expect(t, reader(t, js, "none"), nil)
	if _, held, err := Holder(t.Context(), js, "none"); held || err != nil {
		t.Errorf("Holder = %v, %v", held, err)
	}
	for name := range js.StreamNames(t.Context()).Name() {
		t.Errorf("the stream %s was made", name)
	}
}

func TestNamesCannotInjectSubjects(t *testing.T) {
	for _, name := range []string{"", "a.b", "*", ">", "a b", "a\r\nPUB"} {
		if _, err := NewReader(nil, name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestAServerWithoutJetStreamIsNamed(t *testing.T) {
	js := serve(t, func(o *natsd.Options) { o.JetStream = false })
	if _, err := Open(t.Context(), js, "a", Options{}); err == nil || !strings.Contains(err.Error(), "JetStream") {
		t.Fatalf("Open = %v", err)
	}
}

func TestAStreamThatCouldDiscardIsRefused(t *testing.T) {
	js := serve(t)
	for setting, change := range map[string]func(*jetstream.StreamConfig){
		"max_age":              func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"max_msgs_per_subject": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 10 },
		"discard is not new":   func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 1<<20, jetstream.DiscardOld },
		"retention":            func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"storage":              func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"allow_direct":         func(c *jetstream.StreamConfig) { c.AllowDirect = true },
	} {
		config := journalConfig()
		change(&config)
		_, err := js.CreateStream(t.Context(), config)
		must(t, err)
		if _, err := Open(t.Context(), js, "a", Options{}); err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("Open = %v, want a refusal that names %s", err, setting)
		}
		must(t, js.DeleteStream(t.Context(), journalStream))
	}
}

func TestAFullStreamFailsTheAppendAndKeepsTheRest(t *testing.T) {
	js, config, all := serve(t), journalConfig(), logtest.Frames(1, 2, 6000)
	config.MaxBytes = 10000
	_, err := js.CreateStream(t.Context(), config)
	must(t, err)
	l := mustOpen(t, js, "a")
	must(t, l.Append(t.Context(), all[:1]))
	if err := l.Append(t.Context(), all[1:]); err == nil || !strings.Contains(err.Error(), "maximum bytes") {
		t.Errorf("Append = %v", err)
	}
	logtest.Expect(t, l, all[:1])
}

func TestAMissingMessageIsDamageWithItsPosition(t *testing.T) {
	js, config, all := serve(t), journalConfig(), logtest.Frames(1, 6, 10)
	config.DenyDelete = false
	stream, err := js.CreateStream(t.Context(), config)
	must(t, err)
	l := mustOpen(t, js, "a")
	must(t, errors.Join(l.Append(t.Context(), all[:2]), l.Append(t.Context(), all[2:4]), l.Append(t.Context(), all[4:])))
	for _, c := range []struct{ message, entry uint64 }{{3, 3}, {2, 1}} {
		must(t, stream.DeleteMsg(t.Context(), c.message))
		for _, err = range reader(t, js, "a").Read(t.Context(), 0) {
			continue
		}
		if d, ok := errors.AsType[*journal.DamageError](err); !ok || d.Seq != c.entry {
			t.Errorf("got %v, want damage at entry %d", err, c.entry)
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	js := serve(t)
	must(t, mustOpen(t, js, "a").Close())
	_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: journalPrefix + "a", Header: nats.Header{formatHeader: {"2"}}})
	must(t, err)
	if _, err := Open(t.Context(), js, "a", Options{}); err == nil || !strings.Contains(err.Error(), `format "2"`) {
		t.Fatalf("Open = %v", err)
	}
}

// faulty lets a test decide what becomes of each message of a journal.
type faulty struct {
	jetstream.JetStream
	fault func() (send bool, answer error)
}

func (f faulty) PublishMsg(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (ack *jetstream.PubAck, err error) {
	send, answer := true, error(nil)
	if strings.HasPrefix(msg.Subject, journalPrefix) {
		send, answer = f.fault()
	}
	if send {
		ack, err = f.JetStream.PublishMsg(ctx, msg, opts...)
	}
	if answer != nil {
		return nil, answer
	}
	return ack, err
}

func TestALostMessageOrAnswerStoresTheBatchOnce(t *testing.T) {
	js, all := serve(t), logtest.Frames(1, 4, 10)
	all[2] = logtest.Frames(3, 3, 20<<10)[0] // which a new writer sends in two parts
	var calls atomic.Int32
	l := mustOpen(t, faulty{js, func() (bool, error) {
		switch calls.Add(1) % 3 {
		case 1:
			return false, nats.ErrTimeout
		case 2:
			return true, nats.ErrTimeout
		}
		return true, nil
	}}, "a")
	must(t, l.Append(t.Context(), all))
	logtest.Expect(t, reader(t, js, "a"), all)
	if l.head.sequence != 5 {
		t.Errorf("%d messages were stored, want a claim and four more", l.head.sequence)
	}
}

func TestAnEntryLeftInPartsIsPassedOver(t *testing.T) {
	js, all := serve(t), logtest.Frames(1, 3, 10)
	var calls atomic.Int32
	l := mustOpen(t, faulty{js, func() (bool, error) {
		if calls.Add(1) > 4 {
			return false, nats.ErrConnectionClosed
		}
		return true, nil
	}}, "a")
	must(t, l.Append(t.Context(), all[:1]))
	if l.Append(t.Context(), logtest.Frames(2, 2, 4*maxBody)) == nil {
		t.Fatal("the append succeeded")
	}
	logtest.Expect(t, reader(t, js, "a"), all[:1])
	must(t, l.Close())
	must(t, mustOpen(t, js, "a").Append(t.Context(), all[1:]))
	logtest.Expect(t, reader(t, js, "a"), all)
}

func TestFindingAnEntryTakesFewRequests(t *testing.T) {
	js, all := serve(t), logtest.Frames(1, 500, 10)
	l := mustOpen(t, js, "a")
	for i := range all {
		must(t, l.Append(t.Context(), all[i:i+1]))
	}
	must(t, l.Close())
	for _, after := range []uint64{0, 1, 137, 498, 499} {
		before := js.Conn().Stats().OutMsgs
		for f, err := range reader(t, js, "a").Read(t.Context(), after) {
			if err != nil || f.Seq != after+1 {
				t.Errorf("after %d came %d, %v", after, f.Seq, err)
			}
			break
		}
		if n := js.Conn().Stats().OutMsgs - before; n > 14 {
			t.Errorf("finding entry %d took %d requests", after+1, n)
		}
	}
}

func TestTrimmingFreesTheServersSpace(t *testing.T) {
	js, all := serve(t), logtest.Frames(1, 10, 10000)
	l, other := mustOpen(t, js, "a"), mustOpen(t, js, "b")
	must(t, other.Append(t.Context(), all[:1]))
	for i := range all {
		must(t, l.Append(t.Context(), all[i:i+1]))
	}
	must(t, l.Trim(t.Context(), 9))
	stream, err := js.Stream(t.Context(), journalStream)
	must(t, err)
	if size := stream.CachedInfo().State.Bytes; size > 25000 {
		t.Errorf("two entries of 10 kB take %d bytes", size)
	}
	logtest.Expect(t, other, all[:1])
}

func TestLargeMessagesAreReadAFewAtATimeInRepliesThatFitTheLimit(t *testing.T) {
	const maxPayload = 512 << 10
	js := serve(t, func(o *natsd.Options) { o.MaxPayload = maxPayload })
	all := logtest.Frames(1, 1, 8<<20)
	must(t, mustOpen(t, js, "a").Append(t.Context(), all))
	var mu sync.Mutex
	var asked, most, largest int
	traced, err := jetstream.New(js.Conn(), jetstream.WithClientTrace(&jetstream.ClientTrace{
		RequestSent: func(string, []byte) {
			mu.Lock()
			defer mu.Unlock()
			asked++
			most = max(most, asked)
		},
		ResponseReceived: func(_ string, reply []byte, _ nats.Header) {
			mu.Lock()
			defer mu.Unlock()
			asked--
			largest = max(largest, len(reply))
		},
	}))
	must(t, err)
	logtest.Expect(t, reader(t, traced, "a"), all)
	if most > 4 || largest > maxPayload {
		t.Errorf("%d requests were out at once, and a reply had %d bytes", most, largest)
	}
}
