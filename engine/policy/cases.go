package policy

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// Outcome is the result of one of a pack's own tests.
type Outcome struct {
	Name string   `json:"name"`
	Pos  spec.Pos `json:"position"`
	// Failures is empty for a test that passed.
	Failures []string `json:"failures,omitempty"`
}

type caseText struct {
	Name   text `yaml:"name"`
	Config `yaml:",inline"`
	Stack  string     `yaml:"stack"`
	Steps  []stepText `yaml:"steps"`
	// Breaks names each rule that the steps break; Says, text that some message holds.
	Breaks []string `yaml:"breaks"`
	Says   string   `yaml:"says"`
}

type stepText struct {
	Key      resource.Key   `yaml:"key"`
	Runtime  string         `yaml:"runtime"`
	Type     string         `yaml:"type"`
	Parent   resource.Key   `yaml:"parent"`
	Action   plan.Action    `yaml:"action"`
	Hook     string         `yaml:"hook"`
	Precious bool           `yaml:"precious"`
	Forces   []string       `yaml:"forces"`
	Needs    []resource.Key `yaml:"needs"`
	Inputs   resource.Body  `yaml:"inputs"`
	Old      resource.Body  `yaml:"old"`
}

func (t stepText) step(n int) plan.Step {
	s := plan.Step{
		Key: cmp.Or(t.Key, resource.Key(fmt.Sprint("step-", n))), Runtime: cmp.Or(t.Runtime, "kubernetes"),
		Type: t.Type, Parent: t.Parent, Action: cmp.Or(t.Action, plan.Create), Hook: t.Hook,
		Precious: t.Precious, Forces: t.Forces, Needs: t.Needs, Inputs: t.Inputs, Old: t.Old,
	}
	if t.Inputs != nil && t.Old != nil {
		s.Diff = resource.Diff(t.Old, t.Inputs)
	}
	return s
}

// Test runs the tests in the folder "tests" of a pack. Its error is for a pack or
// a test that cannot be read, and for a pack that has no tests.
func Test(ctx context.Context, dir string) ([]Outcome, error) {
	var outcomes []Outcome
	var problems spec.Problems
	pack := &file{name: filepath.Join(dir, packFile), problems: &problems}
	source, ok := pack.read()
	var header packText
	if !ok || !pack.decode(source, &header) {
		return nil, problems
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "tests"))
	for _, entry := range entries {
		ext := filepath.Ext(entry.Name())
		isYAML := ext == ".yaml" || ext == ".yml"
		hidden := entry.Name()[0] == '.'
		if !isYAML || hidden {
			continue
		}
		f := &file{name: filepath.Join(dir, "tests", entry.Name()), problems: &problems}
		for _, c := range f.cases() {
			p := pack.compile(source, map[string]Config{header.Name.value: c.Config})
			if len(problems) > 0 {
				return nil, problems
			}
			outcomes = append(outcomes, Outcome{Name: c.Name.value, Pos: c.Pos, Failures: c.run(ctx, p)})
		}
	}
	if len(outcomes)+len(problems) == 0 {
		pack.compile(source, nil)
		pack.addf(0, "", "the pack has no tests; add YAML files to %s", filepath.Join(dir, "tests"))
	}
	return outcomes, cmp.Or(problems.Err(), ctx.Err())
}

func (f *file) cases() (cases []caseText) {
	if source, ok := f.read(); !ok || !f.decode(source, &cases) {
		return nil
	}
	for i, c := range cases {
		cases[i].Pos = spec.Pos{File: f.name, Line: c.Name.line}
		if c.Name.value == "" {
			f.addf(0, "", "test %d needs a name", i+1)
		}
		for _, s := range c.Steps {
			if err := checkAction(cmp.Or(s.Action, plan.Create)); err != nil {
				f.addf(c.Name.line, c.Name.value, "%v", err)
			}
		}
	}
	return cases
}

func (c caseText) run(ctx context.Context, p *Pack) (failures []string) {
	steps := make([]plan.Step, len(c.Steps))
	for i, t := range c.Steps {
		steps[i] = t.step(i + 1)
	}
	violations, _ := NewReview(c.Stack, p).Check(ctx, steps, true)
	var messages []string
	for _, v := range violations {
		messages = append(messages, v.Message)
		if strings.HasPrefix(v.Message, unevaluable) || !slices.Contains(c.Breaks, v.Rule) {
			failures = append(failures, fmt.Sprintf("%s breaks %s: %s", cmp.Or(v.Key, "the plan"), v.Rule, v.Message))
		}
	}
	for _, rule := range c.Breaks {
		if !slices.ContainsFunc(violations, func(v Violation) bool { return v.Rule == rule }) {
			failures = append(failures, fmt.Sprintf("nothing breaks %s", rule))
		}
	}
	if !strings.Contains(strings.Join(messages, "\n"), c.Says) {
		failures = append(failures, fmt.Sprintf("no message says %q; they are %q", c.Says, messages))
	}
	return failures
}
