package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func all(plan.Step) bool { return true }

func TestADiffShowsEachKindOfChange(t *testing.T) {
	changes := resource.Diff(
		resource.Body{"big": int64(1), "gone": true, "key": resource.NewSecret("a"), "port": "80", "text": "a\nb\nc\n", "uid": "x"},
		resource.Body{
			"big": int64(9007199254740993), "key": resource.NewSecret("b"), "new": resource.Body{"list": []any{"x"}},
			"port": int64(80), "text": "a\nB\nc\n", "uid": resource.Unknown{},
		})
	changes[0].Manager = "kubectl-edit"
	expect(t, Style{}.Diff("", changes), `
~ big: 1 → 9007199254740993  # set by kubectl-edit
- gone: true
~ key: (secret) → (secret)  # changed
+ new:
+   list:
+   - x
~ port: "80" → 80
~ text:
    a
-   b
+   B
    c
~ uid: "x" → (known after apply)
`)
}

func TestMembersAreShownUnderTheirGroup(t *testing.T) {
	steps := []plan.Step{
		{Key: "db", Type: "Group", Action: plan.Unchanged},
		{Key: "deployment.apps/shop/web", Type: "Deployment", Action: plan.Update},
		{Key: "disk", Type: "File", Parent: "db", Action: plan.Replace, Forces: []string{"path"}, Precious: true},
		{Key: "idle", Type: "File", Parent: "db", Action: plan.Unchanged},
	}
	expect(t, Style{}.Plan(Arrange(steps, func(s plan.Step) bool { return s.Action.Changes() }, None), true)+Summary(steps), `
  1    unchanged  db                        Group
  2  ± replace    └ disk                    File   holds data; because of path
  3  ~ update     deployment.apps/shop/web

1 to update, 1 to replace, 2 unchanged`)
}

func TestStepsWhoseParentsFormALoopAreAllShown(t *testing.T) {
	if rows := Rows([]plan.Step{{Key: "a", Parent: "b"}, {Key: "b", Parent: "a"}}, all); len(rows) != 2 {
		t.Errorf("got %v", rows)
	}
}

func TestEveryActionHasAnAppearance(t *testing.T) {
	for _, action := range plan.Actions() {
		if appearances[action].done == "" {
			t.Errorf("%s has none", action)
		}
	}
}

func linesOf(data ...events.Data) string {
	var b strings.Builder
	for _, one := range data {
		b.WriteString(Style{}.Event(events.Event{Data: one}))
	}
	return b.String()
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const odd = "a\x1b[2J\r\a\u009b\u202e\xff"
	step := journal.Step{Verb: journal.Create, Key: odd, Hook: odd}
	steps := []plan.Step{
		{Key: odd, Type: odd, Note: odd, Action: plan.Create, Inputs: resource.Body{odd: odd + "\n" + odd}},
		{Key: "b", Action: plan.Update, Diff: resource.Diff(resource.Body{odd: "x\ny"}, resource.Body{odd: odd + "\ny", "z": odd})},
	}
	var p Progress
	p.Follow(events.Event{Data: events.Progress{Key: odd, Waiting: odd}})
	s, rows := Style{}, Rows(steps, all)
	for i, text := range []string{
		linesOf(events.RunStarted{Actor: journal.Actor{Operator: odd}}, events.StepStarted{Step: step},
			events.StepFailed{Step: step, Error: odd}, events.OutputLine{Key: odd, Line: odd}, events.Diagnostic{Key: odd, Message: odd}),
		s.Plan(Arrange(steps, all, Brief), false), s.Details(rows, Full), s.Table([]string{odd}, [][]string{{odd}}),
		Markdown(odd, odd, []string{odd}, Arrange(steps, all, Full)), DOT(steps), Mermaid(steps),
		p.Block(Style{Width: 200, Height: 9}, time.Now())[0],
	} {
		if strings.ContainsAny(text, "\x1b\r\a\u009b\u202e") || strings.Contains(text, "\xff") || !strings.Contains(text, "x1b") {
			t.Errorf("output %d is %q", i, text)
		}
	}
}

func TestTheLiveBlockFitsASmallTerminal(t *testing.T) {
	var p Progress
	now := time.Now()
	p.Follow(events.Event{Time: now, Data: events.RunStarted{Planned: map[string]int{"create": 50, "unchanged": 7}}})
	for i := range 40 {
		p.Follow(events.Event{Time: now, Data: events.StepStarted{Step: journal.Step{Verb: journal.Create, Key: resource.Key(fmt.Sprint("設定設定設定設定設定", i))}}})
	}
	block := p.Block(Style{Color: true, Width: 24, Height: 6}, now)
	if len(block) >= 6 || !strings.Contains(block[len(block)-1], "0 of 50 done") {
		t.Errorf("got %q", block)
	}
	for _, line := range block {
		if ansi.StringWidth(line) >= 24 {
			t.Errorf("%q would wrap", line)
		}
	}
}

func TestNamesStayTextInMarkdownAndDrawings(t *testing.T) {
	steps := []plan.Step{
		{Key: `<b>|"x"`, Action: plan.Update, Diff: resource.Diff(resource.Body{"t": "```\na"}, resource.Body{"t": "```\nb"})},
		{Key: "next", Action: plan.Unchanged, Needs: []resource.Key{`<b>|"x"`, "elsewhere"}},
	}
	for text, wants := range map[string][]string{
		Markdown("Plan", "", nil, Arrange(steps, all, Full)): {"| update | &#60;b&#62;&#124;&#34;x&#34; |", "\n````diff\n"},
		DOT(steps):     {`n0 [label="<b>|\"x\"\nupdate"`, "n0 -> n1\n}"},
		Mermaid(steps): {`n0["#60;b#62;|#34;x#34;<br>update"]`, "n0 --> n1\n"},
	} {
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("%q is missing from:\n%s", want, text)
			}
		}
	}
}
