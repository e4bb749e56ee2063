package actor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal"
)

func TestACIJobIsReadFromTheEnvironment(t *testing.T) {
	for _, c := range []struct {
		env  map[string]string
		inCI bool
		want journal.Actor
	}{
		{nil, false, journal.Actor{}},
		{map[string]string{"CI": "false"}, false, journal.Actor{}},
		{map[string]string{"CI": "woodpecker"}, true, journal.Actor{}},
		{map[string]string{"GITHUB_ACTIONS": "true", "GITHUB_ACTOR": "ci", "GITHUB_RUN_ID": "7"}, true, journal.Actor{Operator: "ci"}},
		{
			map[string]string{"CI": "true", "GITLAB_CI": "true", "GITLAB_USER_LOGIN": "ci", "CI_COMMIT_SHA": "abc", "CI_JOB_URL": "https://git.example/7"},
			true, journal.Actor{Operator: "ci", Revision: "abc", JobURL: "https://git.example/7"},
		},
	} {
		if got, inCI := ciJob(func(name string) string { return c.env[name] }); got != c.want || inCI != c.inCI {
			t.Errorf("%v gives %+v, %t", c.env, got, inCI)
		}
	}
}

func TestARevisionIsDirtyOnlyIfTheInputIs(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"} { // set when a git hook runs the tests
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
	dir := t.TempDir()
	git := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=ci", "-c", "user.email=ci@example.com"}, args...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	write := func(name string) string {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	git("init")
	committed := write("a.yaml")
	git("add", ".")
	git("commit", "-m", "Add a")
	head := git("rev-parse", "HEAD")
	for path, want := range map[string]string{committed: head, write("b.yaml"): head + "-dirty", dir: head + "-dirty", "-": ""} {
		if got := Revision(t.Context(), path); got != want {
			t.Errorf("%s has the revision %q, want %q", path, got, want)
		}
	}
}
