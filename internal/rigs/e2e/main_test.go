package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testminio"
)

func TestMain(m *testing.M) {
	code := testcluster.Main(m)
	testminio.StopShared()
	os.Exit(code)
}

// repoRoot is the absolute path of the repository.
var repoRoot = func() string {
	root, err := filepath.Abs(filepath.Join("..", "..", ".."))
	if err != nil {
		panic(err)
	}
	return root
}()

// buildReckon builds into a lasting folder, so that an unchanged binary is not linked again.
var buildReckon = sync.OnceValues(func() (string, error) {
	if err := noteSources(); err != nil {
		return "", err
	}
	dir := filepath.Join(repoRoot, "bin", "e2e") + string(filepath.Separator)
	build := exec.Command("go", "build", "-ldflags=-w", "-o", dir, "./cmd/reckon")
	build.Dir = repoRoot
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build reckon: %w\n%s", err, output)
	}
	return exec.LookPath(dir + "reckon")
})

// noteSources looks at every file of the repository. "go test" reuses a result
// until a file that the test looked at changes, and does not see what the
// compiler reads on the test's behalf.
func noteSources() error {
	return filepath.WalkDir(repoRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != repoRoot {
			if name := entry.Name(); name == "bin" || name == "dist" || strings.HasPrefix(name, ".") {
				return fs.SkipDir
			}
		}
		return err
	})
}

// reckonBinary returns the path of the binary under test.
func reckonBinary(tb testing.TB) string {
	tb.Helper()
	path, err := buildReckon()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// isolatedEnv is the whole environment of a user whose home is the given folder.
func isolatedEnv(tb testing.TB, home string) []string {
	tb.Helper()
	mirror, err := testenv.FindMirror()
	if err != nil {
		mirror = home // holds no provider, and still keeps reckon from asking a registry
	}
	return []string{
		"PATH=" + filepath.Dir(reckonBinary(tb)) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"USERPROFILE=" + home,
		"AppData=" + filepath.Join(home, "AppData"),
		"LocalAppData=" + filepath.Join(home, "LocalAppData"),
		"USER=operator-a",
		"KUBECONFIG=" + filepath.Join(home, "kubeconfig"),
		"RECKON_STATE=" + filepath.Join(home, "state"),
		"RECKON_PROVIDER_MIRROR=" + mirror,
		"RECKON_PROVIDER_CACHE=" + testenv.ProviderCache(),
	}
}

// joinCluster gives the user of a home folder a fresh namespace of the shared
// cluster, reached through a proxy of their own.
func joinCluster(tb testing.TB, home string) (c *testcluster.Cluster, proxy *testcluster.Proxy, namespace string) {
	tb.Helper()
	c = testcluster.Shared(tb)
	proxy, namespace = c.Proxy(tb), c.Namespace(tb)
	if err := testcluster.WriteKubeconfig(filepath.Join(home, "kubeconfig"), proxy.Config, namespace); err != nil {
		tb.Fatal(err)
	}
	return c, proxy, namespace
}
