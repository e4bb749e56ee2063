package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/journal/resource"
)

// slowLog takes a millisecond over each write, and counts them.
type slowLog struct {
	Log
	frames []Frame
	writes int
	err    error
}

func (l *slowLog) Append(_ context.Context, frames []Frame) error {
	time.Sleep(time.Millisecond)
	if l.writes++; l.err == nil {
		l.frames = append(l.frames, frames...)
	}
	return l.err
}

func (l *slowLog) Read(context.Context, uint64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		for _, f := range l.frames {
			if !yield(f, nil) {
				return
			}
		}
	}
}

func everyKind() []Payload {
	o := resource.Object{OID: 2, Key: "a", Runtime: "r", Inputs: resource.Digest{1}, Rules: resource.Rules{Protect: true}}
	return []Payload{
		RunStarted{Command: ApplyRun, Input: &Input{Rollout: Rollout{Number: 1}}}, Begin{Step: Step{Verb: Create, Key: "a"}, Object: o},
		Success{Op: 2, Effects: []Effect{Put(o), Bind("a", 2)}}, Failure{Op: 2, Error: "no", Uncertain: true}, Outputs{Status: resource.Ready},
		Note{Topic: Warning, Message: "m"}, Keys{Wrapped: []byte{1}}, Setting{Name: "n"}, Base{State: []byte{2}}, RunFinished{Result: Succeeded},
	}
}

func written(t testing.TB) *slowLog {
	t.Helper()
	log := &slowLog{}
	w := NewWriter(log, Position{})
	for _, p := range everyKind() {
		if _, err := w.Add(Entry{Journal: "j", Run: 1, Time: time.Unix(1, 0), Payload: p}, nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Sync(t.Context(), 100); err != nil {
		t.Fatal(err)
	}
	return log
}

func read(t *testing.T, log Log) (payloads []Payload, err error) {
	t.Helper()
	for e, err := range Entries(t.Context(), log, Position{}) {
		if err != nil {
			return payloads, err
		}
		payloads = append(payloads, e.Payload)
	}
	return payloads, nil
}

func TestEveryKindOfEntryReadsBack(t *testing.T) {
	got, err := read(t, written(t))
	if err != nil || !reflect.DeepEqual(got, everyKind()) || len(got) != len(decoders) {
		t.Fatalf("read %+v, %v", got, err)
	}
}

func TestTamperingIsFoundAndLocated(t *testing.T) {
	for name, tamper := range map[string]func([]Frame) []Frame{
		"a flipped bit": func(f []Frame) []Frame { f[3].Data[50] ^= 1; return f },
		"a removal":     func(f []Frame) []Frame { return slices.Delete(f, 3, 4) },
		"a swap":        func(f []Frame) []Frame { f[3].Data, f[4].Data = f[4].Data, f[3].Data; return f },
		"an edit with its hash made anew": func(f []Frame) []Frame {
			e, _ := Decode(f[3])
			e.Payload = Failure{Op: 2, Error: "edited"}
			f[3], _ = Encode(e)
			return f
		},
	} {
		log := written(t)
		log.frames = tamper(log.frames)
		_, err := read(t, log)
		if damage, ok := errors.AsType[*DamageError](err); !ok || damage.Seq != 4 {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	f := written(t).frames[0]
	f.Data[0] = NewestFormat + 1
	sum := hashOf(f.Data)
	copy(f.Data[1:], sum[:])
	if _, err := Decode(f); err == nil || !strings.Contains(err.Error(), fmt.Sprint("has format ", NewestFormat+1)) {
		t.Errorf("got %v", err)
	}
}

func TestWaitingStepsShareOneSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &slowLog{}
		w := NewWriter(log, Position{})
		var steps sync.WaitGroup
		for range 100 {
			steps.Go(func() {
				e, err := w.Add(Entry{Payload: Note{}}, nil)
				if err = errors.Join(err, w.Sync(t.Context(), e.Seq)); err != nil {
					t.Error(err)
				}
			})
		}
		if steps.Wait(); len(log.frames) != 100 || log.writes > 2 {
			t.Errorf("%d entries took %d writes", len(log.frames), log.writes)
		}
	})
}

func TestAfterAFailedWriteNothingMoreIsWritten(t *testing.T) {
	full := errors.New("full")
	log := &slowLog{err: full}
	w := NewWriter(log, Position{})
	e, _ := w.Add(Entry{Payload: Note{}}, nil)
	first := w.Sync(t.Context(), e.Seq)
	log.err = nil
	_, added := w.Add(Entry{Payload: Note{}}, nil)
	if again := w.Sync(t.Context(), e.Seq); !errors.Is(first, full) || !errors.Is(added, full) || !errors.Is(again, full) || log.writes != 1 {
		t.Errorf("got %v, %v and %v in %d writes", first, added, again, log.writes)
	}
}

func FuzzWhatDecodesEncodes(f *testing.F) {
	for _, frame := range written(f).frames {
		f.Add(frame.Seq, frame.Data)
	}
	f.Fuzz(func(t *testing.T, seq uint64, data []byte) {
		if data = slices.Clone(data); len(data) > headerSize { // get past the hash
			sum := hashOf(data)
			copy(data[1:], sum[:])
		}
		if e, err := Decode(Frame{seq, data}); err == nil {
			if _, err := Encode(e); err != nil {
				t.Fatal(err)
			}
		}
	})
}
