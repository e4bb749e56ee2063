package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

const (
	starterDir = "../../examples/policy/starter"
	header     = "name: p\nversion: 1\n"
)

func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func review(t testing.TB, dir string, configs map[string]Config) *Review {
	t.Helper()
	packs, err := Load([]string{dir}, configs)
	if err != nil {
		t.Fatal(err)
	}
	return NewReview("prod", packs...)
}

// oneRule reviews with a rule of the given fields.
func oneRule(t testing.TB, fields ...string) *Review {
	t.Helper()
	return review(t, folder(t, packFile, header+"rules:\n- name: r\n  description: broken\n  "+strings.Join(fields, "\n  ")), nil)
}

func messages(t testing.TB, r *Review, whole bool, steps ...plan.Step) string {
	t.Helper()
	violations, err := r.Check(t.Context(), steps, whole)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, v := range violations {
		all = append(all, v.Message)
	}
	return strings.Join(all, "; ")
}

func create(inputs resource.Body) plan.Step {
	return plan.Step{Key: "web", Type: "Pod", Action: plan.Create, Inputs: inputs}
}

func pod(container resource.Body) plan.Step {
	return create(resource.Body{"spec": resource.Body{"containers": []any{container}}})
}

func TestStarterPackPassesItsOwnTests(t *testing.T) {
	outcomes, err := Test(t.Context(), starterDir)
	if err != nil || len(outcomes) == 0 {
		t.Fatal(err)
	}
	for _, o := range outcomes {
		if len(o.Failures) > 0 {
			t.Errorf("%s: %v", o.Name, o.Failures)
		}
	}
}

func TestPackTestFailsOnAnyOtherOutcome(t *testing.T) {
	outcomes, err := Test(t.Context(), folder(t,
		packFile, header+"rules: [{name: r, description: no good, require: resource.inputs.ok}]",
		"tests/a.yaml", `
- {name: nothing breaks r, steps: [{inputs: {ok: true}}], breaks: [r]}
- {name: step-1 breaks r, steps: [{inputs: {ok: false}}]}
- {name: no such key, steps: [{inputs: {}}], breaks: [r]}
- {name: no message says, steps: [{inputs: {ok: false}}], breaks: [r], says: other}`))
	if err != nil || len(outcomes) != 4 {
		t.Fatal(outcomes, err)
	}
	for _, o := range outcomes {
		if !strings.Contains(fmt.Sprint(o.Failures), o.Name) {
			t.Errorf("want %q, got %q", o.Name, o.Failures)
		}
	}
}

func TestFaultsInAPackAreNamedWithTheirLine(t *testing.T) {
	const rule = header + "rules:\n- name: r\n  description: d\n"
	for source, want := range map[string]string{
		"":                                            "needs a name",
		"format: 2\nnovel: 1":                         "has format 2",
		header + "---\n" + header:                     "more than one YAML document",
		header + "rules: 3":                           "pack.yaml:3: a value of type int does not belong",
		rule:                                          "pack.yaml:4: r: a rule needs a description, and a condition",
		rule + "  requires: 'true'":                   `pack.yaml:6: there is no field "requires"`,
		rule + "  require: resource.input.a":          "pack.yaml:6: r: require: at 1:9: undefined field 'input'",
		rule + "  require: settings.limit > 1":        "undefined field 'limit'",
		rule + "  require: size(steps) > 1":           "undeclared reference to 'steps'",
		rule + "  require: resource.key":              "gives string, and must give bool",
		rule + "  require: !resource.precious":        "pack.yaml:6: YAML does not read this as text",
		rule + "  require: ! resource.precious":       "pack.yaml:6: YAML does not read this as text",
		rule + "  require: true\n  level: high":       `no level "high"`,
		rule + "  require: true\n  scope: all":        `no scope "all"`,
		rule + "  require: true\n  actions: [remove]": `no action "remove"`,
		rule + "  require: true\n  let: [a]":          "let must map names",
		rule + "  require: true\n- {name: r, description: d, require: true}":   "pack.yaml:7: r: that name is taken",
		rule + "  require: true\nsettings: {n: {type: integer}}":               "the setting n has no value",
		rule + "  require: true\nsettings: {n: {type: int, default: 1}}":       "the setting n needs a type",
		rule + "  require: true\n#" + strings.Repeat("x", maxFileSize):         "over the limit",
		rule + "  require: true\nsettings: {n: {type: strings, default: [1]}}": "not of type strings",
	} {
		if _, err := Load([]string{folder(t, packFile, source)}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q gives %v, want %q", source, err, want)
		}
	}
}

func TestPackSavedOnWindowsReadsTheSame(t *testing.T) {
	source, err := os.ReadFile(filepath.Join(starterDir, packFile))
	if err != nil {
		t.Fatal(err)
	}
	r := review(t, folder(t, packFile, "\ufeff"+strings.ReplaceAll(string(source), "\n", "\r\n")), nil)
	if got := messages(t, r, true, pod(resource.Body{"image": "web"})); !strings.HasPrefix(got, "pin web") {
		t.Errorf("got %q", got)
	}
}

