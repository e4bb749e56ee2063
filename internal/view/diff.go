package view

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/journal/resource"
)

// line is a line of a difference. Its sign is '+', '-', '~' or ' '.
type line struct {
	sign byte
	text string
}

var signColors = map[byte]color{'+': green, '-': red, '~': yellow, ' ': faint}

// Diff returns changes field by field, each line led by indent. Text of several
// lines is compared line by line.
func (s Style) Diff(indent string, changes []resource.FieldChange) string {
	return s.lines(indent, diffLines(changes, nil))
}

func (s Style) lines(indent string, lines []line) string {
	var b strings.Builder
	for _, l := range lines {
		text := strings.ReplaceAll(string(l.sign)+" "+l.text, "\t", "    ")
		b.WriteString(indent + s.paint(signColors[l.sign], text) + "\n")
	}
	return b.String()
}

// diffLines lays changes out. forces lists the fields that force a replacement.
func diffLines(changes []resource.FieldChange, forces []string) (lines []line) {
	for _, c := range changes {
		head, rest := changeLines(c)
		if remarks := remarksOn(c, forces); len(remarks) > 0 {
			head.text += "  # " + strings.Join(remarks, ", ")
		}
		lines = append(append(lines, head), rest...)
	}
	return lines
}

func changeLines(c resource.FieldChange) (head line, rest []line) {
	before, after := valueLines(c.Before), valueLines(c.After)
	if head = (line{'~', c.Path + ":"}); c.Before == nil {
		head.sign = '+'
	} else if c.After == nil {
		head.sign = '-'
	}
	if isInline(c.Before) && isInline(c.After) {
		head.text += " " + strings.Join(append(before, after...), " → ")
		return head, nil
	}
	var oldText, newText string
	if json.Unmarshal(c.Before, &oldText) == nil && json.Unmarshal(c.After, &newText) == nil && !c.Unknown {
		return head, textDiff(oldText, newText)
	}
	return head, append(signed('-', "  ", before), signed('+', "  ", after)...)
}

func remarksOn(c resource.FieldChange, forces []string) (remarks []string) {
	for _, field := range forces {
		if rest, ok := strings.CutPrefix(c.Path, field); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			remarks = append(remarks, "forces replacement")
			break
		}
	}
	if c.Secret && bytes.Equal(c.Before, c.After) {
		remarks = append(remarks, "changed")
	}
	if c.Shortened {
		remarks = append(remarks, "only the start was kept")
	}
	if c.Manager != "" {
		remarks = append(remarks, "set by "+c.Manager)
	}
	return remarks
}

// isInline reports whether a value is missing or fits beside its field's name.
func isInline(value json.RawMessage) bool {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return !strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
	}
	return len(value) <= len("{}") || value[0] != '{' && value[0] != '['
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
	const header = 2
	unified := strings.Split(strings.TrimSuffix(udiff.Unified("", "", before, after), "\n"), "\n")
	for i, text := range unified[min(header, len(unified)):] {
		switch {
		case text[0] == '\\':
			lines = append(lines, line{' ', "  (no line break at the end)"})
		case text[0] != '@':
			lines = append(lines, line{text[0], "  " + text[1:]})
		case i > 0:
			lines = append(lines, line{' ', "  …"})
		}
	}
	return lines
}
