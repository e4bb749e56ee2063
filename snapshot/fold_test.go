package snapshot

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func TestEveryPrefixIsSoundAndSurvivesEncoding(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b, rng := newBook(t), rand.New(rand.NewPCG(seed, 0))
			for range 8 {
				b.randomRun(rng, func() {
					check(t, b.state.Check())
					var decoded State
					check(t, decoded.UnmarshalBinary(must(b.state.MarshalBinary())))
					same(t, &decoded, b.state)
				})
			}
			same(t, must(Load(t.Context(), b.log, nil)), b.state)
		})
	}
}

func TestFoldingACloneLeavesTheOriginalAlone(t *testing.T) {
	b, rng := newBook(t), rand.New(rand.NewPCG(1, 0))
	for range 20 {
		original, want := b.state, must(decodeState(must(b.state.MarshalBinary())))
		b.state = original.Clone()
		b.randomRun(rng, func() {})
		same(t, original, want)
	}
}

func TestFoldRefusesWhatBreaksAnInvariant(t *testing.T) {
	step := journal.Step{Key: "a"}
	seen := func(effects ...journal.Effect) journal.Payload { return journal.Outputs{Step: step, Effects: effects} }
	// Object 2 is a and object 4 is b, which has the call of entry 6 pending.
	for want, payload := range map[string]journal.Payload{
		"no call pending":            journal.Success{Op: 2, Step: step},
		"a has no call pending from": journal.Success{Op: 6, Step: step},
		"already has a call pending": journal.Begin{Object: resource.Object{OID: 4}},
		"object 3 does not exist":    journal.Begin{Object: resource.Object{OID: 3}},
		"would both be":              seen(journal.Put(resource.Object{OID: 4, Key: "b", Runtime: "fake", Identity: "a"})),
		"cannot stand for":           seen(journal.Bind("a", 4)),
		"or has a call pending":      seen(journal.Drop(4)),
		"that no Begin made":         seen(journal.Put(resource.Object{OID: 99})),
		"is missing":                 journal.Setting{Name: "x", Value: resource.Digest{1}},
		"unknown effect":             seen(journal.Effect{Kind: "melt"}),
		"a base cannot":              journal.Base{Through: journal.Position{Seq: 7}},
	} {
		b := newBook(t)
		b.start("ci")
		b.put("a", resource.Body{})
		b.put("b", resource.Body{})
		b.begin("b", resource.Body{"n": 1})
		e, _ := b.next(payload)
		if err, ok := errors.AsType[*InvariantError](b.state.Apply(e)); !ok || err.Seq != 7 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestABodyIsHeldWhileAnythingRefersToIt(t *testing.T) {
	b, shared := newBook(t), resource.Body{"n": 1}
	b.start("ci")
	b.put("a", shared)
	b.put("b", shared)
	for _, key := range []resource.Key{"a", "b"} {
		if _, held := b.state.Blob(b.body(shared)); !held {
			t.Fatalf("the body went before %s did", key)
		}
		b.end(b.beginDelete(key))
	}
	if _, held := b.state.Blob(b.body(shared)); held {
		t.Fatal("the body outlived its objects")
	}
}

func TestCheckFindsEachKindOfUnsoundness(t *testing.T) {
	for want, spoil := range map[string]func(*State){
		"stands for":        func(s *State) { s.current["a"] = 4 },
		"are both":          func(s *State) { s.objects[4].Identity = "a" },
		"identities":        func(s *State) { clear(s.identities) },
		"busy":              func(s *State) { clear(s.busy) },
		"two calls":         func(s *State) { s.pending[1] = s.pending[6] },
		"miscounted":        func(s *State) { s.retain(s.objects[2].Inputs) },
		"is missing":        func(s *State) { clear(s.bodies) },
		"nothing refers to": func(s *State) { s.retain(resource.Digest{1}) },
	} {
		b := newBook(t)
		b.start("ci")
		b.put("a", resource.Body{})
		b.put("b", resource.Body{})
		b.begin("b", resource.Body{"n": 1})
		spoil(b.state)
		if err := b.state.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAnEncodedStateRefusesAnyChangedByte(t *testing.T) {
	b := newBook(t)
	b.run("ci", "a", resource.Body{"n": 1})
	data := must(b.state.MarshalBinary())
	for i := range data {
		data[i] ^= 4
		if New().UnmarshalBinary(data) == nil || New().UnmarshalBinary(data[:i]) == nil {
			t.Fatalf("damage at byte %d went unnoticed", i)
		}
		data[i] ^= 4
	}
}
