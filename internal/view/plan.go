package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// appearance is how an action is shown. planned and done are the words after a count, as in
// "2 to create" and "2 created".
type appearance struct {
	sign          string
	color         color
	planned, done string
}

var appearances = map[plan.Action]appearance{
	plan.Create:    {"+", green, "to create", "created"},
	plan.Update:    {"~", yellow, "to update", "updated"},
	plan.Replace:   {"±", magenta, "to replace", "replaced"},
	plan.Delete:    {"-", red, "to delete", "deleted"},
	plan.Adopt:     {"<", cyan, "to adopt", "adopted"},
	plan.Import:    {"<", cyan, "to import", "imported"},
	plan.Forget:    {">", cyan, "to forget", "forgotten"},
	plan.Record:    {"=", cyan, "to record", "recorded"},
	plan.Run:       {"*", cyan, "to run", "run"},
	plan.Drift:     {"~", yellow, "drifted", "drifted"},
	plan.Doubt:     {"?", red, "in doubt", "in doubt"},
	plan.Hold:      {"!", red, "held", "held"},
	plan.Read:      {" ", plain, "to read", "read"},
	plan.Wait:      {" ", plain, "to wait for", "awaited"},
	plan.Unchanged: {" ", faint, "unchanged", "unchanged"},
}

// Summary counts steps by action, as in "2 to create, 5 unchanged".
func Summary(steps []plan.Step) string {
	counts := plan.Count(steps)
	var parts []string
	for _, action := range plan.Actions() {
		n := counts[action]
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, appearances[action].planned))
		}
	}
	if len(parts) == 0 {
		return "no resources"
	}
	return strings.Join(parts, ", ")
}

// Row is a step's place in a table.
type Row struct {
	plan.Step
	// Depth counts the groups above it.
	Depth int
}

// deepestIndent bounds the indentation, so that the text of a long chain of groups grows
// with its length, and not with the square of that.
const deepestIndent = 10

// indent returns how many levels a row is indented by.
func (r Row) indent() int { return min(r.Depth, deepestIndent) }

// depthNote gives the depth of a row whose indentation cannot show it.
func (r Row) depthNote() string {
	if r.Depth <= deepestIndent {
		return ""
	}
	return fmt.Sprintf("(level %d) ", r.Depth)
}

// Rows returns the steps that keep accepts, in their given order but with each
// under its parent. A parent is there for its members' sake even if not accepted.
func Rows(steps []plan.Step, keep func(plan.Step) bool) []Row {
	exists := make(map[resource.Key]bool, len(steps))
	for i := range steps {
		exists[steps[i].Key] = true
	}
	// members holds the indexes of the steps under each parent.
	members := map[resource.Key][]int{}
	for i := range steps {
		parent := steps[i].Parent
		if exists[parent] {
			members[parent] = append(members[parent], i)
		}
	}
	var rows []Row
	visited := make([]bool, len(steps))
	var visit func(i, depth int)
	visit = func(i, depth int) {
		if visited[i] {
			return
		}
		visited[i] = true
		ownRow := len(rows)
		rows = append(rows, Row{steps[i], depth})
		for _, member := range members[steps[i].Key] {
			visit(member, depth+1)
		}
		showsMembers := len(rows) > ownRow+1
		if !showsMembers && !keep(steps[i]) {
			rows = rows[:ownRow]
		}
	}
	for i := range steps {
		if !exists[steps[i].Parent] {
			visit(i, 0)
		}
	}
	// Objects of different runs can be each other's parents, and then none is at the top.
	for i := range steps {
		visit(i, 0)
	}
	return rows
}

// stepCells returns the cells of a table of rows, numbered from 1 if asked.
func (s Style) stepCells(rows []Row, numbered bool) [][]string {
	cells := make([][]string, len(rows))
	for i, r := range rows {
		l := appearances[r.Action]
		var number, branch string
		if numbered {
			number = fmt.Sprintf("%*d", len(strconv.Itoa(len(rows))), i+1)
		}
		if r.Depth > 0 {
			branch = strings.Repeat("  ", r.indent()-1) + "└ " + r.depthNote()
		}
		cells[i] = []string{
			s.paint(faint, number), s.paint(l.color, l.sign+" "+string(r.Action)),
			s.paint(faint, branch) + Clean(string(r.Key)), s.paint(faint, typeOf(r.Step)), Clean(notesOn(r.Step)),
		}
	}
	return cells
}

