package store

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

// machine opens a state with a cache of its own.
func machine(t testing.TB, state string) *Store {
	t.Helper()
	return site{options: Options{State: state}}.machine(t)
}

func write(t testing.TB, s *Store, name string) *Stack {
	t.Helper()
	stack, err := s.Write(t.Context(), name, WriteOptions{Operator: "operator-a"})
	must(t, err)
	t.Cleanup(func() { _ = stack.Close() })
	return stack
}

func read(t testing.TB, s *Store, name string) *Stack {
	t.Helper()
	stack, err := s.Read(t.Context(), name)
	must(t, err)
	t.Cleanup(func() { _ = stack.Close() })
	return stack
}

func load(t testing.TB, s *Stack) *snapshot.State {
	t.Helper()
	state, err := snapshot.Load(t.Context(), s.Log, s.Checkpoints)
	must(t, err)
	return state
}

// run adds a run of notes to a stack, as an engine would.
func run(t testing.TB, s *Stack, notes int, text string) *snapshot.State {
	t.Helper()
	state := load(t, s)
	w, number := journal.NewWriter(s.Log, state.Position()), state.LastRun().Number+1
	var last journal.Entry
	for _, p := range slices.Concat(
		[]journal.Payload{journal.RunStarted{Command: journal.ApplyRun}},
		slices.Repeat([]journal.Payload{journal.Note{Topic: journal.Warning, Message: text}}, notes),
		[]journal.Payload{journal.RunFinished{Command: journal.ApplyRun, Result: journal.Succeeded}},
	) {
		var err error
		last, err = w.Add(journal.Entry{Journal: "of " + s.Name, Run: number, Time: time.Unix(1e9, 0), Payload: p}, state.Apply)
		must(t, err)
	}
	must(t, w.Sync(t.Context(), last.Seq))
	s.Publish(events.FromEntry(s.Name, last))
	must(t, s.Checkpoints.Save(t.Context(), state))
	return state
}

func TestNamesThatCouldEscapeAPathOrSubjectAreRefused(t *testing.T) {
	for _, name := range []string{"a", "shop/pr-12", "acme/shop/v1.2_b", strings.Repeat("a", 63)} {
		must(t, CheckName(name))
	}
	s := machine(t, t.TempDir())
	for _, name := range []string{"", "..", "../a", "/a", "a/", "a//b", "a/b/c/d", "A", "a b", "a+b", "*", "a.>", `a\b`, "a\n", "-a", "a.", "é", strings.Repeat("a", 64)} {
		_, err := s.Write(t.Context(), name, WriteOptions{})
		refused(t, err, "is not a stack name")
		_, err = s.Read(t.Context(), name)
		refused(t, err, "is not a stack name")
	}
}

func TestReadingAMissingStackCreatesNothing(t *testing.T) {
	root := filepath.Join(t.TempDir(), "state")
	s := machine(t, root)
	if at := load(t, read(t, s, "a")).Position(); at.Seq != 0 {
		t.Errorf("the stack is at %v", at)
	}
	if holder, err := s.Holder(t.Context(), "a"); holder != nil || err != nil {
		t.Errorf("Holder = %v, %v", holder, err)
	}
	if _, err := os.Stat(root); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestAChildProcessIsNotGivenTheLock(t *testing.T) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("open files cannot be listed here")
	}
	root := t.TempDir()
	write(t, machine(t, root), "a")
	open, err := exec.Command("ls", "-l", "/proc/self/fd/").Output()
	if err != nil || strings.Contains(string(open), root) {
		t.Errorf("the child has open: %s%v", open, err)
	}
}

func TestAHoldersNameCannotMoveTheCursor(t *testing.T) {
	if text := (Holder{Operator: "a\x1b[2J\n", PID: 1}).String(); strings.ContainsAny(text, "\x1b\n") {
		t.Errorf("%q", text)
	}
}

func TestARunsOwnServerAdmitsOnlyItsUser(t *testing.T) {
	dir := t.TempDir()
	lock, err := takeLock(t.Context(), dir, "a", Holder{}, WriteOptions{})
	must(t, err)
	defer func() { must(t, lock.release()) }()
	out, err := lock.serveFeed("a")
	must(t, err)
	defer out.close()
	if info, err := os.Stat(filepath.Join(dir, runFile)); err != nil || info.Mode().Perm() != 0o600 && os.PathSeparator == '/' {
		t.Errorf("the token's file: %v, %v", info, err)
	}
	if !strings.HasPrefix(lock.run.URL, "nats://127.0.0.1:") {
		t.Fatalf("the server is at %s", lock.run.URL)
	}
	_, err = Open(Options{State: lock.run.URL, CacheDir: dir})
	refused(t, err, "Authorization")
}

func TestAnUnknownSchemeIsAnsweredWithTheKnownOnes(t *testing.T) {
	_, err := Open(Options{State: "postgres://user:secret@db"})
	refused(t, err, "unknown scheme postgres://")
	refused(t, err, "kube://, s3://, nats://, tls://, ws://, wss://")
	_, err = Open(Options{State: "user:secret@host,nats://other"})
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a URL with no scheme gave %v", err)
	}
}
