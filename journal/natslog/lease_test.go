package natslog

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

// expire does to every lease what time does.
func expire(t *testing.T, js jetstream.JetStream) {
	stream, err := js.Stream(t.Context(), leaseStream)
	must(t, err)
	must(t, stream.Purge(t.Context()))
}

// freeze stops a log's renewals, as a pause of its process does.
func freeze(l *Log) {
	l.lose(nil)
	l.renewer.Wait()
	l.held, l.lose = context.WithCancelCause(context.Background())
}

func TestASecondWriterIsToldWhoHoldsTheLeaseOrWaits(t *testing.T) {
	js := serve(t)
	first := mustOpen(t, js, "a")
	_, err := Open(t.Context(), js, "a", Options{})
	if held, ok := errors.AsType[*HeldError](err); !ok || string(held.Holder) != "a's writer" {
		t.Fatalf("Open = %v, want the holder's name", err)
	}
	all := logtest.Frames(1, 2, 10)
	second, err := Open(t.Context(), js, "a", Options{Wait: time.Minute, Waiting: func([]byte) {
		must(t, errors.Join(first.Append(t.Context(), all[:1]), first.Close()))
	}})
	must(t, err)
	must(t, errors.Join(second.Append(t.Context(), all[1:]), second.Close()))
	if _, held, err := Holder(t.Context(), js, "a"); held || err != nil {
		t.Errorf("after Close, Holder = %v, %v", held, err)
	}
}

func TestADeadWritersLeaseIsWaitedOutAndThatWriterIsFenced(t *testing.T) {
	js, config, all := serve(t), leaseConfig(), logtest.Frames(1, 2, 10)
	config.MaxAge = 3 * time.Second
	_, err := js.CreateStream(t.Context(), config)
	must(t, err)
	paused := mustOpen(t, js, "a")
	must(t, paused.Append(t.Context(), all[:1]))
	freeze(paused)

	next := mustOpen(t, js, "a")
	if err := paused.Append(t.Context(), logtest.Frames(2, 2, 99)); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("the old writer's append: %v, want ErrFenced", err)
	}
	must(t, paused.Close())
	if _, held, _ := Holder(t.Context(), js, "a"); !held {
		t.Error("the old writer gave up the new one's lease")
	}
	must(t, next.Append(t.Context(), all[1:]))
	logtest.Expect(t, next, all)
}

func TestAnIdleWriterLearnsThatItsLeaseWentToAnother(t *testing.T) {
	for name, finished := range map[string]bool{"that still runs": false, "that has finished": true} {
		t.Run(name, func(t *testing.T) {
			js := serve(t)
			old := mustOpen(t, js, "a")
			freeze(old)
			expire(t, js)
			if next := mustOpen(t, js, "a"); finished {
				must(t, next.Close())
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := old.renew(ctx); !errors.Is(err, journal.ErrFenced) {
				t.Errorf("renewing ended with %v, want ErrFenced", err)
			}
		})
	}
}

func TestAWriterOutlastsARestartInWhichItsLeaseLapsed(t *testing.T) {
	t.Parallel()
	server, all := testnats.Start(t), logtest.Frames(1, 2, 10)
	js := connect(t, server.URL)
	l := mustOpen(t, js, "a")
	must(t, l.Append(t.Context(), all[:1]))
	expire(t, js)
	server.Stop()
	appended := make(chan error)
	go func() { appended <- l.Append(t.Context(), all[1:]) }()
	server.Restart()
	must(t, <-appended)
	logtest.Expect(t, l, all)
	for held := false; !held; must(t, pause.For(l.Held(), watchEvery)) {
		_, held, _ = Holder(t.Context(), js, "a")
	}
}

func TestAServerThatLostAcknowledgedMessagesIsReported(t *testing.T) {
	js := serve(t)
	l := mustOpen(t, js, "a")
	freeze(l)
	must(t, l.Append(t.Context(), logtest.Frames(1, 1, 10)))
	must(t, l.journal.stream.Purge(t.Context()))
	if err := l.Append(t.Context(), logtest.Frames(2, 2, 10)); err == nil || !strings.Contains(err.Error(), "has lost messages") {
		t.Errorf("Append = %v", err)
	}
}
