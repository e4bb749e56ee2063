package view

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

func edit(path string, before, after any) []resource.FieldChange {
	return resource.Diff(resource.Body{path: before}, resource.Body{path: after})
}

// relabelled returns updates that all make the same change.
func relabelled(count int) (steps []plan.Step) {
	for i := range count {
		steps = append(steps, plan.Step{Key: resource.Key(fmt.Sprint("same", i)), Action: plan.Update, Diff: edit("chart", "1.0", "1.1")})
	}
	return steps
}

func TestLossesComeFirstAndSharedChangesAreShownOnce(t *testing.T) {
	label := edit("chart", "1.0", "1.1")
	steps := append(relabelled(10),
		plan.Step{Key: "new", Action: plan.Create, Inputs: resource.Body{"size": 1}},
		plan.Step{Key: "web", Action: plan.Update, Diff: append(edit("image", "a", "b"), label...)},
		plan.Step{Key: "noted", Action: plan.Update, Diff: label, Note: "no longer protected"},
		plan.Step{Key: "job", Action: plan.Replace, Diff: label, Forces: []string{"chart"}},
		plan.Step{Key: "old", Action: plan.Delete},
		plan.Step{Key: "db", Action: plan.Delete, Holds: "a database"},
	)
	expect(t, Style{}.Plan(Arrange(steps, all, Brief), true), `
- delete db  # holds data (a database)
- delete old

± replace job  # because of chart
    ~ chart: "1.0" → "1.1"  # forces replacement

~ update web
    ~ image: "a" → "b"

~ update 12 resources alike  # same0 and 11 more, which --details shows
    ~ chart: "1.0" → "1.1"

+ create new
    + size: 1

  1  - delete   db            holds data (a database)
  2  - delete   old
  3  ± replace  job           because of chart
  4  + create   new
  5  ~ update   web
  6  ~ update   noted         no longer protected
     ~ update   10 resources  only shared changes; --summary lists them

`)
	if steps[0].Key != "same0" || len(steps[11].Diff) != 2 {
		t.Error("the plan's own steps were changed")
	}
	for _, detail := range []Detail{None, Full} {
		text := Style{}.Plan(Arrange(steps, all, detail), false)
		if strings.Contains(text, "resources") || !strings.Contains(text, "same9") {
			t.Errorf("detail %d folds:\n%s", detail, text)
		}
	}
}

func TestChangesThatOnlyLookAlikeAreNotFolded(t *testing.T) {
	steps := relabelled(3)
	for i := range steps {
		steps[i].Diff = edit("password", resource.NewSecret("old"), resource.NewSecret(fmt.Sprint("new", i)))
	}
	if text := (Style{}).Plan(Arrange(steps, all, Brief), false); strings.Count(text, "password") != 3 {
		t.Errorf("got:\n%s", text)
	}
}

func TestAGroupWithALossComesFirst(t *testing.T) {
	steps := []plan.Step{
		{Key: "web", Action: plan.Create},
		{Key: "outer", Action: plan.Unchanged},
		{Key: "inner", Parent: "outer", Action: plan.Unchanged},
		{Key: "log", Parent: "inner", Action: plan.Create},
		{Key: "disk", Parent: "inner", Action: plan.Delete},
	}
	expect(t, Style{}.Plan(Arrange(steps, all, Brief), false), `
    unchanged  outer
    unchanged  └ inner
  - delete       └ disk
  + create       └ log
  + create     web

`)
}

func TestHooksAndDriftAreToldApart(t *testing.T) {
	body := resource.Body{"image": "b"}
	drifted := edit("replicas", 5, 2)
	drifted[0].Manager = "kubectl-scale"
	steps := []plan.Step{
		{Key: "migrate", Action: plan.Run, Hook: "pre-upgrade", Inputs: body, Repeats: true, SinceLastRun: edit("image", "a", "b")},
		{Key: "smoke", Action: plan.Run, Hook: "pre-upgrade", Inputs: body, Repeats: true},
		{Key: "first", Action: plan.Run, Hook: "pre-upgrade", Inputs: body},
		{Key: "web", Action: plan.Update, Diff: append(edit("port", 1, 2), drifted...), Drifted: []string{"replicas"}},
		{Key: "api", Action: plan.Update, Diff: drifted, Drifted: []string{"replicas"}},
		{Key: "first", Action: plan.Run, Hook: "post-upgrade", Inputs: body},
	}
	expect(t, Style{}.Plan(Arrange(steps, all, Brief), false), `
* run migrate  # how it differs from its last run
    ~ image: "a" → "b"

~ update web
    ~ port: 1 → 2
    ~ replicas: 5 → 2  # drift, set by kubectl-scale

~ update api
    ~ replicas: 5 → 2  # drift, set by kubectl-scale

* run first
    + image: b

  * run     migrate  pre-upgrade hook
  * run     smoke    pre-upgrade hook; the same as in its last run
  * run     first    pre-upgrade hook
  ~ update  web      also undoes drift
  ~ update  api      only undoes drift
  * run     first    post-upgrade hook

`)
}

