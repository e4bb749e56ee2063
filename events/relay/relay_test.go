package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
)

// book is a journal that a test writes by hand.
type book struct {
	t      testing.TB
	id     string
	log    *memlog.Log
	writer *journal.Writer
	last   journal.Entry
}

func newBook(t testing.TB, id string) *book {
	log := &memlog.Log{}
	return &book{t: t, id: id, log: log, writer: journal.NewWriter(log, journal.Position{})}
}

func (b *book) add(p journal.Payload) events.Event {
	var err error
	if b.last, err = b.writer.Add(journal.Entry{Journal: b.id, Run: 1, Time: time.Now(), Payload: p}, nil); err == nil {
		err = b.writer.Sync(b.t.Context(), b.last.Seq)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	return events.FromEntry("shop", b.last)
}

// write adds n entries of alternating types, and returns the last one's event.
func (b *book) write(n int) (e events.Event) {
	for i := range n {
		step := journal.Step{Verb: journal.Create, Key: resource.Key(fmt.Sprint("object-", i/2))}
		e = b.add([]journal.Payload{journal.Begin{Step: step}, journal.Success{Step: step}}[i%2])
	}
	return e
}

func (b *book) config(url string) Config {
	return Config{Stack: "shop", Log: b.log, NATS: natsconn.Options{URL: url}}
}

func (b *book) send(url string, want int) {
	b.t.Helper()
	if sent, through, err := Send(b.t.Context(), b.config(url)); err != nil || sent != want || through != b.last.Seq {
		b.t.Fatalf("sent %d events through %d (%v), want %d through %d", sent, through, err, want, b.last.Seq)
	}
}

// stored returns the events of one journal in the stream.
func stored(t testing.TB, url, id string) (all []events.Event) {
	t.Helper()
	for e, err := range events.Subscribe(t.Context(), testnats.Connect(t, url), events.Subscription{StopAtEnd: true}) {
		if err != nil {
			t.Fatal(err)
		}
		if e.Journal == id {
			all = append(all, e)
		}
	}
	return all
}

// isStored checks that the stream holds the whole journal, once and in order.
func (b *book) isStored(url string) {
	b.t.Helper()
	previous := events.Event{Journal: b.id}
	for _, e := range stored(b.t, url, b.id) {
		if !e.Follows(previous) {
			b.t.Fatalf("event %d comes after event %d", e.Seq, previous.Seq)
		}
		previous = e
	}
	if previous.Hash != b.last.Hash {
		b.t.Fatalf("the stream ends at event %d, and the journal at %d", previous.Seq, b.last.Seq)
	}
}

// storedThrough returns the number of the last entry that the stream holds, or zero.
func storedThrough(ctx context.Context, config Config) (uint64, error) {
	conn, err := dial(ctx, config.NATS)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	s := sender{conn: conn, stack: config.Stack, log: config.Log}
	at, err := s.locate(ctx)
	return at.entry.Seq, err
}

func (b *book) awaitStored(url string) {
	b.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(b.t.Context(), 2*time.Second)
		through, err := storedThrough(ctx, b.config(url))
		cancel()
		if through == b.last.Seq {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("relayed through %d of %d: %v", through, b.last.Seq, err)
		}
	}
}

