package project

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// withBlankLines returns text, which is doc encoded, with the blank lines that
// stood above each of doc's nodes in old. The encoder drops most of them.
func withBlankLines(text, old []byte, doc *yaml.Node) ([]byte, error) {
	var encoded yaml.Node
	if err := yaml.Unmarshal(text, &encoded); err != nil {
		return nil, err
	}
	oldLines := strings.SplitAfter(string(old), "\n")
	lines := strings.SplitAfter(string(text), "\n")
	out := slices.Clone(lines)
	seen := map[int]bool{}
	var walk func(was, is *yaml.Node)
	walk = func(was, is *yaml.Node) {
		for i := range min(len(was.Content), len(is.Content)) {
			before := was.Content[i]
			after := is.Content[i]
			leads := was.Kind == yaml.SequenceNode || was.Kind == yaml.MappingNode && i%2 == 0
			if leads && is.Style&yaml.FlowStyle == 0 && !seen[before.Line] {
				seen[before.Line] = true
				had := blanksAbove(oldLines, before.Line)
				has := blanksAbove(lines, after.Line)
				for n, g := range has[:min(len(has), len(had))] {
					out[g.below] = strings.Repeat("\n", max(had[n].blanks-g.blanks, 0)) + lines[g.below]
				}
			}
			walk(before, after)
		}
	}
	walk(doc, &encoded)
	return []byte(strings.Join(out, "")), nil
}

// gap is the number of blank lines above the line with the index below.
type gap struct{ below, blanks int }

// blanksAbove returns the gap above a line, which is counted from 1, and then that
// above each line of the comments before it, upwards.
func blanksAbove(lines []string, line int) []gap {
	gaps := []gap{{below: min(max(line, 1), len(lines)) - 1}}
	for i := gaps[0].below - 1; i >= 0; i-- {
		text := strings.TrimSpace(lines[i])
		switch {
		case text == "":
			gaps[len(gaps)-1].blanks++
		case text[0] == '#':
			gaps = append(gaps, gap{below: i})
		default:
			return gaps
		}
	}
	return gaps
}
