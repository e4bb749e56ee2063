package view

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

// node is a resource in a drawing. needs and parent are indexes; parent is -1 if
// there is none.
type node struct {
	label  []string
	fill   string
	needs  []int
	parent int
}

var fills = map[color]string{green: "#d3f0d8", yellow: "#fbeec1", magenta: "#ecd9f7", red: "#fad4d4", cyan: "#d2ecf7"}

// nodesOf gives each key one node, in the order of steps.
func nodesOf(steps []plan.Step) []node {
	index := map[resource.Key]int{}
	var first []plan.Step
	for _, step := range steps {
		if _, seen := index[step.Key]; !seen {
			index[step.Key] = len(first)
			first = append(first, step)
		}
	}
	nodes := make([]node, len(first))
	for i, step := range first {
		n := node{label: []string{Clean(string(step.Key))}, fill: cmp.Or(fills[appearances[step.Action].color], "#f3f3f3"), parent: -1}
		if step.Action.Changes() {
			n.label = append(n.label, string(step.Action))
		}
		for _, key := range step.Needs {
			need, ok := index[key]
			if ok && key != step.Parent {
				n.needs = append(n.needs, need)
			}
		}
		if parent, ok := index[step.Parent]; ok {
			n.parent = parent
		}
		nodes[i] = n
	}
	return nodes
}

// DOT draws steps for Graphviz. An arrow leads from a resource to one that needs
// it, and a dashed line from a group to a member.
func DOT(steps []plan.Step) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
	var b strings.Builder
	b.WriteString("digraph {\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\"]\n")
	for i, n := range nodesOf(steps) {
		fmt.Fprintf(&b, "  n%d [label=\"%s\", fillcolor=%q]\n", i, quote.Replace(strings.Join(n.label, "\n")), n.fill)
		for _, need := range n.needs {
			fmt.Fprintf(&b, "  n%d -> n%d\n", need, i)
		}
		if n.parent >= 0 {
			fmt.Fprintf(&b, "  n%d -> n%d [style=dashed, arrowhead=none]\n", n.parent, i)
		}
	}
	return b.String() + "}\n"
}

var mermaidMarkup = regexp.MustCompile("[\"#&<>`\\\\%$*;]")

// Mermaid draws steps as a flowchart, as [DOT] does.
func Mermaid(steps []plan.Step) string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for i, n := range nodesOf(steps) {
		label := mermaidMarkup.ReplaceAllStringFunc(strings.Join(n.label, "\n"), func(c string) string { return fmt.Sprintf("#%d;", c[0]) })
		fmt.Fprintf(&b, "  n%d[\"%s\"]\n  style n%[1]d fill:%[3]s,color:#000\n", i, strings.ReplaceAll(label, "\n", "<br>"), n.fill)
		for _, need := range n.needs {
			fmt.Fprintf(&b, "  n%d --> n%d\n", need, i)
		}
		if n.parent >= 0 {
			fmt.Fprintf(&b, "  n%d -.- n%d\n", n.parent, i)
		}
	}
	return b.String()
}
