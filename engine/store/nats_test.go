package store

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testnats"
)

// The server is given the very lines that the manual shows.
func TestTheDocumentedPermissionsSufficeAndAReaderCannotWrite(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/state.md")
	must(t, err)
	config := regexp.MustCompile("(?s)```conf\n(authorization.*?)```").FindSubmatch(page)[1]
	server := testnats.StartProcess(t, strings.NewReplacer("$DEPLOYER_PASSWORD", "secret-d", "$READER_PASSWORD", "secret-r").Replace(string(config)))
	as := func(user string) *Store { return machine(t, strings.Replace(server.URL, "//", "//"+user+"@", 1)) }

	deployer := as("deployer:secret-d")
	w := write(t, deployer, "a")
	run(t, w, shortTail, "")
	head := run(t, w, shortTail, "").Position()
	must(t, w.Log.Trim(t.Context(), 1))

	reader := as("reader:secret-r")
	if at := load(t, read(t, reader, "a")).Position(); at != head {
		t.Errorf("the reader is at %v, want %v", at, head)
	}
	if names, err := reader.List(t.Context()); len(names) != 1 {
		t.Errorf("List = %v, %v", names, err)
	}
	if holder, err := reader.Holder(t.Context(), "a"); holder == nil {
		t.Errorf("Holder = %v", err)
	}
	for _, s := range []*Store{reader, deployer} {
		must(t, s.backend.(*natsBackend).js.Conn().LastError())
	}
	_, err = reader.Write(t.Context(), "b", WriteOptions{})
	refused(t, err, `Permissions Violation for Publish to "reckon.lease.b"`)
	if strings.Contains(err.Error(), "secret-r") {
		t.Errorf("the password is shown: %v", err)
	}
}

func TestEverySpellingOfANATSAddressOpens(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t).URL
	for _, state := range []string{url, " " + url + " ", strings.ToUpper(url), url + ", " + url} {
		if _, ok := machine(t, state).backend.(*natsBackend); !ok {
			t.Errorf("%q is not taken for NATS", state)
		}
	}
	for _, scheme := range []string{"tls", "ws", "wss"} {
		_, err := Open(Options{State: strings.Replace(url, "nats", scheme, 1), CacheDir: t.TempDir()})
		refused(t, err, "connect to NATS at "+scheme+"://") // The server speaks none of them.
	}
}

func TestABlankMachineStartsFromTheUploadedCheckpoint(t *testing.T) {
	url := testnats.Start(t).URL
	w := write(t, machine(t, url), "a/b.c")
	uploaded := run(t, w, shortTail, "").Position()
	head := run(t, w, 1, "").Position()

	blank := read(t, machine(t, url), "a/b.c")
	if s, err := blank.Checkpoints.Latest(t.Context()); s == nil || s.Position() != uploaded {
		t.Fatalf("Latest = %v, %v; want the state at entry %d", s, err, uploaded.Seq)
	}
	if at := load(t, blank).Position(); at != head {
		t.Errorf("the stack is at %v, want %v", at, head)
	}

	c := w.Checkpoints.(*sharedCheckpoints).remote.(*natsCheckpoint)
	bucket, err := c.js.ObjectStore(t.Context(), checkpointBucket)
	must(t, err)
	info, err := bucket.GetInfo(t.Context(), c.name)
	must(t, err)
	_, err = bucket.Put(t.Context(), info.ObjectMeta, strings.NewReader("damaged"))
	must(t, err)
	if at := load(t, read(t, machine(t, url), "a/b.c")).Position(); at != head {
		t.Errorf("with a damaged checkpoint the stack is at %v, want %v", at, head)
	}
}

func TestALostServerIsToldAtOnceAndGivenUpWithNoFurtherWait(t *testing.T) {
	if os.Getenv("RECKON_SOAK") == "" {
		t.Skip("it takes 45 s; set RECKON_SOAK=1")
	}
	t.Parallel()
	server, warned := testnats.Start(t), make(chan error, 1)
	s, err := Open(Options{State: server.URL, CacheDir: t.TempDir(), Warn: func(err error) { warned <- err }})
	must(t, err)
	defer s.Close()
	w := write(t, s, "a")
	state := run(t, w, shortTail, "")
	ctx, stop := w.Guard(t.Context())
	defer stop()
	server.Stop()
	refused(t, <-warned, "lost the connection")
	<-ctx.Done()
	refused(t, context.Cause(ctx), "has not answered")
	refused(t, w.Checkpoints.Save(t.Context(), state), "has not answered")
}
