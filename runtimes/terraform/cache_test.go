package terraform_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/runtimetest"
	"github.com/reckon/reckon/runtimes/terraform"
)

// watchedToy is the toy when TOY_WATCH names a folder. It notes its start there, and
// each call for its schema.
type watchedToy struct {
	tfprotov6.ProviderServer
	notes *toy
}

func serveWatchedToy(dir string) error {
	w := watchedToy{ProviderServer: providerserver.NewProtocol6(&toy{})(), notes: &toy{dir: dir}}
	w.notes.note(fmt.Sprint("start ", os.Getpid()))
	return tf6server.Serve("example.test/tests/toy", func() tfprotov6.ProviderServer { return w })
}

func (w watchedToy) GetProviderSchema(ctx context.Context, req *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	w.notes.note("schema")
	resp, err := w.ProviderServer.GetProviderSchema(ctx, req)
	resp.ServerCapabilities.GetProviderSchemaOptional = os.Getenv("TOY_MUST_BE_ASKED") == ""
	return resp, err
}

// cachedRuns makes runs of the toy that share a cache.
type cachedRuns struct {
	*testing.T
	options terraform.Options
}

func newCachedRuns(t *testing.T) *cachedRuns {
	return &cachedRuns{T: t, options: terraform.Options{Mirror: toyMirror(t), CacheDir: t.TempDir()}}
}

// wantAsked makes a box in a new run, and checks how often the schema was asked for.
func (c *cachedRuns) wantAsked(when string, want int) {
	c.Helper()
	r, err := terraform.New(c.options)(runtimetest.Env(c.T))
	must(c.T, err)
	b := bench{T: c.T, Runtime: r, dir: c.TempDir()}
	defer b.close()
	c.Setenv("TOY_WATCH", b.dir)
	made := b.create(b.box(resource.Body{"name": "a"}))
	if !isSecret(made.Outputs["token"]) {
		c.Errorf("%s: the schema has lost a mark", when)
	}
	record, _ := resource.Reveal(made.Private["record"]).(string)
	if !strings.Contains(record, `"identity":{"name":"a"}`) {
		c.Errorf("%s: the schema has lost the identity: %s", when, record)
	}
	if got := len(b.calls("schema")); got != want {
		c.Errorf("%s: the schema was asked for %d times, want %d", when, got, want)
	}
}

func (c *cachedRuns) schemaFile() string {
	c.Helper()
	files, err := filepath.Glob(filepath.Join(c.options.CacheDir, "_schemas", "*"))
	if err != nil || len(files) != 1 {
		c.Fatalf("the cache holds the schemas %q (%v)", files, err)
	}
	return files[0]
}

func TestASchemaIsAskedForOnceForEachBinary(t *testing.T) {
	c := newCachedRuns(t)
	c.wantAsked("at first", 1)
	c.wantAsked("in the next run", 0)

	program := filepath.Join(c.options.Mirror, toyAddress, runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-toy")
	script, err := os.ReadFile(program)
	must(t, err)
	must(t, os.WriteFile(program, append(script, "# another build\n"...), 0o700))
	c.wantAsked("of another build of the same version", 1)
}

func TestAProviderThatMustBeAskedForItsSchemaAlwaysIs(t *testing.T) {
	t.Setenv("TOY_MUST_BE_ASKED", "1")
	c := newCachedRuns(t)
	c.wantAsked("at first", 1)
	c.wantAsked("in the next run", 1)
}

func TestABadCacheCostsOnlyTime(t *testing.T) {
	c := newCachedRuns(t)
	c.wantAsked("at first", 1)
	must(t, os.Truncate(c.schemaFile(), 100))
	c.wantAsked("with half a file", 1)
	c.wantAsked("once that is mended", 0)

	c.options.CacheDir = filepath.Join(c.schemaFile(), "below-a-file")
	c.wantAsked("with a cache that cannot be made", 1)
}
