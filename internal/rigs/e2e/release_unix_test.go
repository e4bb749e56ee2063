//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// firstRelease is the commit that released format 1.
const firstRelease = "a83b5ff"

// buildFirstRelease needs the project's history, and not only a shallow clone.
func buildFirstRelease(t *testing.T) string {
	folder := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec",
		`git -C "$0" archive -o "$PWD/source.tar" "$1"; tar -xf source.tar; go build -o reckon ./cmd/reckon`, repoRoot, firstRelease)
	build.Dir = folder
	if printed, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", firstRelease, err, printed)
	}
	return filepath.Join(folder, "reckon")
}

func TestSoakOfWhatTheFirstReleaseStored(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("this builds an earlier release; RECKON_SOAK=1 runs it")
	}
	released := buildFirstRelease(t)
	allAtOnce(t, map[string]func(*testing.T) *crew{
		"in a folder": newCrew,
		"in NATS":     func(t *testing.T) *crew { return newCrew(t).withState(testnats.Start(t).URL) },
	}, func(t *testing.T, newState func(*testing.T) *crew) {
		c := newState(t)
		c.withCluster()
		c.setenv("RECKON_SIGN_KEY", "")
		old := func(code int, args ...string) result { return c.launch(c.command(released, args...)).exits(code) }
		secret := func(name, value string) string {
			return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData: {password: " + value + "}\n"
		}
		holds := func(name, want string) {
			t.Helper()
			if got := c.tool("kubectl", "get", "secret", name, "-o", "go-template={{base64decode .data.password}}"); got != want {
				t.Errorf("the Secret %s holds %q, want %q", name, got, want)
			}
		}

		// The release leaves one stack with a saved plan, and another with a run that was killed.
		c.write("saved.yaml", secret("saved", "first-word"))
		old(0, "apply", "-s", "saved", "-f", "saved.yaml", "-y")
		c.write("saved.yaml", secret("saved", "second-word"))
		old(0, "plan", "-s", "saved", "-f", "saved.yaml", "--out", "saved.plan")
		c.write("spec.yaml", secret("shop", "first-word"))
		old(0, applySpec...)
		c.write("spec.yaml", localSpec(logged("migrate", killsItsRun, "check: [test, -e, migrate]"), logged("serve", "", "", "migrate"))+secret("shop", "second-word"))
		old(-1, applySpec...)

		c.ok("verify")
		c.ok("apply", "-s", "saved", "--plan", "saved.plan", "-y")
		holds("saved", "second-word")
		old(0, "plan", "-s", "saved", "-f", "saved.yaml", "--exit-code") // Nothing new was used, so it still reads that stack.
		c.exits(1, "resume").mustSay(t, "--yes")
		c.ran("serve", 0)
		c.ok("resume", "-y")
		c.ran("migrate", 1)
		c.ran("serve", 1)
		holds("shop", "second-word")
		for _, command := range [][]string{{"status"}, {"verify"}, applySpec, {"destroy", "-y"}} {
			old(1, command...).mustSay(t, "format 3")
		}

		inCluster := "kube://" + c.cluster.Namespace(t)
		c.ok("export", "--to", inCluster)
		c.setenv("RECKON_STATE", inCluster)
		c.ok("verify")
		c.ok("plan", "--exit-code", "-f", "spec.yaml")
		c.ok("rollback", "1", "-y")
		holds("shop", "first-word")
		old(1, "status") // It knows no such state, and does not take the URL for a folder.
	})
}
