package engine_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

func TestOnlyANewRuleNeedsTheSecondFormat(t *testing.T) {
	r := newRig(t)
	formats := func() (entries, state byte) {
		for frame, err := range r.log.Read(t.Context(), 0) {
			if err != nil {
				t.Fatal(err)
			}
			entries = max(entries, frame.Data[0])
		}
		stored, err := r.open().State().MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		return entries, stored[0]
	}
	r.expect("create a", res("a", ""))
	if entries, state := formats(); entries != 1 || state != 1 {
		t.Errorf("a plain stack has entries of format %d, and a state of format %d", entries, state)
	}
	r.expect("", with(res("a", ""), resource.Rules{HoldsData: new(true)}))
	r.expect("", res("a", ""))
	if entries, state := formats(); entries != 2 || state != 2 {
		t.Errorf("a stack that has had the rule has entries of format %d, and a state of format %d", entries, state)
	}
}

var writeSamples = flag.Bool("write-samples", false, "write the stored samples of a format that is not released yet")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sampleRig returns a rig with the key that the stored samples are sealed for.
func sampleRig(t *testing.T) *rig {
	r := newRig(t)
	r.identity = must(age.ParseX25519Identity(strings.TrimSpace(string(must(os.ReadFile("testdata/sample.key"))))))
	return r
}

func writeSamplesOfFormat2(t *testing.T) {
	r := sampleRig(t)
	input := []spec.Resource{with(res("db", ""), resource.Rules{HoldsData: new(true)}), res("web", "", "db")}
	saved := must(must(r.open().Plan(t.Context(), &spec.Input{Resources: input}, engine.Options{})).Save())
	r.applySaved(saved, "create db, create web")
	var frames []journal.Frame
	for frame, err := range r.log.Read(t.Context(), 0) {
		frames = append(frames, must(frame, err))
	}
	for name, content := range map[string][]byte{
		"plan":    saved,
		"journal": must(msgpack.Marshal(frames)),
		"state":   must(r.open().State().MarshalBinary()),
	} {
		if err := os.WriteFile("testdata/format2."+name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheStoredSamplesOfFormat2Open(t *testing.T) {
	if *writeSamples {
		writeSamplesOfFormat2(t)
	}
	sampleRig(t).applySaved(must(os.ReadFile("testdata/format2.plan")), "create db, create web")

	r := sampleRig(t)
	var frames []journal.Frame
	var checkpoint snapshot.State
	err := errors.Join(
		msgpack.Unmarshal(must(os.ReadFile("testdata/format2.journal")), &frames),
		r.log.Append(t.Context(), frames),
		checkpoint.UnmarshalBinary(must(os.ReadFile("testdata/format2.state"))),
	)
	if err != nil {
		t.Fatal(err)
	}
	replayed := r.open().State()
	if !bytes.Equal(must(replayed.MarshalBinary()), must(checkpoint.MarshalBinary())) {
		t.Error("the stored state is not the replay of the stored journal")
	}
	db, _ := replayed.Current("db")
	if holds := db.Rules.HoldsData; holds == nil || !*holds {
		t.Errorf("db has the rules %+v", db.Rules)
	}
}
