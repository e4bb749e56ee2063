package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/plan"
)

// GitHub refuses a comment of more than 65,536 characters. These limits count bytes,
// which are never fewer.
const (
	// maxComment leaves room for the line that says what was left out, and for a
	// heading or a link that a pipeline adds.
	maxComment = 64_000
	// When a plan is too long, its notices stop at maxNotices, and the rows that lose
	// nothing at maxTable, so that there is room for what follows.
	maxNotices = maxComment / 4
	maxTable   = maxComment * 5 / 8
	// crowdedLines is how much of each resource such a plan shows.
	crowdedLines = 40
)

// Markdown returns a plan for a comment on a pull request: a title, a summary, a list
// of notices, a table of steps and their folded details. If that is too long for a
// comment, it keeps what matters most and says what it left out. The most important
// notices should come first.
func Markdown(title, summary string, notices []string, l Layout) string {
	head := fmt.Sprintf("### %s\n\n**%s**\n", markdownText(title), markdownText(summary))
	whole := comment{}
	whole.write(head, notices, l)
	if whole.text.Len() <= maxComment {
		return whole.text.String()
	}
	crowded := comment{crowded: true}
	crowded.write(head, notices, l)
	return crowded.text.String()
}

// comment is Markdown that is being written.
type comment struct {
	text strings.Builder
	// crowded says that the limits apply.
	crowded bool
	// leftOut says in words what did not fit.
	leftOut []string
}

func (c *comment) write(head string, notices []string, l Layout) {
	c.text.WriteString(head)
	c.addNotices(notices)
	c.addTable(l)
	c.addSections(l.sections)
	if len(c.leftOut) > 0 {
		fmt.Fprintf(&c.text, "\n**Left out to fit a comment:** %s. The plan as text or JSON has everything.\n", strings.Join(c.leftOut, "; "))
	}
}

// add writes text unless that would take a crowded comment past limit.
func (c *comment) add(text string, limit int) (fits bool) {
	if c.crowded && c.text.Len()+len(text) > limit {
		return false
	}
	c.text.WriteString(text)
	return true
}

func (c *comment) addNotices(notices []string) {
	if len(notices) == 0 {
		return
	}
	c.text.WriteString("\n")
	missing := 0
	for _, notice := range notices {
		if c.crowded {
			notice = shortLine(notice, 0, "-o json")
		}
		if !c.add("- "+markdownText(notice)+"\n", maxNotices) {
			missing++
		}
	}
	if missing > 0 {
		c.leftOut = append(c.leftOut, plural(missing, "notice"))
	}
}

func (c *comment) addTable(l Layout) {
	if len(l.Rows) == 0 {
		return
	}
	c.text.WriteString("\n| Action | Resource | Type | Notes |\n| --- | --- | --- | --- |\n")
	var missing []plan.Step
	for _, r := range l.listed() {
		limit := maxComment
		if isPlain(r.Step) {
			limit = maxTable
		}
		if !c.add(markdownRow(r), limit) {
			missing = append(missing, r.Step)
		}
	}
	if l.folded > 0 && !c.add(markdownRow(l.foldedRow()), maxComment) {
		for _, r := range l.Rows[len(l.listed()):] {
			missing = append(missing, r.Step)
		}
	}
	if len(missing) == 0 {
		return
	}
	counts := Summary(missing)
	withData := slices.DeleteFunc(slices.Clone(missing), func(step plan.Step) bool { return urgencyOf(step) > losesData })
	if len(withData) > 0 {
		counts += fmt.Sprintf(", %d of them with data", len(withData))
	}
	c.leftOut = append(c.leftOut, fmt.Sprintf("%s (%s)", plural(len(missing), "step"), counts))
}

// isPlain reports whether a step loses nothing, and has no word from the engine.
func isPlain(step plan.Step) bool { return urgencyOf(step) == harmless && step.Note == "" }

func markdownRow(r Row) string {
	name := strings.Repeat("&emsp;", r.indent()) + r.depthNote() + markdownText(string(r.Key))
	return fmt.Sprintf("| %s | %s | %s | %s |\n", r.Action, name, markdownText(r.Type), markdownText(notesOn(r.Step)))
}

func (c *comment) addSections(sections []section) {
	var missing, cut int
	for _, s := range sections {
		if len(s.lines) == 0 {
			continue // The table says all that there is to say.
		}
		whole := s.lines
		if c.crowded {
			s.lines = firstLines(whole, min(len(whole), crowdedLines), "the plan as text")
		}
		switch {
		case !c.add(markdownSection(s), maxComment):
			missing++
		case !slices.Equal(s.lines, whole):
			cut++
		}
	}
	if missing > 0 {
		c.leftOut = append(c.leftOut, "the fields of "+plural(missing, "step"))
	}
	if cut > 0 {
		c.leftOut = append(c.leftOut, "the end of "+plural(cut, "long difference"))
	}
}

func markdownSection(s section) string {
	text := Style{}.lines("", s.lines)
	// Every line starts with a sign, so only a context line could close the block.
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	summary := fmt.Sprintf("%s %s", s.action, s.title)
	if s.notes != "" {
		summary += ": " + s.notes
	}
	return fmt.Sprintf("\n<details><summary>%s</summary>\n\n%sdiff\n%s%s\n\n</details>\n", markdownText(summary), fence, text, fence)
}

var markdownMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#!@$\"]")

// markdownText writes markup as character references, which read as text both in
// Markdown and in the HTML within it.
func markdownText(text string) string {
	return markdownMarkup.ReplaceAllStringFunc(Clean(text), func(c string) string { return fmt.Sprintf("&#%d;", c[0]) })
}
