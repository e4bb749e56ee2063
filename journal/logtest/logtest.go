// Package logtest checks that a [journal.Log] keeps its contract.
package logtest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/journal"
)

// Make makes an empty journal, and returns a function that opens it for writing.
// Each call of that function first closes the log that the call before returned.
type Make func(t *testing.T) (open func() journal.Log)

// Run runs the conformance suite.
func Run(t *testing.T, fresh Make) {
	for _, c := range []struct {
		name string
		test func(*testing.T, func() journal.Log)
	}{
		{"a new log is empty", startsEmpty},
		{"frames are read from any position after reopening", keepsFrames},
		{"an append out of sequence is fenced", fences},
		{"an empty log starts at any number", startsAnywhere},
		{"a batch of thousands is kept in order", keepsLongBatch},
		{"a frame of megabytes is kept whole", keepsLargeFrame},
		{"trimming drops only the leading frames", trims},
		{"a reader can stop early and can append as it goes", readsLoosely},
		{"reads beside appends see a gapless history", readsBesideAppends},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, fresh(t)) })
	}
}

// Frames returns the frames first to last of a journal whose entries each hold
// size bytes that do not compress. Equal arguments give equal frames. Each frame
// is sound, but they are not chained.
func Frames(first, last uint64, size int) []journal.Frame {
	var frames []journal.Frame
	for seq := first; seq <= last; seq++ {
		noise := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(seq), byte(seq >> 8), byte(seq >> 16)}).Read(noise)
		f, err := journal.Encode(journal.Entry{Journal: "test", Seq: seq, Time: time.Unix(0, 0), Payload: journal.Base{State: noise}})
		if err != nil {
			panic(err)
		}
		frames = append(frames, f)
	}
	return frames
}

// Expect fails the test unless the log holds exactly these frames.
func Expect(t testing.TB, log journal.Log, want []journal.Frame) {
	t.Helper()
	var from, to uint64
	if len(want) > 0 {
		from = want[0].Seq
		to = want[len(want)-1].Seq
	}
	if first, last, err := log.Bounds(t.Context()); err != nil || first != from || last != to {
		t.Fatalf("Bounds = %d, %d, %v; want %d, %d", first, last, err, from, to)
	}
	expectAfter(t, log, 0, want)
}

func expectAfter(t testing.TB, log journal.Log, after uint64, want []journal.Frame) {
	t.Helper()
	var got []journal.Frame
	for f, err := range log.Read(t.Context(), after) {
		if err != nil {
			t.Fatalf("Read(%d), after %d frames: %v", after, len(got), err)
		}
		got = append(got, f)
	}
	if len(got) != len(want) {
		t.Fatalf("Read(%d) gave %d frames, want %d", after, len(got), len(want))
	}
	for i, f := range got {
		if f.Seq != want[i].Seq || !bytes.Equal(f.Data, want[i].Data) {
			t.Fatalf("Read(%d) gave frame %d of %d bytes, want frame %d of %d", after, f.Seq, len(f.Data), want[i].Seq, len(want[i].Data))
		}
	}
}

func add(t *testing.T, log journal.Log, batches ...[]journal.Frame) {
	t.Helper()
	for _, frames := range batches {
		if err := log.Append(t.Context(), frames); err != nil {
			t.Fatalf("Append: %v", err)
		}
	}
}

func startsEmpty(t *testing.T, open func() journal.Log) {
	log := open()
	add(t, log, nil)
	Expect(t, log, nil)
	Expect(t, open(), nil)
}

func keepsFrames(t *testing.T, open func() journal.Log) {
	all := Frames(1, 12, 100)
	add(t, open(), all[:1], all[1:5], all[5:6])
	log := open()
	add(t, log, all[6:])
	Expect(t, log, all)
	log = open()
	for after := range uint64(14) {
		expectAfter(t, log, after, all[min(after, 12):])
	}
}

func fences(t *testing.T, open func() journal.Log) {
	add(t, open(), Frames(1, 3, 10))
	for _, first := range []uint64{1, 3, 5} {
		if err := open().Append(t.Context(), Frames(first, first+1, 20)); !errors.Is(err, journal.ErrFenced) {
			t.Errorf("append of frame %d after frame 3: %v, want ErrFenced", first, err)
		}
	}
	Expect(t, open(), Frames(1, 3, 10))
}

func startsAnywhere(t *testing.T, open func() journal.Log) {
	all := Frames(500, 504, 10)
	add(t, open(), all[:2], all[2:])
	log := open()
	Expect(t, log, all)
	expectAfter(t, log, 499, all)
	expectAfter(t, log, 502, all[3:])
}

func keepsLongBatch(t *testing.T, open func() journal.Log) {
	all := Frames(1, 3000, 700)
	add(t, open(), all)
	log := open()
	Expect(t, log, all)
	expectAfter(t, log, 2222, all[2222:])
}

func keepsLargeFrame(t *testing.T, open func() journal.Log) {
	all := Frames(1, 5, 10)
	all[1] = Frames(2, 2, 5<<20)[0]
	all[4] = Frames(5, 5, 2<<20)[0]
	add(t, open(), all[:3], all[3:])
	log := open()
	Expect(t, log, all)
	expectAfter(t, log, 1, all[1:])
	expectAfter(t, log, 2, all[2:])
}

func trims(t *testing.T, open func() journal.Log) {
	all := Frames(1, 12, 100)
	log := open()
	add(t, log, all[:3], all[3:8], all[8:10])
	for _, step := range []struct{ through, dropped uint64 }{{0, 0}, {3, 3}, {5, 5}, {2, 5}, {9, 9}} {
		if err := log.Trim(t.Context(), step.through); err != nil {
			t.Fatalf("Trim(%d): %v", step.through, err)
		}
		Expect(t, log, all[step.dropped:10])
	}
	add(t, open(), all[10:])
	Expect(t, open(), all[9:])
}

func readsLoosely(t *testing.T, open func() journal.Log) {
	all := Frames(1, 4, 10)
	log := open()
	add(t, log, all[:3])
	for range log.Read(t.Context(), 0) {
		add(t, log, all[3:])
		break
	}
	Expect(t, log, all)
}

func readsBesideAppends(t *testing.T, open func() journal.Log) {
	all := Frames(1, 120, 100)
	log := open()
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	acknowledged := make(chan uint64, 1)
	reader.Go(func() {
		for floor := uint64(0); ctx.Err() == nil; {
			var seen uint64
			for f, err := range log.Read(t.Context(), 0) {
				seen++
				if err != nil || !bytes.Equal(f.Data, all[seen-1].Data) {
					t.Errorf("in place of frame %d came frame %d, %v", seen, f.Seq, err)
					return
				}
			}
			if seen < floor {
				t.Errorf("a read ended at frame %d, after frame %d was acknowledged", seen, floor)
			}
			select {
			case floor = <-acknowledged:
			case <-ctx.Done():
			}
		}
	})
	for i := 0; i < len(all); i += 3 {
		add(t, log, all[i:i+3])
		select {
		case acknowledged <- all[i+2].Seq:
		default:
		}
	}
}
