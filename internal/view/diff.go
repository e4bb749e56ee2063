package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/internal/jsontext"
	"github.com/reckon/reckon/journal/resource"
)

// line is a line of a difference. Its sign is '+', '-', '~' or ' '.
type line struct {
	sign byte
	text string
}

var signColors = map[byte]color{'+': green, '-': red, '~': yellow, ' ': faint}

// Diff returns changes field by field, each line led by indent. Text of several
// lines is compared line by line. The end of a very long difference is left out.
func (s Style) Diff(indent string, changes []resource.FieldChange) string {
	return s.lines(indent, bounded(diffLines(plan.Step{Diff: changes}), "-o json"))
}

func (s Style) lines(indent string, lines []line) string {
	var b strings.Builder
	for _, l := range lines {
		text := strings.ReplaceAll(string(l.sign)+" "+l.text, "\t", "    ")
		b.WriteString(indent + s.paint(signColors[l.sign], text) + "\n")
	}
	return b.String()
}

// changesOf returns what a step changes, or how its hook differs from the last run.
func changesOf(step plan.Step) []resource.FieldChange {
	if step.Repeats {
		return step.SinceLastRun
	}
	return step.Diff
}

// diffLines lays out a step's changes.
func diffLines(step plan.Step) (lines []line) {
	changes := changesOf(step)
	for len(changes) > 0 {
		shifted, count := shiftLines(step, changes)
		count = max(count, 1)
		if shifted != nil {
			lines = append(lines, shifted...)
		} else {
			lines = append(lines, fieldLines(step, changes[:count])...)
		}
		changes = changes[count:]
	}
	return lines
}

// fieldLines lays out some of a step's changes, each under its own path.
func fieldLines(step plan.Step, changes []resource.FieldChange) (lines []line) {
	for _, c := range changes {
		head, rest := changeLines(c)
		remarks := remarksOn(step, c)
		if len(remarks) > 0 {
			head.text += "  # " + strings.Join(remarks, ", ")
		}
		lines = append(lines, head)
		lines = append(lines, rest...)
	}
	return lines
}

// changeLines returns the line that names a changed field, and those that go under it.
func changeLines(c resource.FieldChange) (head line, rest []line) {
	head = line{signOf(c), c.Path + ":"}
	before := valueLines(c.Before)
	after := valueLines(c.After)
	if byContent := documentLines(c); byContent != nil {
		head.text += " (JSON)"
		return head, byContent
	}
	inline := isInline(c.Before) && isInline(c.After)
	if inline && len(c.Before)+len(c.After) <= maxLineLength {
		head.text += " " + strings.Join(slices.Concat(before, after), " → ")
		return head, nil
	}
	oldText, newText, bothText := textsOf(c)
	if bothText && !inline {
		return head, textDiff(oldText, newText)
	}
	return head, append(signed('-', "  ", before), signed('+', "  ", after)...)
}

// shortDocuments is the length up to which two JSON texts can be told apart side by side.
const shortDocuments = 60

// documentLines compares two JSON texts by their content. It returns nil for any other
// change, and for texts that are short or are laid out in lines already.
func documentLines(c resource.FieldChange) []line {
	laidOut := !isInline(c.Before) && !isInline(c.After)
	if laidOut || len(c.Before)+len(c.After) <= shortDocuments {
		return nil
	}
	before, after, ok := jsontext.Documents(c)
	if !ok {
		return nil
	}
	return textDiff(jsontext.Indent(before), jsontext.Indent(after))
}

func signOf(c resource.FieldChange) byte {
	switch {
	case c.Before == nil:
		return '+'
	case c.After == nil:
		return '-'
	}
	return '~'
}

// textsOf returns the two sides of a change, if both are text that is known.
func textsOf(c resource.FieldChange) (before, after string, ok bool) {
	wasText := json.Unmarshal(c.Before, &before) == nil
	isText := json.Unmarshal(c.After, &after) == nil
	return before, after, wasText && isText && !c.Unknown
}

func remarksOn(step plan.Step, c resource.FieldChange) (remarks []string) {
	if forcesReplacement(step, c) {
		remarks = append(remarks, "forces replacement")
	}
	if isDrift(step, c) {
		remarks = append(remarks, "drift")
	}
	// Two masks look alike, so nothing else shows that a secret differs.
	if c.Secret && bytes.Equal(c.Before, c.After) {
		remarks = append(remarks, "changed")
	}
	switch {
	case c.Shortened && c.Offset > 0:
		remarks = append(remarks, fmt.Sprintf("only a part was kept, from byte %d", c.Offset))
	case c.Shortened:
		remarks = append(remarks, "only the start was kept")
	}
	if c.Manager != "" {
		remarks = append(remarks, "set by "+c.Manager)
	}
	return remarks
}

func forcesReplacement(step plan.Step, c resource.FieldChange) bool {
	return slices.ContainsFunc(step.Forces, c.Within)
}

func isDrift(step plan.Step, c resource.FieldChange) bool {
	return slices.Contains(step.Drifted, c.Path)
}

// isInline reports whether a value is missing or fits beside its field's name.
func isInline(value json.RawMessage) bool {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return !strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
	}
	if len(value) <= len("{}") {
		return true
	}
	return value[0] != '{' && value[0] != '['
}

// valueLines spells a JSON value out: a scalar as JSON, so that "1" and 1 differ,
// text of several lines as it is, and the rest as YAML.
func valueLines(value json.RawMessage) []string {
	if value == nil {
		return nil
	}
	var text string
	isText := json.Unmarshal(value, &text) == nil
	switch {
	case text == resource.SecretMask || text == resource.UnknownMask:
		// A mask stands without quotes.
	case isInline(value):
		text = string(value)
	case !isText:
		if spelt, err := yaml.JSONToYAML(value); err == nil {
			value = spelt
		}
		text = string(value)
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func bodyLines(sign byte, body resource.Body) []line {
	if len(body) == 0 {
		return nil
	}
	value, err := json.Marshal(body)
	if err != nil {
		return []line{{' ', err.Error()}}
	}
	return signed(sign, "", valueLines(value))
}

func signed(sign byte, indent string, texts []string) []line {
	lines := make([]line, len(texts))
	for i, text := range texts {
		lines[i] = line{sign, indent + text}
	}
	return lines
}

// textDiff compares two texts by line, with the context of a unified diff.
func textDiff(before, after string) (lines []line) {
	const header = 2 // the lines that name the two files
	unified := strings.Split(strings.TrimSuffix(udiff.Unified("", "", before, after), "\n"), "\n")
	for i, text := range unified[min(header, len(unified)):] {
		switch {
		case text[0] == '\\':
			lines = append(lines, line{' ', "  (no line break at the end)"})
		case text[0] != '@':
			lines = append(lines, line{text[0], "  " + text[1:]})
		case i > 0: // the start of another hunk
			lines = append(lines, line{' ', "  …"})
		}
	}
	return lines
}