func TestConfigIsValidated(t *testing.T) {
	for source, want := range map[string]string{
		"starter: {settings: {maxDeletions: -1}}":  "must be at least 0",
		"starter: {settings: {maxDeletions: '3'}}": "not of type integer",
		"starter: {settings: {maxDeletions: 1.5}}": "not of type integer",
		"starter: {settings: {maxDeletion: 1}}":    `no setting "maxDeletion"`,
		"starter: {levels: {no-latest: advisory}}": `no rule "no-latest"`,
		"starter: {levels: {all: off}}":            `no level "off"`,
		"starter: {maxDeletions: 1}":               `no field "maxDeletions"`,
		"other: {}":                                "no such pack",
	} {
		configs, err := ReadConfig(filepath.Join(folder(t, "c.yaml", source), "c.yaml"))
		if err == nil {
			_, err = Load([]string{starterDir}, configs)
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "c.yaml") {
			t.Errorf("%s gives %v, want %q", source, err, want)
		}
	}
}

func TestLevelsDecideWhatIsReportedAndWhatStops(t *testing.T) {
	r := review(t, starterDir, map[string]Config{"starter": {Levels: map[string]Level{
		"all": Advisory, "no-latest-tag": Disabled, "no-deleted-claim": Mandatory,
	}}})
	violations, _ := r.Check(t.Context(), []plan.Step{
		pod(resource.Body{"name": "c", "image": "web", "securityContext": resource.Body{"privileged": true}}),
		{Key: "data", Type: "PersistentVolumeClaim", Action: plan.Delete},
	}, true)
	if len(violations) != 2 || violations[0].Rule != "no-privileged-container" || violations[0].Mandatory ||
		violations[1].Key != "data" || !violations[1].Mandatory || violations[1].Version != "1.0.0" {
		t.Errorf("got %+v", violations)
	}
}

func TestRuleOverAnUnknownValueIsDecidedOnceItIsKnown(t *testing.T) {
	unknown, known := pod(resource.Body{"image": resource.Unknown{}}), pod(resource.Body{"image": "web:latest"})
	for name, r := range map[string]*Review{
		"starter":  review(t, starterDir, nil),
		"equal":    oneRule(t, `require: resource.inputs.spec.containers[0].image == "web:1"`),
		"optional": oneRule(t, `require: resource.inputs.spec.containers[0].?image.orValue("") == "web:1"`),
		"in":       oneRule(t, `require: '"web:1" in resource.inputs.spec.containers.map(c, c.image)'`),
		"whole":    oneRule(t, `require: 'resource.inputs.spec.containers == [{"image": "web:1"}]'`),
		"plan":     oneRule(t, "scope: plan", `require: steps.all(s, s.inputs.spec.containers[0].image == "web:1")`),
		"plan ==":  oneRule(t, "scope: plan", `require: 'steps[0].inputs.spec.containers == [{"image": "web:1"}]'`),
	} {
		if got := messages(t, r, true, unknown); got != "" {
			t.Errorf("%s, while unknown: %q", name, got)
		}
		if got := messages(t, r, false, known); got == "" || strings.Contains(got, unevaluable) {
			t.Errorf("%s, once known: %q", name, got)
		}
	}
}

func TestKnownViolationIsFoundBesideAnUnknownValue(t *testing.T) {
	step := pod(resource.Body{"image": "web", "env": resource.Unknown{}})
	if got := messages(t, review(t, starterDir, nil), true, step); !strings.HasPrefix(got, "pin web") {
		t.Errorf("got %q", got)
	}
}

func TestConditionSeesASecretAndNoMessageHoldsIt(t *testing.T) {
	step := create(resource.Body{"password": resource.NewSecret("hunter2")})
	for want, fields := range map[string][]string{
		"":                         {`require: resource.inputs.password == "hunter2"`},
		"weak: (SECRET)":           {"let: {p: resource.inputs.password}", "require: size(p) > 12", `message: '"weak: " + p.upperAscii()'`},
		unevaluable + "the error":  {"require: resource.inputs[resource.inputs.password.reverse()]"},
		unevaluable + "no such ke": {"require: resource.inputs.missing"},
	} {
		if got := messages(t, oneRule(t, fields...), true, step); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%v gives %q, want %q", fields, got, want)
		}
	}
}

func TestCostlyRuleIsStoppedAndCountsAsBroken(t *testing.T) {
	for _, expression := range []string{
		"lists.range(1000).all(a, lists.range(1000).all(b, lists.range(1000).all(c, a + b + c >= 0)))",
		"size(lists.range(2000000000)) > 0",
	} {
		if got := messages(t, oneRule(t, "require: "+expression), true, create(resource.Body{})); !strings.HasPrefix(got, unevaluable) {
			t.Errorf("%s gives %q", expression, got)
		}
	}
}

func TestStoredSampleOpensAndANewerOneIsRefused(t *testing.T) {
	data, err := os.ReadFile("testdata/required-v1.json")
	var body resource.Body
	if err == nil {
		err = json.Unmarshal(data, &body)
	}
	if err != nil {
		t.Fatal(err)
	}
	body["format"] = int64(1)
	p, err := fromBody("owners", body)
	if err != nil || !resource.Equal(p.Body(), body) {
		t.Fatalf("%+v, %v", p, err)
	}
	if got := messages(t, NewReview("prod", p), true, create(resource.Body{"team": "other"})); got != "Name a known team." {
		t.Errorf("got %q", got)
	}
	body["format"] = int64(2)
	if _, err := fromBody("owners", body); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkStarterPackOverTenThousandPods(b *testing.B) {
	r := review(b, starterDir, nil)
	steps := make([]plan.Step, 10000)
	for i := range steps {
		steps[i] = pod(resource.Body{"name": "web", "image": "web:1"})
	}
	for b.Loop() {
		if got := messages(b, r, true, steps...); got != "" {
			b.Fatal(got)
		}
	}
}
