package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func tempFile(t testing.TB) *File {
	return NewFile(filepath.Join(t.TempDir(), "stack", "checkpoints.db"))
}

func TestACheckpointPlusItsTailEqualsAFullReplay(t *testing.T) {
	b, rng, f := newBook(t), rand.New(rand.NewPCG(7, 0)), tempFile(t)
	for range 12 {
		b.randomRun(rng, func() {
			if rng.IntN(8) == 0 {
				check(t, f.Save(t.Context(), b.state))
				same(t, must(f.Latest(t.Context())), b.state)
			}
		})
		same(t, must(Load(t.Context(), b.log, f)), b.state)
	}
	check(t, f.Save(t.Context(), b.state))
	log := &countingLog{Log: b.log}
	same(t, must(Load(t.Context(), log, f)), b.state)
	if log.reads != 1 {
		t.Errorf("read %d entries, want only the one that confirms the checkpoint", log.reads)
	}
}

func TestSaveWritesOnlyWhatChanged(t *testing.T) {
	b, f := newBook(t), tempFile(t)
	b.start("ci")
	for i := range 1000 {
		b.put(resource.Key(fmt.Sprint("thing/", i)), resource.Body{"text": strings.Repeat(fmt.Sprint(i), 300)})
	}
	check(t, f.Save(t.Context(), b.state))
	before := must(os.ReadFile(f.path))
	b.put("thing/5", resource.Body{})
	check(t, f.Save(t.Context(), b.state))
	after, written := must(os.ReadFile(f.path)), 0
	before = append(before, make([]byte, len(after)-len(before))...)
	for i := range after {
		if before[i] != after[i] {
			written++
		}
	}
	if whole := len(must(b.state.MarshalBinary())); written > whole/10 {
		t.Errorf("one change wrote %d bytes, and the whole state has %d", written, whole)
	}
}

func TestOnlyAFewIdleRunsGoWithoutACheckpoint(t *testing.T) {
	b, f := newBook(t), tempFile(t)
	b.start("ci")
	for i := range 5 * objectsPerIdleEntry {
		b.put(resource.Key(fmt.Sprint("thing/", i)), resource.Body{})
	}
	b.finish()
	idle := func() { b.start("ci"); b.finish() }
	busy := func() { b.start("ci"); b.put("thing/1", resource.Body{}); b.finish() }
	var trails []uint64
	for _, run := range []func(){func() {}, idle, idle, idle, busy} {
		run()
		s := must(Load(t.Context(), b.log, f))
		same(t, s, b.state)
		check(t, f.Save(t.Context(), s))
		trails = append(trails, s.Position().Seq-must(f.Latest(t.Context())).Position().Seq)
	}
	if got := fmt.Sprint(trails); got != "[0 2 4 0 0]" {
		t.Errorf("the checkpoint trailed by %s entries", got)
	}
}

func TestADamagedCheckpointIsRebuilt(t *testing.T) {
	b, rng, f := newBook(t), rand.New(rand.NewPCG(3, 0)), tempFile(t)
	for range 6 {
		b.randomRun(rng, func() {})
		check(t, f.Save(t.Context(), b.state))
	}
	good, page, noticed := must(os.ReadFile(f.path)), pageSize, 0
	damaged := [][]byte{nil, []byte("not a database"), good[:2*page], good[:3*page+5], bytes.ReplaceAll(good, []byte("thing/"), []byte("think/"))}
	for start := 0; start < len(good); start += page {
		for _, span := range []int{page, 48} {
			data := bytes.Clone(good)
			for range span / 2 {
				data[start+rng.IntN(span)] = byte(rng.IntN(256))
			}
			damaged = append(damaged, data)
		}
	}
	for _, data := range damaged {
		f := tempFile(t)
		check(t, os.MkdirAll(filepath.Dir(f.path), 0o700))
		check(t, os.WriteFile(f.path, data, 0o600))
		if must(f.Latest(t.Context())) == nil {
			noticed++
		}
		same(t, must(Load(t.Context(), b.log, f)), b.state)
		check(t, f.Save(t.Context(), b.state))
		same(t, must(f.Latest(t.Context())), b.state)
	}
	if noticed < 7 {
		t.Errorf("only %d of %d damaged files were noticed", noticed, len(damaged))
	}
}