// typeOf returns a step's type, unless its key starts with that already.
func typeOf(step plan.Step) string {
	kind, _, isPath := strings.Cut(string(step.Key), "/")
	// A Kubernetes key starts with "[cluster:]kind[.group]/".
	withoutCluster := kind[strings.LastIndex(kind, ":")+1:]
	kind, _, _ = strings.Cut(withoutCluster, ".")
	if isPath && strings.EqualFold(kind, step.Type) {
		return ""
	}
	return step.Type
}

func notesOn(step plan.Step) string {
	var notes []string
	for _, n := range []struct {
		applies bool
		text    string
	}{
		{step.Precious || step.Holds != "", holdsData(step)},
		{step.Hook != "", step.Hook + " hook"},
		{step.Repeats && len(step.SinceLastRun) == 0, "the same as in its last run"},
		{len(step.Drifted) > 0, undoesDrift(step)},
		{len(step.Forces) > 0, "because of " + strings.Join(step.Forces, ", ")},
		{step.Deferred, "planned again once its values are known"},
		{step.Note != "", step.Note},
	} {
		if n.applies {
			notes = append(notes, n.text)
		}
	}
	return strings.Join(notes, "; ")
}

// holdsData marks a step that loses data, and says what data if its runtime does.
func holdsData(step plan.Step) string {
	if step.Holds == "" || step.Holds == "data" {
		return "holds data"
	}
	return "holds data (" + step.Holds + ")"
}

func undoesDrift(step plan.Step) string {
	inputChanged := step.Old != nil && !resource.Equal(step.Old, step.Inputs)
	if len(step.Drifted) == len(step.Diff) && !inputChanged {
		return "only undoes drift"
	}
	return "also undoes drift"
}

// Detail says how much of a step's content is shown.
type Detail int

const (
	// None shows none of it.
	None Detail = iota
	// Changes shows the fields that change in what exists.
	Changes
	// Brief also shows the start of what is created.
	Brief
	// Full shows the whole of what is created and deleted, and of a long difference.
	Full
)

// briefLines is how much [Brief] shows of a new resource.
const briefLines = 30

func detailLines(step plan.Step, detail Detail) []line {
	makes := slices.Contains([]plan.Action{plan.Create, plan.Run, plan.Import}, step.Action)
	switch {
	case detail == None:
		return nil
	case len(step.Diff) > 0 && detail == Full:
		return diffLines(step)
	case len(step.Diff) > 0, step.Repeats && detail != Full:
		return bounded(diffLines(step), "--details")
	case step.Action == plan.Delete && detail == Full:
		return bodyLines('-', step.Old)
	case makes && detail == Full:
		return append(bodyLines('+', step.Inputs), addedLines(step)...)
	case makes && detail == Brief:
		return append(firstLines(bodyLines('+', step.Inputs), briefLines, "--details"), firstLines(addedLines(step), briefLines, "--details")...)
	}
	return nil
}

// addedLines shows what a provider adds to a new object.
func addedLines(step plan.Step) []line {
	if len(step.Adds) == 0 {
		return nil
	}
	return append([]line{{' ', "# added by the provider"}}, bodyLines('+', step.Adds)...)
}

// titleOf names a step above its content. A new resource's title has its type too.
func titleOf(step plan.Step) string {
	if step.Action == plan.Create && step.Runtime == spec.Terraform {
		return fmt.Sprintf("%s (%s)", step.Key, step.Type)
	}
	return string(step.Key)
}

// Details returns the content of each row that has some to show, under its name.
func (s Style) Details(rows []Row, detail Detail) string {
	var b strings.Builder
	for _, r := range rows {
		lines := detailLines(r.Step, detail)
		if len(lines) > 0 {
			b.WriteString(s.section(section{action: r.Action, title: titleOf(r.Step), lines: lines}) + "\n")
		}
	}
	return b.String()
}

// Notice returns a line such as "warning: KEY: message". The key may be empty.
func (s Style) Notice(label, key, message string) string {
	c := yellow
	if label == "error" || label == "forbidden" {
		c = red
	}
	if key != "" {
		key = Clean(key) + ": "
	}
	return s.paint(c, label+":") + " " + key + hanging("  ", message) + "\n"
}
