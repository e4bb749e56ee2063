package terraform_test

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
	"github.com/reckon/reckon/runtimes/terraform"
)

func TestOnlySoManyProvidersRunAtOnce(t *testing.T) {
	const limit = 2
	env := runtimetest.Env(t)
	r, err := terraform.New(terraform.Options{Mirror: toyMirror(t), CacheDir: t.TempDir(), ProcessLimit: limit})(env)
	must(t, err)
	b := bench{T: t, Runtime: r}
	defer b.close()

	var creates sync.WaitGroup
	for i := range 3 * limit {
		o := toyBox(t.TempDir(), resource.Body{"name": fmt.Sprint("box", i)})
		creates.Go(func() {
			if _, err := b.Apply(t.Context(), runtimes.Change{New: o}); err != nil {
				t.Error(err)
			}
		})
	}
	creates.Wait()
	// Each process holds a lease for as long as it runs.
	if leases, _ := filepath.Glob(filepath.Join(env.Dir, "providers", "*")); len(leases) != limit {
		t.Errorf("%d providers are running, want %d", len(leases), limit)
	}
}