func TestACheckpointThatTheJournalDoesNotBearOutIsReported(t *testing.T) {
	b, f := newBook(t), tempFile(t)
	b.run("ci", "a", resource.Body{})
	check(t, f.Save(t.Context(), b.state))
	rewritten := newBook(t)
	rewritten.run("someone-else", "a", resource.Body{})
	all := frames(t, b.log)
	for want, log := range map[string]int{"ends at entry 0": 0, "ends at entry 3": 3, "rewritten": -1} {
		from := rewritten.log
		if log >= 0 {
			from = logOf(t, all[:log])
		}
		_, err := Load(t.Context(), from, f)
		if _, ok := errors.AsType[*LostError](err); !ok || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), f.path) {
			t.Errorf("got %v, want a LostError with %q and the path", err, want)
		}
	}
	same(t, must(f.Latest(t.Context())), b.state)
}

func TestACheckpointOfAnotherJournalIsReplaced(t *testing.T) {
	old, b, f := newBook(t), newBook(t), tempFile(t)
	old.run("ci", "a", resource.Body{})
	old.run("ci", "b", resource.Body{})
	check(t, f.Save(t.Context(), old.state))
	b.id = "j2"
	b.run("ci", "c", resource.Body{})
	same(t, must(Load(t.Context(), b.log, f)), b.state)
	check(t, f.Save(t.Context(), b.state))
	same(t, must(f.Latest(t.Context())), b.state)
}

func TestATrimmedJournalLoadsFromItsBase(t *testing.T) {
	b, stale := newBook(t), tempFile(t)
	b.run("ci", "a", resource.Body{"n": 1})
	check(t, stale.Save(t.Context(), b.state))
	b.run("ci", "b", resource.Body{"n": 2})
	first := b.state.Clone()
	b.run("ci", "c", resource.Body{"n": 3})
	second := b.state.Clone()
	if _, err := Load(t.Context(), logOf(t, frames(t, b.log)[4:]), nil); err == nil || !strings.Contains(err.Error(), "entry 4: it is missing") {
		t.Errorf("a journal that lost its start gave %v", err)
	}
	for _, base := range []*State{first, second} {
		b.compact(base)
		same(t, must(Load(t.Context(), b.log, nil)), b.state)
		same(t, must(Load(t.Context(), b.log, stale)), b.state)
	}
}

func TestAReadOnlyFileCreatesNothing(t *testing.T) {
	b, dir := newBook(t), t.TempDir()
	for range minSpacing / 2 {
		b.run("ci", "a", resource.Body{})
	}
	f := ReadOnlyFile(filepath.Join(dir, "checkpoints.db"))
	check(t, f.Save(t.Context(), must(Load(t.Context(), b.log, f))))
	must(b.history(f).Run(t.Context(), 3))
	if made := must(os.ReadDir(dir)); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}

func TestAStuckReaderDoesNotMakeASaveFail(t *testing.T) {
	t.Parallel()
	b, f := newBook(t), tempFile(t)
	b.run("ci", "a", resource.Body{})
	check(t, f.Save(t.Context(), b.state))
	reader := must(bbolt.Open(f.path, 0, &bbolt.Options{ReadOnly: true}))
	defer reader.Close()
	b.run("ci", "b", resource.Body{})
	check(t, f.Save(t.Context(), b.state))
	same(t, must(Load(t.Context(), b.log, f)), b.state)
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	newer := binary.BigEndian.AppendUint32([]byte{journal.NewestFormat + 1}, crc32.Checksum([]byte{journal.NewestFormat + 1}, castagnoli))
	f := tempFile(t)
	check(t, f.update(0, func(tx *bbolt.Tx) error { return must(tx.CreateBucket(metaBucket)).Put(metaBucket, newer) }))
	_, latestErr := f.Latest(t.Context())
	for _, err := range []error{New().UnmarshalBinary(newer), latestErr, f.Save(t.Context(), New())} {
		if _, ok := errors.AsType[*FormatError](err); !ok || !strings.Contains(err.Error(), fmt.Sprint("has format ", journal.NewestFormat+1)) {
			t.Errorf("got %v", err)
		}
	}
}