func makeStream(t *testing.T, url string, config jetstream.StreamConfig) {
	config.Name, config.Subjects = events.Stream, []string{events.StoredPrefix + ">"}
	js, err := jetstream.New(testnats.Connect(t, url))
	if err == nil {
		_, err = js.CreateStream(t.Context(), config)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestBacklogIsSentOnce(t *testing.T) {
	url, b := testnats.Start(t).URL, newBook(t, "j")
	b.write(1201)
	if through, err := storedThrough(t.Context(), b.config(url)); through != 0 || err != nil {
		t.Fatalf("before the stream exists: %d, %v", through, err)
	}
	b.send(url, 1201)
	b.send(url, 0)
	b.write(1)
	b.send(url, 1)
	b.isStored(url)
}

func TestStreamWithoutAtomicBatchesStillGetsEveryEvent(t *testing.T) {
	url, b := testnats.Start(t).URL, newBook(t, "j")
	makeStream(t, url, jetstream.StreamConfig{})
	b.write(20)
	b.send(url, 20)
	b.isStored(url)
}

func TestOutageLongerThanTheDuplicateWindowOnlyDelaysEvents(t *testing.T) {
	t.Parallel()
	server, b := testnats.StartProcess(t), newBook(t, "j")
	makeStream(t, server.URL, jetstream.StreamConfig{AllowAtomicPublish: true, Duplicates: 100 * time.Millisecond})
	warnings := make(chan error, 100)
	config := b.config(server.URL)
	config.Warn = func(err error) { warnings <- err }
	r := Start(config)
	for i := range 3 {
		r.Observe(b.write(700))
		time.Sleep(time.Duration(i+1) * 10 * time.Millisecond) // so that some kills land within a batch
		server.Kill()
		r.Observe(b.write(10))
		<-warnings
		time.Sleep(150 * time.Millisecond)
		server.Restart()
		b.awaitStored(server.URL)
	}
	if err := r.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.isStored(server.URL)
}

func TestKillingTheStreamsLeaderLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster, b := testnats.StartCluster(t), newBook(t, "j")
	r := Start(b.config(cluster.URL))
	r.Observe(b.write(10))
	b.awaitStored(cluster.URL)
	leader := cluster.Leader(events.Stream)
	r.Observe(b.write(3000))
	time.Sleep(linger)
	leader.Kill()
	r.Observe(b.write(100))
	b.awaitStored(cluster.URL)
	if err := r.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	// A new consumer can be placed on any node, even one that is dead or behind.
	leader.Restart()
	cluster.AwaitReplicas(events.Stream)
	b.isStored(cluster.URL)
}

func TestRelaysThatRaceOrAreCutOffRepeatNothing(t *testing.T) {
	url, b := testnats.Start(t).URL, newBook(t, "j")
	makeStream(t, url, jetstream.StreamConfig{AllowAtomicPublish: true, Duplicates: 100 * time.Millisecond})
	for round := range 6 {
		b.write(600)
		var wg sync.WaitGroup
		for i := range 3 {
			wg.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+round*i*10)*time.Millisecond)
				defer cancel()
				_, _, _ = Send(ctx, b.config(url))
			})
		}
		wg.Wait()
	}
	if _, _, err := Send(t.Context(), b.config(url)); err != nil {
		t.Fatal(err)
	}
	b.isStored(url)
}

func TestServerThatNeverAnswersHoldsNothingUp(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	b := newBook(t, "j")
	r := Start(b.config("nats://" + silent.Addr().String()))
	for range 2 * passingBuffer {
		r.Observe(b.write(1))
		r.Observe(events.Event{Stack: "shop", Data: events.Progress{}})
	}
	if err := r.Close(t.Context()); err == nil || !strings.Contains(err.Error(), silent.Addr().String()) {
		t.Errorf("Close says %v", err)
	}
}

func TestStackMadeAnewUnderTheSameNameStartsItsOwnSequence(t *testing.T) {
	url, old, anew := testnats.Start(t).URL, newBook(t, "old"), newBook(t, "new")
	old.write(9)
	old.send(url, 9)
	r := Start(anew.config(url)) // before the journal has an id
	time.Sleep(linger)
	r.Observe(anew.write(4))
	if err := r.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	old.write(2)
	old.send(url, 2)
	anew.send(url, 0)
	old.isStored(url)
	anew.isStored(url)
}

func TestCompactedJournalCarriesOnAndAGapIsReported(t *testing.T) {
	url, b := testnats.Start(t).URL, newBook(t, "j")
	b.write(5)
	b.send(url, 5)
	b.write(5)
	_ = b.log.Trim(t.Context(), 5)
	b.send(url, 5)
	b.isStored(url)

	b.write(10)
	_ = b.log.Trim(t.Context(), 15)
	var warning error
	config := b.config(url)
	config.Warn = func(err error) { warning = err }
	if sent, through, err := Send(t.Context(), config); sent != 5 || through != 20 || err != nil {
		t.Fatalf("sent %d through %d: %v", sent, through, err)
	}
	if warning == nil || !strings.Contains(warning.Error(), "entries 11 to 15") {
		t.Errorf("the warning is %v", warning)
	}
}

func TestJournalThatDiffersFromTheStreamIsRefused(t *testing.T) {
	url, b := testnats.Start(t).URL, newBook(t, "j")
	b.write(6)
	b.send(url, 6)
	for _, length := range []int{3, 6, 9} {
		other := newBook(t, "j")
		other.write(length)
		var diverged *divergedError
		if _, _, err := Send(t.Context(), other.config(url)); !errors.As(err, &diverged) || diverged.Seq != 6 {
			t.Errorf("a journal of %d entries: %v", length, err)
		}
	}
	b.isStored(url)
}

