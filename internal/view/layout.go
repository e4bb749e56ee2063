package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// Layout is a plan in the order in which a reviewer needs it: what is lost, then each
// resource's own changes, then those that many share, and last what is new.
type Layout struct {
	// Rows holds every step that is shown, with the folded ones at the end.
	Rows []Row
	// folded counts the rows that have only shared changes, and take one line together.
	folded   int
	sections []section
}

// section is a heading, and the lines under it.
type section struct {
	action plan.Action
	title  string
	// notes go beside the title.
	notes string
	lines []line
}

// minFoldedRows is how many rows it takes for one line to be clearer than their names.
const minFoldedRows = 10

// Arrange lays out the steps that keep accepts. With [Full] detail nothing is folded.
func Arrange(steps []plan.Step, keep func(plan.Step) bool, detail Detail) Layout {
	rows := Rows(lossesFirst(steps), keep)
	if detail == None {
		return Layout{Rows: rows}
	}
	var shared sharedChanges
	if detail != Full {
		shared = findShared(rows)
	}
	layout := Layout{sections: sectionsOf(rows, shared, detail)}

	var listed, folded []Row
	for i, r := range rows {
		isGroup := i+1 < len(rows) && rows[i+1].Depth > r.Depth
		standsAlone := r.Depth == 0 && !isGroup
		if standsAlone && isRoutine(r.Step) && shared.coversAll(r.Step) {
			folded = append(folded, r)
		} else {
			listed = append(listed, r)
		}
	}
	layout.Rows = rows
	if len(folded) >= minFoldedRows {
		layout.Rows = slices.Concat(listed, folded)
		layout.folded = len(folded)
	}
	return layout
}

// isRoutine reports whether a step is an update of which there is nothing more to say.
func isRoutine(step plan.Step) bool { return step.Action == plan.Update && notesOn(step) == "" }

// urgency says how soon a reviewer has to see a step. The lowest comes first.
type urgency int

const (
	deletesData urgency = iota
	losesData
	deletes
	replaces
	harmless
)

func urgencyOf(step plan.Step) urgency {
	hasData := step.Precious || step.Holds != ""
	switch {
	case hasData && step.Action == plan.Delete:
		return deletesData
	case hasData:
		return losesData
	case step.Action == plan.Delete:
		return deletes
	case step.Action == plan.Replace:
		return replaces
	}
	return harmless
}

// lossesFirst returns the steps by urgency, and otherwise in their given order. A group
// is as urgent as its most urgent member.
func lossesFirst(steps []plan.Step) []plan.Step {
	parents := map[resource.Key]resource.Key{}
	for _, step := range steps {
		parents[step.Key] = step.Parent
	}
	ofMembers := map[resource.Key]urgency{}
	for _, step := range steps {
		own := urgencyOf(step)
		for group := step.Parent; group != ""; group = parents[group] {
			known, seen := ofMembers[group]
			if seen && known <= own {
				break
			}
			ofMembers[group] = own
		}
	}
	withMembers := func(step plan.Step) urgency {
		if members, isGroup := ofMembers[step.Key]; isGroup {
			return min(members, urgencyOf(step))
		}
		return urgencyOf(step)
	}
	sorted := slices.Clone(steps)
	slices.SortStableFunc(sorted, func(a, b plan.Step) int { return cmp.Compare(withMembers(a), withMembers(b)) })
	return sorted
}

func sectionsOf(rows []Row, shared sharedChanges, detail Detail) []section {
	var losses, changes, additions []section
	// A hook that runs at two moments is shown once.
	hooks := map[resource.Key][]line{}
	for _, r := range rows {
		s := section{action: r.Action, title: titleOf(r.Step), lines: detailLines(shared.without(r.Step), detail)}
		if r.Action == plan.Run {
			if slices.Equal(hooks[r.Key], s.lines) {
				s.lines = nil
			} else {
				hooks[r.Key] = s.lines
			}
		}
		showsLastRun := r.Repeats && detail != Full
		switch {
		case urgencyOf(r.Step) != harmless:
			s.notes = notesOn(r.Step)
			losses = append(losses, s)
		case len(s.lines) == 0:
		case showsLastRun:
			s.notes = "how it differs from its last run"
			changes = append(changes, s)
		case len(r.Diff) > 0:
			changes = append(changes, s)
		default:
			additions = append(additions, s)
		}
	}
	sections := slices.Concat(losses, changes, shared.sections(), additions)
	// With nothing else before the table, bare headings would only repeat it.
	if !slices.ContainsFunc(sections, func(s section) bool { return len(s.lines) > 0 }) {
		return nil
	}
	return sections
}

// listed returns the rows that have a line of their own in the table.
func (l Layout) listed() []Row { return l.Rows[:len(l.Rows)-l.folded] }

// foldedRow returns the row that stands for all the folded ones.
func (l Layout) foldedRow() Row {
	return Row{Step: plan.Step{
		Action: plan.Update,
		Key:    resource.Key(plural(l.folded, "resource")),
		Note:   "only shared changes; --summary lists them",
	}}
}

// Plan returns a plan for a terminal. Its table comes last, where the eye is, with
// its rows numbered from 1 if asked.
func (s Style) Plan(l Layout, numbered bool) string {
	var b strings.Builder
	for i, one := range l.sections {
		b.WriteString(s.section(one))
		nextIsBare := i+1 < len(l.sections) && len(l.sections[i+1].lines) == 0
		if len(one.lines) > 0 || !nextIsBare {
			b.WriteString("\n")
		}
	}
	if len(l.Rows) == 0 {
		return b.String()
	}
	cells := s.stepCells(l.listed(), numbered)
	if l.folded > 0 {
		cells = append(cells, s.stepCells([]Row{l.foldedRow()}, false)...)
	}
	return b.String() + s.columns("  ", cells) + "\n"
}

func (s Style) section(one section) string {
	look := appearances[one.action]
	heading := fmt.Sprintf("%s %s", s.paint(look.color, look.sign+" "+string(one.action)), s.paint(bold, one.title))
	if one.notes != "" {
		heading += s.paint(faint, "  # "+one.notes)
	}
	return heading + "\n" + s.lines("    ", one.lines)
}
