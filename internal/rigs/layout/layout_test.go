// Package layout_test holds the packages to the import rules of docs/architecture.md.
package layout_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reckon/reckon/"

// layers lists the packages from the bottom up. One that is not listed belongs to
// the nearest folder above it that is.
var layers = []string{
	"journal/resource", "internal", "journal/seal", "journal/sign", "journal", "internal/segmentlog", "snapshot", "events", "events/natsconn", "events/relay",
	"runtimes", "engine/spec", "engine/plan", "engine/internal", "engine/policy", "engine/query", "engine", "engine/store",
	"engine/workspace",
	"internal/view", "events/display", "events/tracing", "events/web", "cmd",
}

// banned lists what a package may not link, even by way of another.
var banned = map[string][]string{
	"events": {"k8s.io/", "helm.sh/", "github.com/cockroachdb/pebble", "github.com/nats-io/nats-server"},
	"engine": {
		"k8s.io/", "helm.sh/", "github.com/cockroachdb/pebble", "github.com/nats-io/nats-server", "github.com/hashicorp/",
		module + "runtimes/", module + "journal/natslog", module + "journal/memlog",
	},
	"cmd/reckon": {module + "internal/rigs/", module + "journal/logtest", module + "runtimes/runtimetest", "testing/synctest"},
}

func list(t *testing.T, format string, patterns ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-f", format}, patterns...)...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func layerOf(pkg string) int {
	for path := strings.TrimPrefix(pkg, module); ; path = path[:strings.LastIndex(path, "/")] {
		if i := slices.Index(layers, path); i >= 0 || !strings.Contains(path, "/") {
			return i
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	for _, line := range list(t, `{{.ImportPath}} {{join .Imports " "}}`, module+"journal/...", module+"snapshot/...", module+"events/...", module+"runtimes/...", module+"engine/...") {
		imports := strings.Fields(line)
		for _, imported := range imports[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) > layerOf(imports[0]) {
				t.Errorf("%s imports %s, which stands above it", imports[0], imported)
			}
		}
	}
}

func TestPackagesLinkNothingThatTheyPromiseNotTo(t *testing.T) {
	for pkg, prefixes := range banned {
		for _, dep := range list(t, `{{join .Deps "\n"}}`, module+pkg) {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}

func TestNoProductCodeImportsARig(t *testing.T) {
	const rigs = module + "internal/rigs/"
	for _, line := range list(t, `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		imports := strings.Fields(line)
		if strings.HasPrefix(imports[0], rigs) {
			continue
		}
		for _, imported := range imports[1:] {
			if strings.HasPrefix(imported, rigs) {
				t.Errorf("%s imports %s, which is only for tests", imports[0], imported)
			}
		}
	}
}

// TestProgramsGoThroughTheWorkspace looks for the calls that open a stack without its guards.
func TestProgramsGoThroughTheWorkspace(t *testing.T) {
	commands, _ := filepath.Glob("../../../cmd/*/*.go")
	examples, _ := filepath.Glob("../../../examples/*/*.go")
	if len(commands) == 0 || len(examples) == 0 {
		t.Fatal("no programs were found")
	}
	unguarded := regexp.MustCompile(`\b(engine\.Open|store\.Open|store\.OpenExport|load\.New)\(`)
	for _, path := range append(commands, examples...) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if call := unguarded.FindSubmatch(source); call != nil && !strings.HasSuffix(path, "_test.go") {
			t.Errorf("%s calls %s; go through engine/workspace", path, call[1])
		}
	}
}
