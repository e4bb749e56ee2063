package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/events/relay"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal/logtest"
)

func jetStreamAt(t *testing.T, url string) jetstream.JetStream {
	js, err := jetstream.New(testnats.Connect(t, url))
	must(t, err)
	return js
}

func TestAnAccountThatRequiresASizeGetsOneForEachStream(t *testing.T) {
	for name, c := range map[string]struct {
		limits         string
		taken, journal int64
	}{
		"a small account":     {limits: "max_file: 100MB", journal: 40 << 20},
		"a limit on a stream": {limits: "max_file: 100MB, disk_max_stream_bytes: 8MB", journal: 8 << 20},
		"one that is in use":  {limits: "max_file: 100MB", taken: 70 << 20, journal: 20 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := testnats.StartProcess(t, fmt.Sprintf(
				"accounts { hosted { users: [{user: u, password: p}], jetstream { max_bytes_required: true, %s } } }\nno_auth_user: u", c.limits)).URL
			js := jetStreamAt(t, url)
			if c.taken > 0 {
				_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "OTHER", MaxBytes: c.taken})
				must(t, err)
			}
			w := write(t, machine(t, url), "a")
			head := run(t, w, shortTail, "").Position()
			_, through, err := relay.Send(t.Context(), relay.Config{Stack: "a", Log: w.Log, NATS: natsconn.Options{URL: url}})
			if err != nil || through != head.Seq {
				t.Errorf("events were sent through %d: %v", through, err)
			}
			if s, err := read(t, machine(t, url), "a").Checkpoints.Latest(t.Context()); s == nil {
				t.Errorf("there is no checkpoint: %v", err)
			}
			stream, err := js.Stream(t.Context(), "RECKON_JOURNAL")
			must(t, err)
			if size := stream.CachedInfo().Config.MaxBytes; size != c.journal {
				t.Errorf("the journal has %d bytes, want %d", size, c.journal)
			}
		})
	}
}

func TestTheChunksOfAKilledUploadAreRemovedUnlessItMayStillBeGoingOn(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t).URL
	js := jetStreamAt(t, url)
	other := write(t, machine(t, url), "other")
	kept := run(t, other, shortTail, "").Position()
	_, err := js.Publish(t.Context(), "$O.RECKON_CHECKPOINTS.C.unfinished", []byte("a chunk"))
	must(t, err)
	stream, err := js.Stream(t.Context(), "OBJ_RECKON_CHECKPOINTS")
	must(t, err)
	isThere := func() bool {
		_, err := stream.GetLastMsgForSubject(t.Context(), "$O.RECKON_CHECKPOINTS.C.unfinished")
		return err == nil
	}

	w := write(t, machine(t, url), "a.b")
	run(t, w, shortTail, "")
	if !isThere() {
		t.Fatal("a chunk was removed while another run could be uploading")
	}
	must(t, other.Close())
	run(t, w, 1, "")
	if isThere() {
		t.Error("the chunk stayed")
	}
	if s, err := read(t, machine(t, url), "other").Checkpoints.Latest(t.Context()); s == nil || s.Position() != kept {
		t.Errorf("the other stack's checkpoint is %v: %v", s, err)
	}
}

func TestASharedStateWorksOnASlowLink(t *testing.T) {
	if os.Getenv("RECKON_SOAK") == "" {
		t.Skip("it takes 30 s; set RECKON_SOAK=1")
	}
	t.Parallel()
	const rate = 32 << 10
	url := testnats.StartProcess(t).URL
	slow := func(t *testing.T) *Store {
		warn := func(err error) { t.Errorf("warned: %v", err) }
		s, err := Open(Options{State: testnats.SlowLink(t, url, rate), CacheDir: t.TempDir(), Warn: warn})
		must(t, err)
		t.Cleanup(s.Close)
		return s
	}
	t.Run("writing", func(t *testing.T) {
		t.Parallel()
		frames := logtest.Frames(1, 1, 600<<10)
		must(t, write(t, slow(t), "written").Log.Append(t.Context(), frames))
		logtest.Expect(t, read(t, machine(t, url), "written").Log, frames)
	})
	t.Run("reading what a fast machine wrote", func(t *testing.T) {
		t.Parallel()
		frames := logtest.Frames(1, 2, 500<<10)
		w := write(t, machine(t, url), "read")
		must(t, w.Log.Append(t.Context(), frames))
		for f, err := range read(t, slow(t), "read").Log.Read(t.Context(), 1) {
			if err != nil || f.Seq != 2 {
				t.Errorf("got entry %d: %v", f.Seq, err)
			}
		}
	})
	t.Run("a checkpoint", func(t *testing.T) {
		t.Parallel()
		w := write(t, slow(t), "saved")
		head := run(t, w, shortTail, rand.Text()).Position()
		if s, err := read(t, slow(t), "saved").Checkpoints.Latest(t.Context()); s == nil || s.Position() != head {
			t.Errorf("the checkpoint is %v: %v", s, err)
		}
	})
}