func TestOversizeEventsAreShortenedAndMarked(t *testing.T) {
	url, b := testnats.Start(t, func(o *natsd.Options) { o.MaxPayload = 8 << 10 }).URL, newBook(t, "j")
	long := strings.Repeat("é<", 20<<10)
	quoted, _ := json.Marshal(long)
	step := journal.Step{Key: "big"}
	for _, p := range []journal.Payload{
		journal.RunStarted{Actor: journal.Actor{Message: long}, Settings: map[string]string{"target": long}},
		journal.Begin{Step: step, Diff: []resource.FieldChange{{Path: "data", After: quoted}}},
		journal.Begin{Step: step, Diff: make([]resource.FieldChange, 50000)},
		journal.Failure{Step: step, Error: long},
		journal.Outputs{Step: step, Message: long},
		journal.Note{Message: long},
		journal.Note{Message: long, Violation: &journal.Violation{}},
		journal.RunFinished{Skipped: make([]journal.Hold, 10000)},
		journal.Success{Step: step},
	} {
		b.add(p)
	}
	b.send(url, 9)
	b.isStored(url)
	all := stored(t, url, "j")
	for i, e := range all {
		if e.Shortened != (i < 8) {
			t.Errorf("event %d has shortened=%v", e.Seq, e.Shortened)
		}
	}
	if d := all[1].Data.(events.StepStarted); d.Key != "big" || !d.Diff[0].Shortened || d.Diff[0].Path != "data" {
		t.Errorf("the long value became %+v", d)
	}
}

func TestPassingEventsArePublishedAndNotStored(t *testing.T) {
	url, b := testnats.Start(t).URL, newBook(t, "j")
	r := Start(b.config(url))
	r.Observe(b.write(1))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for e, err := range events.Subscribe(ctx, testnats.Connect(t, url), events.Subscription{Passing: true}) {
		if got = append(got, e.Subject()); err != nil || len(got) == 3 {
			break
		} else if e.Seq == 1 {
			r.Observe(events.Event{Stack: "shop", Data: events.OutputLine{Line: "hello"}})
			r.Observe(b.add(journal.Success{}))
		}
	}
	if want := "[reckon.events.shop.step-started reckon.passing.shop.output-line reckon.events.shop.step-finished]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
	if err := r.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.isStored(url)
}

func TestUnsuitableServerIsNamed(t *testing.T) {
	b := newBook(t, "j")
	b.write(1)
	plain, queue := testnats.Start(t, func(o *natsd.Options) { o.JetStream = false }).URL, testnats.Start(t).URL
	makeStream(t, queue, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy})
	for url, want := range map[string]string{plain: "no JetStream", queue: "retention"} {
		if _, _, err := Send(t.Context(), b.config(url)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkSend relays the 3,000 entries of a 1,000-object run to a real server.
func BenchmarkSend(b *testing.B) {
	url := testnats.StartProcess(b).URL
	book := newBook(b, "j")
	for b.Loop() {
		b.StopTimer()
		book.write(3000)
		b.StartTimer()
		book.send(url, 3000)
	}
}

func TestAServerWithLowLimitsStillGetsEveryEvent(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t, func(o *natsd.Options) { o.JetStreamLimits = natsd.JSLimitOpts{MaxBatchSize: 40, MaxRequestBatch: 10} }).URL
	b, other := newBook(t, "j"), newBook(t, "k")
	b.write(100)
	b.send(url, 100)
	other.write(41) // its relay has to search the stream, and its last event passes the limit
	other.send(url, 41)
	b.isStored(url)
	other.isStored(url)
}

func TestALeafNodeIsNotTakenForACluster(t *testing.T) {
	t.Parallel()
	hub, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	server, b := testnats.Start(t, func(o *natsd.Options) {
		o.ServerName, o.JetStreamDomain = "edge", "edge"
		o.LeafNode.Remotes = []*natsd.RemoteLeafOpts{{URLs: natsd.RoutesFromStr("nats://" + hub.Addr().String())}}
	}), newBook(t, "j")
	b.write(2)
	b.send(server.URL, 2)
}

func TestAStreamWithDirectReadsIsResumed(t *testing.T) {
	t.Parallel()
	url, b := testnats.Start(t).URL, newBook(t, "j")
	makeStream(t, url, jetstream.StreamConfig{AllowDirect: true, AllowAtomicPublish: true})
	for range 2 {
		b.write(3)
		b.send(url, 3)
	}
	b.isStored(url)
}

func TestABacklogCrossesASlowLink(t *testing.T) {
	if os.Getenv("RECKON_SOAK") == "" {
		t.Skip("it takes 8 s; set RECKON_SOAK=1")
	}
	t.Parallel()
	url, b := testnats.Start(t).URL, newBook(t, "j")
	inPieces := func(server io.Writer, client io.Reader) {
		var err error
		for piece := make([]byte, 8<<10); err == nil; time.Sleep(100 * time.Millisecond) {
			var n int
			if n, err = client.Read(piece); err == nil {
				_, err = server.Write(piece[:n])
			}
		}
	}
	b.write(1000)
	b.send(testnats.Link(t, url, inPieces, testnats.Unchanged), 1000)
}
