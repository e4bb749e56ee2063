package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testminio"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

func TestMain(m *testing.M) {
	code := testcluster.Main(m)
	testminio.StopShared()
	os.Exit(code)
}

// site is an empty state of one backend, on the real thing.
type site struct {
	options Options
	// expire does to a stack's lease what time does to that of a paused writer. It
	// is nil if the backend has a lock that never expires.
	expire func(t *testing.T, stack string)
}

// sites has a row for each backend.
var sites = map[string]func(*testing.T) site{
	"folder": folderSite,
	"nats":   natsSite,
	"kube":   kubeSite,
	"s3":     s3Site,
}

// everywhere runs a test on each backend.
func everywhere(t *testing.T, test func(*testing.T, site)) {
	t.Parallel()
	for name, start := range sites {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// machine opens the state with a cache of its own, as another machine would.
func (s site) machine(t testing.TB) *Store {
	t.Helper()
	options := s.options
	options.CacheDir = t.TempDir()
	opened, err := Open(options)
	must(t, err)
	t.Cleanup(opened.Close)
	return opened
}

func folderSite(t *testing.T) site {
	return site{options: Options{State: filepath.Join(t.TempDir(), "state")}}
}

func natsSite(t *testing.T) site {
	url := testnats.Start(t).URL
	js, err := jetstream.New(testnats.Connect(t, url))
	must(t, err)
	expire := func(t *testing.T, stack string) {
		leases, err := js.Stream(t.Context(), "RECKON_LEASES")
		must(t, err)
		must(t, leases.Purge(t.Context(), jetstream.WithPurgeSubject("reckon.lease."+stack)))
	}
	return site{options: Options{State: url}, expire: expire}
}
