package store

import (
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

	w := write(t, as("deployer:secret-d"), "a")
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
	for _, s := range []*Store{reader, {&shared{js: w.Checkpoints.(*sharedCheckpoints).js}}} {
		must(t, s.backend.(*shared).js.Conn().LastError())
	}
	_, err = reader.Write(t.Context(), "b", WriteOptions{})
	refused(t, err, `Permissions Violation for Publish to "reckon.lease.b"`)
	if strings.Contains(err.Error(), "secret-r") {
		t.Errorf("the password is shown: %v", err)
	}
}
