package segmentlog_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/rigs/testbucket"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

func readAll(t testing.TB, log journal.Log) (frames []journal.Frame, err error) {
	for f, err := range log.Read(t.Context(), 0) {
		if err != nil {
			return frames, err
		}
		frames = append(frames, f)
	}
	return frames, nil
}

// eachStoredShape calls test with the objects that a finished run leaves, and with
// those of a run under way.
func eachStoredShape(t *testing.T, test func(t *testing.T, store *testbucket.Store, name string)) {
	synctest.Test(t, func(t *testing.T) {
		store := testbucket.New(200 << 10)
		testEach := func() {
			for name, data := range store.Objects() {
				if !strings.HasPrefix(name, "claim-") {
					test(t, store, name)
					store.Set(name, data)
				}
			}
		}
		run(t, store, logtest.Frames(1, 10, 60<<10))
		run(t, store, logtest.Frames(11, 12, 10))
		testEach()
		appendEach(t, open(t, store, nil), logtest.Frames(13, 16, 10))
		time.Sleep(3 * time.Second) // The lease is renewed.
		testEach()
	})
}

func expectDamageTo(t *testing.T, store *testbucket.Store, name string) {
	t.Helper()
	frames, err := readAll(t, reader(store, nil))
	if _, ok := errors.AsType[*journal.DamageError](err); !ok || !strings.Contains(err.Error(), name) {
		t.Errorf("with %s damaged, reading gave %d frames and %v", name, len(frames), err)
	}
}

func TestAMissingObjectIsNamed(t *testing.T) {
	eachStoredShape(t, func(t *testing.T, store *testbucket.Store, name string) {
		store.Set(name, nil)
		expectDamageTo(t, store, name)
	})
}

func TestAnAlteredObjectIsNamed(t *testing.T) {
	eachStoredShape(t, func(t *testing.T, store *testbucket.Store, name string) {
		data := store.Objects()[name]
		whole, _, _ := strings.Cut(name, "-part-")
		for _, at := range []int{0, 30, len(data) / 2, len(data) - 1} {
			altered := slices.Clone(data)
			altered[at] ^= 1
			store.Set(name, altered)
			expectDamageTo(t, store, whole)
			store.Set(name, data[:at])
			expectDamageTo(t, store, whole)
		}
		for other, data := range store.Objects() {
			if other != name {
				store.Set(name, data)
				expectDamageTo(t, store, whole)
			}
		}
	})
}

func TestNoRunStartsOnAJournalThatLostItsEnd(t *testing.T) {
	store := testbucket.New(roomy)
	all := logtest.Frames(1, 3, 10)
	run(t, store, all)
	name := names(store)[0]
	data := store.Objects()[name]
	store.Set(name, nil)
	for range 2 { // The first refusal must not forget how far the journal reached.
		_, err := tryOpen(t, store, nil)
		refused(t, err, name+" is missing")
	}
	store.Set(name, data)
	logtest.Expect(t, open(t, store, nil), all)
}

// testdata/v1 holds a trimmed pack in two parts, an empty segment, a segment and a
// checkpoint, as the first format stored them. The files never change.
func loadSample(t *testing.T) *testbucket.Store {
	store := testbucket.New(1000)
	paths, err := filepath.Glob("testdata/v1/*")
	must(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		store.Set(filepath.Base(path), data)
	}
	return store
}

func TestTheStoredSampleOpens(t *testing.T) {
	store := loadSample(t)
	frames, err := readAll(t, reader(store, nil))
	must(t, err)
	var seqs []uint64
	for _, f := range frames {
		entry, err := journal.Decode(f)
		must(t, err)
		seqs = append(seqs, entry.Seq)
	}
	if !slices.Equal(seqs, []uint64{2, 3, 4, 5}) {
		t.Errorf("the sample holds the entries %v", seqs)
	}
	if state, err := reader(store, nil).Checkpoint(t.Context(), 0); string(state) != "the state at entry 4" {
		t.Errorf("its checkpoint is %q, %v", state, err)
	}
	more := logtest.Frames(6, 6, 10)
	run(t, store, more)
	logtest.Expect(t, reader(store, nil), append(frames, more...))
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	store := loadSample(t)
	const name = "log-000000000004-1"
	store.Set(name, bytes.Replace(store.Objects()[name], []byte("segment 1"), []byte("segment 2"), 1))
	_, err := tryOpen(t, store, nil)
	refused(t, err, name+" has format 2, and this build reads format 1")
}
