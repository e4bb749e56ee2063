package e2e

import (
	"cmp"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testminio"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/internal/rigs/testpostgres"
)

var update = flag.Bool("update", false, "rewrite expected output with what was printed")

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", Setup: setUpScript, UpdateScripts: *update, RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"cluster":    positive((*script).cluster),
			"nats":       positive((*script).nats),
			"s3":         positive((*script).s3),
			"postgres":   positive((*script).postgres),
			"sql":        positive((*script).sql),
			"fill":       positive((*script).fill),
			"intact":     positive((*script).intact),
			"databases":  positive((*script).databases),
			"blank":      positive((*script).blank),
			"need":       positive((*script).need),
			"exits":      positive((*script).exits),
			"expand":     positive((*script).expand),
			"writes":     positive((*script).writes),
			"eventually": repeatExec,
		},
	})
}

// script is what the added commands of one script share. The package comment describes them.
type script struct {
	t       testing.TB
	home    string
	proxy   *testcluster.Proxy
	servers []*testpostgres.Server
}

type scriptKey struct{}

func setUpScript(env *testscript.Env) error {
	tb := env.T().(testing.TB)
	s := &script{t: tb, home: tb.TempDir()} // outside $WORK, so that "-f ." does not read it
	env.Values[scriptKey{}] = s
	env.Vars = append(env.Vars, isolatedEnv(tb, s.home)...)
	env.Setenv("REPO", repoRoot)
	return nil
}

// positive makes a script command that refuses "!".
func positive(command func(*script, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts.Value(scriptKey{}).(*script), ts, args)
	}
}

func (s *script) cluster(ts *testscript.TestScript, _ []string) {
	s.need(ts, []string{"kubectl", "helm"})
	var namespace string
	_, s.proxy, namespace = joinCluster(s.t, s.home)
	ts.Setenv("NAMESPACE", namespace)
}

func (s *script) nats(ts *testscript.TestScript, _ []string) {
	ts.Setenv("NATS_URL", testnats.Start(s.t).URL)
}

func (s *script) s3(ts *testscript.TestScript, _ []string) {
	server := testminio.Shared(s.t)
	for _, setting := range server.Env() {
		name, value, _ := strings.Cut(setting, "=")
		ts.Setenv(name, value)
	}
	ts.Setenv("BUCKET", server.Bucket(s.t))
}

func (s *script) blank(ts *testscript.TestScript, _ []string) { ts.Setenv("HOME", s.t.TempDir()) }

func (s *script) need(ts *testscript.TestScript, names []string) {
	for _, name := range names {
		if name == "providers" {
			testenv.Mirror(s.t)
			continue
		}
		testenv.Program(s.t, name)
	}
	ts.Setenv("PATH", testenv.BinDir()+string(filepath.ListSeparator)+ts.Getenv("PATH"))
}

func (*script) exits(ts *testscript.TestScript, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

var scriptVariable = regexp.MustCompile(`\$\{\w+\}`)

func (*script) expand(ts *testscript.TestScript, files []string) {
	for _, file := range files {
		text := scriptVariable.ReplaceAllStringFunc(ts.ReadFile(file), func(use string) string {
			return cmp.Or(ts.Getenv(use[2:len(use)-1]), use)
		})
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644))
	}
}

func (s *script) writes(ts *testscript.TestScript, args []string) {
	if len(args) != 1 || s.proxy == nil {
		ts.Fatalf(`usage: writes N|any, after "cluster"`)
	}
	if writes := s.proxy.Writes(); args[0] != "any" && args[0] != strconv.Itoa(len(writes)) {
		ts.Fatalf("%d writes, want %s: %v", len(writes), args[0], writes)
	}
	s.proxy.Reset()
}

func repeatExec(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) == 0 {
		ts.Fatalf("usage: [!] eventually PROGRAM [ARG...]")
	}
	if !within(ts.Value(scriptKey{}).(*script).t.Context(), 100*time.Millisecond, func() bool {
		return (ts.Exec(args[0], args[1:]...) != nil) == negated
	}) {
		ts.Fatalf("gave up after %v", patience)
	}
}
