package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

func export(t *testing.T, s *Stack) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := s.Export(t.Context(), &file)
	must(t, err)
	return file.Bytes()
}

func restore(t *testing.T, s *Store, name string, file []byte) (added uint64, err error) {
	from, err := OpenExport(bytes.NewReader(file))
	if err == nil {
		_, added, err = s.Restore(t.Context(), name, from, WriteOptions{})
	}
	return added, err
}

func TestRestoringOnlyEverContinuesAHistory(t *testing.T) {
	everywhere(t, func(t *testing.T, at site) {
		source, s := write(t, machine(t, t.TempDir()), "a"), at.machine(t)
		run(t, source, 1, "")
		early := export(t, source)
		run(t, source, 2, "")
		late := export(t, source)
		for i, step := range []struct {
			file  []byte
			added uint64
		}{{early, 3}, {early, 0}, {late, 4}} {
			if added, err := restore(t, s, "a", step.file); err != nil || added != step.added {
				t.Fatalf("restore %d added %d entries, %v; want %d", i, added, err, step.added)
			}
		}
		if !bytes.Equal(export(t, read(t, s, "a")), late) {
			t.Error("the copy exports differently")
		}
		_, err := restore(t, s, "a", early)
		refused(t, err, "beyond the copy's 3")

		w := write(t, s, "a")
		forked := run(t, w, 1, "here").Position()
		must(t, w.Close())
		run(t, source, 5, "there")
		_, err = restore(t, s, "a", export(t, source))
		refused(t, err, "has had runs that the copy lacks")

		stranger := write(t, machine(t, t.TempDir()), "b")
		run(t, stranger, 50, "")
		_, err = restore(t, s, "a", export(t, stranger))
		refused(t, err, "a history of its own")
		if got := load(t, read(t, s, "a")).Position(); got != forked {
			t.Errorf("the refusals moved the stack to %v", got)
		}
	})
}

func TestADamagedExportIsRefusedBeforeAnyWrite(t *testing.T) {
	source, s := write(t, machine(t, t.TempDir()), "a"), machine(t, t.TempDir())
	run(t, source, 1, "")
	file := export(t, source)
	frames := bytes.Index(file, []byte("}\n")) + 2
	for i := range file {
		if _, err := restore(t, s, "a", file[:i]); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", i, len(file))
		}
	}
	for i := frames + 10; i < len(file)-16; i += 7 { // gzip's first and last bytes include some that mean nothing
		flipped := slices.Clone(file)
		flipped[i] ^= 0xff
		if _, err := restore(t, s, "a", flipped); err == nil {
			t.Fatalf("a change to byte %d was accepted", i)
		}
	}
	for words, bad := range map[string][]byte{
		"not an export":          []byte("apiVersion: v1\n"),
		`format "2"`:             bytes.Replace(file, []byte("export 1"), []byte("export 2"), 1),
		"line endings":           bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")),
		"where its summary says": bytes.Replace(file, []byte(`"seq":3`), []byte(`"seq":2`), 1),
	} {
		_, err := restore(t, s, "a", bad)
		refused(t, err, words)
	}
	if names, _ := s.backend.names(t.Context()); len(names) > 0 {
		t.Errorf("a stack was made: %v", names)
	}
}

// failsLate reads well once, for the check, and then fails at an entry.
type failsLate struct {
	journal.Log
	reads int
	at    uint64
}

func (l *failsLate) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	l.reads++
	return func(yield func(journal.Frame, error) bool) {
		for f, err := range l.Log.Read(ctx, after) {
			if l.reads > 1 && f.Seq == l.at {
				err = errors.New("the source went away")
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func TestAnInterruptedRestoreIsNoShorterHistoryAndCanBeFinished(t *testing.T) {
	everywhere(t, func(t *testing.T, at site) {
		source, s := write(t, machine(t, t.TempDir()), "a"), at.machine(t)
		head := run(t, source, 4, strings.Repeat("x", copyBytes/2)).Position()
		_, _, err := s.Restore(t.Context(), "a", &Stack{Name: "a", Log: &failsLate{Log: source.Log, at: 5}}, WriteOptions{})
		refused(t, err, "run the same command again")

		part := read(t, at.machine(t), "a")
		_, err = snapshot.Load(t.Context(), part.Log, part.Checkpoints)
		if lost, ok := errors.AsType[*snapshot.LostError](err); !ok || lost.Last != 3 {
			t.Errorf("the part loads with %v", err)
		}
		_, err = part.Export(t.Context(), io.Discard)
		refused(t, err, "entries were lost")
		_, _, err = s.Restore(t.Context(), "b", part, WriteOptions{})
		refused(t, err, "entries were lost")
		if _, added, err := s.Restore(t.Context(), "a", source, WriteOptions{}); err != nil || added != 3 {
			t.Fatalf("finishing added %d entries, %v", added, err)
		}
		if got := load(t, part).Position(); got != head {
			t.Errorf("the stack is at %v, want %v", got, head)
		}
	})
}

func TestACompactedStackIsCopiedWhole(t *testing.T) {
	everywhere(t, func(t *testing.T, at site) {
		source := write(t, machine(t, t.TempDir()), "a")
		base := run(t, source, 3, "")
		through := base.Position()
		data, err := base.MarshalBinary()
		must(t, err)
		w := journal.NewWriter(source.Log, through)
		for _, p := range []journal.Payload{journal.RunStarted{Command: journal.CompactRun}, journal.Base{Through: through, State: data}} {
			_, err = w.Add(journal.Entry{Journal: base.Journal(), Run: 2, Payload: p}, base.Apply)
			must(t, err)
		}
		must(t, errors.Join(w.Sync(t.Context(), through.Seq+2), source.Log.Trim(t.Context(), through.Seq)))

		s := at.machine(t)
		if added, err := restore(t, s, "renamed", export(t, source)); err != nil || added != 2 {
			t.Fatalf("added %d entries, %v", added, err)
		}
		if _, sum, err := check(t.Context(), read(t, s, "renamed")); err != nil || sum.Head != base.Position() {
			t.Errorf("the copy is %+v, %v", sum, err)
		}
		for e, err := range s.Follow(t.Context(), "renamed", 0) {
			if err != nil || e.Seq != through.Seq+1 {
				t.Errorf("following starts with entry %d, %v", e.Seq, err)
			}
			break
		}
	})
}
