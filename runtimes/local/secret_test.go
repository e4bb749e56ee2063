//go:build unix

package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

const password = "ZQXJKVWZQXJKVW"

// knowingPassword returns a runtime of a run that has the password as a secret, and
// what that runtime shows.
func knowingPassword(t *testing.T) (runtimes.Runtime, *strings.Builder) {
	var mu sync.Mutex
	var shown strings.Builder
	env := runtimetest.Env(t)
	env.Secrets = new(resource.Redactor)
	env.Secrets.Learn(resource.NewSecret(password))
	env.Output = func(_ resource.Key, line string) {
		mu.Lock()
		defer mu.Unlock()
		shown.WriteString(line + "\n")
	}
	return must(New()(env)), &shown
}

func TestOutputThatShowsASecretOfTheRunIsSecret(t *testing.T) {
	padding := func(n int) string { return fmt.Sprintf("head -c %d /dev/zero | tr '\\0' .; ", n) }
	for name, text := range map[string]string{
		"whole":                 "echo " + password,
		"wrapped":               "echo " + password + " | fold -w 3",
		"its start":             "echo " + password[:9],
		"its end":               "echo " + password[5:],
		"cut by the limit":      padding(maxStdout-2) + "echo " + password,
		"broken by a long line": padding(maxLine-2) + "echo " + password,
	} {
		r, shown := knowingPassword(t)
		o := script(t, text)
		o.Inputs["check"] = shell(text)
		ran := must(r.Apply(t.Context(), runtimes.Change{New: o}))
		checked := observe(t, r, o, runtimes.Begun)
		if !resource.Contains[resource.Secret](ran.Outputs) || !resource.Contains[resource.Secret](checked.Outputs) {
			t.Errorf("%s: stdout is in clear", name)
		}
		if text := strings.ReplaceAll(shown.String(), ".", ""); strings.ContainsAny(text, password) {
			t.Errorf("%s: it showed %q", name, text)
		}
	}
}

func TestOtherOutputStaysInClear(t *testing.T) {
	r, _ := knowingPassword(t)
	if live := must(r.Apply(t.Context(), runtimes.Change{New: script(t, "echo plain")})); live.Outputs["stdout"] != "plain" {
		t.Errorf("got %v", live.Outputs)
	}
}

func TestAFailureQuotesNoPartOfAWrappedSecret(t *testing.T) {
	r, _ := knowingPassword(t)
	_, err := r.Apply(t.Context(), runtimes.Change{New: script(t, "echo "+password+" | fold -w 3 | cat >&2; exit 1")})
	if err == nil || strings.ContainsAny(err.Error(), password) {
		t.Errorf("got %v", err)
	}
}

func TestASecretThatSomethingElsePutInAFileIsSecret(t *testing.T) {
	r, _ := knowingPassword(t)
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, "a"), []byte("password="+password), 0o600))
	live := observe(t, r, instance(dir, "File", resource.Body{"path": "a", "content": "password="}), runtimes.Refreshed)
	if !resource.Contains[resource.Secret](live.Outputs["content"]) {
		t.Errorf("got %v", live.Outputs)
	}
}