func TestMarkdownFitsACommentAndAccountsForTheRest(t *testing.T) {
	const count = 3000
	var steps []plan.Step
	var notices []string
	for i := range count {
		text := strings.Repeat(fmt.Sprint("設定 ", i, "\n"), 100)
		steps = append(steps, plan.Step{Key: resource.Key(fmt.Sprint("<new>", i)), Action: plan.Create, Inputs: resource.Body{"text": text}})
		notices = append(notices, fmt.Sprint("warning ", i))
	}
	steps = append(steps,
		plan.Step{Key: "web", Action: plan.Update, Diff: edit("image", "a", "b"), Note: "no longer protected"},
		plan.Step{Key: "db", Action: plan.Delete, Holds: "a database"},
	)
	for _, detail := range []Detail{None, Brief, Full} {
		text := Markdown("Plan", Summary(steps), notices, Arrange(steps, all, detail))
		wants := []string{"--- |\n| delete | db |  | holds data (a database) |", "no longer protected"}
		if detail != None {
			wants = append(wants, `image: "a" → "b"`, "; the fields of ")
		}
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("detail %d lacks %q", detail, want)
			}
		}
		leftOut := regexp.MustCompile(`Left out to fit a comment:\*\* (\d+) notices; (\d+) steps \(\d+ to create\)`).FindStringSubmatch(text)
		if len(text) > 65536 || leftOut == nil || strings.Count(text, "<details>") != strings.Count(text, "</details>") {
			t.Fatalf("detail %d takes %d bytes, and ends in %q", detail, len(text), text[len(text)-300:])
		}
		if leftOut[1] != strconv.Itoa(count-strings.Count(text, "- warning")) || leftOut[2] != strconv.Itoa(count-strings.Count(text, "| create |")) {
			t.Errorf("detail %d miscounts: %s", detail, leftOut[0])
		}
	}
}

func TestMarkdownCountsTheLossesThatDoNotFit(t *testing.T) {
	var steps []plan.Step
	for i := range 5000 {
		steps = append(steps, plan.Step{Key: resource.Key(fmt.Sprint("claim", i)), Action: plan.Delete, Precious: true})
	}
	text := Markdown("Plan", "", nil, Arrange(steps, all, Brief))
	missing := len(steps) - strings.Count(text, "| delete |")
	if len(text) > 65536 || !strings.Contains(text, fmt.Sprintf("%[1]d steps (%[1]d to delete, %[1]d of them with data)", missing)) {
		t.Errorf("it takes %d bytes, and ends in %q", len(text), text[len(text)-200:])
	}
	if short := Markdown("Plan", "", nil, Arrange(steps[:9], all, Brief)); strings.Contains(short, "Left out") {
		t.Errorf("got:\n%s", short)
	}
}

func TestAShiftedListShowsOnlyWhatCameOrWent(t *testing.T) {
	changes := resource.Diff(
		resource.Body{"args": []any{"run", "--cache", "--level=info", 80}, "ports": []any{1, 2}},
		resource.Body{"args": []any{"run", "--level=info", 80}, "ports": []any{3, 4}},
	)
	expect(t, Style{}.Diff("", changes), `
~ args, from element 1:
-   "--cache"
    "--level=info"
    80
~ ports[0]: 1 → 3
~ ports[1]: 2 → 4
`)
}

func TestTheTextOfAChainOfGroupsGrowsWithItsLength(t *testing.T) {
	chain := func(length int) string {
		var steps []plan.Step
		for i := range length {
			steps = append(steps, plan.Step{Key: resource.Key(fmt.Sprint("link-", i+1)), Parent: resource.Key(fmt.Sprint("link-", i)), Action: plan.Create})
		}
		return Style{}.Plan(Arrange(steps, all, Brief), false)
	}
	short, long := chain(200), chain(800)
	if len(long) > 5*len(short) {
		t.Errorf("200 links take %d bytes, and 800 take %d", len(short), len(long))
	}
	if !strings.Contains(long, "└ (level 799) link-800") {
		t.Error("the last link does not give its depth")
	}
}
