package snapshot

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func TestVerifyLocatesAnEditedRemovedOrReorderedEntry(t *testing.T) {
	b := newBook(t)
	for _, operator := range []string{"operator-a", "operator-b", "operator-c"} {
		b.run(operator, "web", resource.Body{"by": operator})
	}
	for name, tamper := range map[string]func([]journal.Frame) []journal.Frame{
		"edited": func(f []journal.Frame) []journal.Frame {
			f[4].Data = bytes.ReplaceAll(f[4].Data, []byte("operator-b"), []byte("operator-a"))
			return f
		},
		"edited and hashed again": func(f []journal.Frame) []journal.Frame {
			e := must(journal.Decode(f[4]))
			e.Payload = journal.RunStarted{Command: journal.ApplyRun}
			f[4] = must(journal.Encode(e))
			return f
		},
		"removed": func(f []journal.Frame) []journal.Frame { return slices.Delete(f, 4, 5) },
		"reordered": func(f []journal.Frame) []journal.Frame {
			f[4].Data, f[5].Data = f[5].Data, f[4].Data
			return f
		},
	} {
		_, err := Verify(t.Context(), logOf(t, tamper(frames(t, b.log))), nil, journal.Hash{})
		if damage, ok := errors.AsType[*journal.DamageError](err); !ok || damage.Seq != 5 {
			t.Errorf("%s: got %v, want damage at entry 5", name, err)
		}
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAKeptHashShowsAJournalThatWasCutShort(t *testing.T) {
	b := newBook(t)
	b.run("ci", "a", resource.Body{})
	kept := b.state.Position().Hash
	b.run("ci", "b", resource.Body{})
	expect(t, must(Verify(t.Context(), b.log, nil, kept)).Kept, "4")
	_, err := Verify(t.Context(), logOf(t, frames(t, b.log)[:3]), nil, kept)
	fails(t, err, "cut short or rewritten")
}

func TestVerifyFindsABodyThatIsNotItsDigests(t *testing.T) {
	b := newBook(t)
	b.start("ci")
	claimed := b.body(resource.Body{"n": 1})
	b.blobs[claimed] = b.blobs[b.body(resource.Body{"n": 2})]
	b.add(journal.Setting{Name: "x", Value: claimed})
	_, err := Verify(t.Context(), b.log, nil, journal.Hash{})
	fails(t, err, "entry 2: body")
}

func TestVerifyFindsAShortCutThatDiffersFromTheReplay(t *testing.T) {
	for want, forge := range map[string]func(*book, *File, *State){
		"checkpoint of entry 4": func(_ *book, f *File, s *State) { check(t, f.Save(t.Context(), s)) },
		"of entry 4 differs":    func(b *book, f *File, s *State) { f.remember(b.id, nil, s) },
		"record of run 1":       func(b *book, f *File, s *State) { f.remember(b.id, []Run{s.LastRun()}, nil) },
		"base snapshot differs": func(b *book, _ *File, s *State) {
			b.start("ci")
			b.add(journal.Base{Through: s.Position(), State: must(s.MarshalBinary())})
		},
	} {
		b, f := newBook(t), tempFile(t)
		b.run("ci", "a", resource.Body{})
		forged := b.state.Clone()
		forged.head.Run.Actor.Operator = "someone-else"
		forge(b, f, forged)
		_, err := Verify(t.Context(), b.log, f, journal.Hash{})
		fails(t, err, want)
	}
}

func TestVerifyOnlyWarnsOfADamagedCheckpoint(t *testing.T) {
	b, f := newBook(t), tempFile(t)
	b.run("ci", "a", resource.Body{})
	check(t, f.Save(t.Context(), b.state))
	check(t, os.WriteFile(f.path, []byte("rubbish"), 0o600))
	expect(t, len(must(Verify(t.Context(), b.log, f, journal.Hash{})).Warnings), "1")
}

var writeSamples = flag.Bool("write-samples", false, "write the stored samples of a format that is not released yet")

func TestTheStoredSamplesOfFormat1Open(t *testing.T) {
	if *writeSamples {
		b, rng := newBook(t), rand.New(rand.NewPCG(2, 0))
		for range 5 {
			b.randomRun(rng, func() {})
		}
		f := NewFile("testdata/checkpoints-v1.db")
		check(t, f.Save(t.Context(), b.state))
		f.remember(b.id, nil, b.state)
		check(t, os.WriteFile("testdata/state-v1.bin", must(b.state.MarshalBinary()), 0o600))
	}
	var s State
	check(t, s.UnmarshalBinary(must(os.ReadFile("testdata/state-v1.bin"))))
	expect(t, []int{s.LastRun().Number, len(s.Objects()), len(s.Pending()), len(s.Watched()), len(s.Input()), len(s.Settings())}, "[5 5 2 2 3 0]")
	expect(t, must(s.Detail(s.Resources()[0], nil)).Inputs, "map[n:0 password:(secret)]")
	f := ReadOnlyFile("testdata/checkpoints-v1.db")
	same(t, must(f.Latest(t.Context())), &s)
	same(t, f.milestone("j1", s.Position().Seq), &s)
	expect(t, f.runs("j1", 4, 4)[0].Actor.Operator, "ci")
}
