package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/journal/resource"
)

func open(t *testing.T, text string) (*project.File, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), project.FileName)
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return project.Open(name)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheMostParticularSettingWins(t *testing.T) {
	f, err := open(t, `project: shop
defaultStack: dev
config: {v: top}
stacks: {"*": {config: {v: any}}, "pr-*": {config: {v: pr}}, pr-1: {config: {v: one}}, "other/*": {config: {v: other}}}`)
	must(t, err)
	for named, want := range map[string]string{"": "any", "pr-2": "pr", "pr-1": "one", "acme/shop/pr-1": "one", "other/x": "other"} {
		if got, err := f.For(f.Stack(named)).Get("v", nil); got != want {
			t.Errorf("%s: got %v, %v", f.Stack(named), got, err)
		}
	}
}

func TestFaultsAreNamedAtTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"project: a\nsorces: []":                                      `:2: unknown field "sorces"; did you mean "sources"?`,
		"sources:\n- name: a\n  chart: c\n  version: 1.10":            ":4: sources[0].version must be text, and is a number; put it in quotes",
		"sources:\n- {name: a, path: x, dependsOn: [bb]}":             `:2: a: depends on "bb", which is not a source`,
		"sources: [{name: a, path: x, dependsOn: [a]}]":               "cycle: a -> a",
		"sources: [{name: a}]":                                        `needs one of "path" and "chart"`,
		"patches:\n- target: {class: hooks}\n  merge: {}":             `:2: unknown class "hooks"; did you mean "hook"?`,
		"version: 2\nsomethingNew: true":                              "format 2, and this reckon reads up to 1",
		"stacks:\n  dev: {config: {a: 1}}\n  dev: {config: {b: 1}}\n": `:3: "dev" is already set on line 2`,
	} {
		if _, err := open(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAnEditKeepsCommentsAndReachesOneStack(t *testing.T) {
	f, err := open(t, "# about\r\nproject: shop\r\nstacks:\r\n  dev: &dev\r\n    config:\r\n      a: 1 # why\r\n  qa: *dev\r\n  prod:\r\n    <<: *dev\r\n")
	must(t, err)
	must(t, f.Set("shop/qa", "a", "yes"))
	must(t, f.Set("shop/prod", "on", "0644"))
	for stack, want := range map[string]resource.Body{"dev": {"a": int64(1)}, "qa": {"a": "yes"}, "prod": {"a": int64(1), "on": "0644"}} {
		if got := f.For(f.Stack(stack)).Config; !resource.Equal(got, want) {
			t.Errorf("%s: got %v", stack, got)
		}
	}
	if text, _ := os.ReadFile(f.Path(project.FileName)); !strings.Contains(string(text), "# about\r\n") || !strings.Contains(string(text), "a: 1 # why") {
		t.Errorf("got\n%s", text)
	}
	if must(t, f.Unset("shop/qa", "a")); f.Unset("shop/qa", "a") == nil {
		t.Error("a setting was removed twice")
	}
}

func TestAnEditKeepsBlankLines(t *testing.T) {
	const text = `# about

project: shop


# what is deployed
sources:
  - name: a
    path: a

  # the second
  - {name: b, path: b}

config:
  kept: |+
    one

    # two

  size: small

  # loose

  last: 1

stacks:
  dev: {namespace: dev}
`
	f, err := open(t, text)
	must(t, err)
	must(t, f.Set("", "size", "large"))
	must(t, f.Set("", "new", 2))
	want := strings.NewReplacer("small", "large", "last: 1\n", "last: 1\n  new: 2\n").Replace(text)
	if got, _ := os.ReadFile(f.Path(project.FileName)); string(got) != want {
		t.Errorf("got\n%s", got)
	}
}

func TestASecretSettingOpensOnlyForARecipient(t *testing.T) {
	identity := func() project.Identity {
		key, err := age.GenerateX25519Identity()
		return func() (*age.X25519Identity, error) { return key, err }
	}
	own, stranger := identity(), identity()
	f, err := open(t, "# only a comment\n")
	must(t, err)
	must(t, f.Set("dev", "password", "hunter2"))
	must(t, f.SetSecret("dev", "password", "hunter2", own))
	if text, _ := os.ReadFile(f.Path(project.FileName)); strings.Contains(string(text), "hunter2") || !strings.Contains(string(text), "# only a comment") {
		t.Errorf("got\n%s", text)
	}
	if got, err := f.For("dev").Get("password", own); !resource.Contains[resource.Secret](got) || resource.Reveal(got) != "hunter2" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := f.For("dev").Get("password", stranger); err == nil || !strings.Contains(err.Error(), "add that to recipients") {
		t.Errorf("got %v", err)
	}
}

func TestTheStoredSampleOpens(t *testing.T) {
	f, err := project.Open("testdata/v1/reckon.yaml")
	must(t, err)
	got, err := f.For(f.Stack("")).Get("password", func() (*age.X25519Identity, error) {
		text, err := os.ReadFile("testdata/v1/sample-key.txt")
		must(t, err)
		return age.ParseX25519Identity(strings.TrimSpace(string(text)))
	})
	if resource.Reveal(got) != "sample" {
		t.Errorf("got %v, %v", got, err)
	}
}
