package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal/resource"
)

const markdownFormat = "markdown"

// previewFlags say how a plan is shown.
type previewFlags struct {
	actions                    []string
	details, summary, exitCode bool
	// spec is the text that an import prints.
	spec string
}

// add adds the flags. The help of --exit-code starts with when, if only a dry run takes it.
func (f *previewFlags) add(cmd *cobra.Command, when string) {
	flags := cmd.Flags()
	flags.BoolVar(&f.details, "details", false, "show the whole of what is created and deleted")
	flags.BoolVar(&f.summary, "summary", false, "show the table of steps, and no fields")
	flags.BoolVar(&f.exitCode, "exit-code", false, when+"exit with 2 if there are changes, and 3 if a step is in doubt")
	cmd.MarkFlagsMutuallyExclusive("details", "summary")
	cmd.Annotations = formats(markdownFormat)
}

func actionNames() (names []string) {
	for _, action := range plan.Actions() {
		names = append(names, string(action))
	}
	return names
}

func (f *previewFlags) check() error {
	for _, name := range f.actions {
		if !slices.Contains(actionNames(), name) {
			return fmt.Errorf("there is no action %q; choose from %s", name, strings.Join(actionNames(), ", "))
		}
	}
	return nil
}

func (f *previewFlags) shows(step plan.Step) bool {
	if len(f.actions) > 0 {
		return slices.Contains(f.actions, string(step.Action))
	}
	return step.Action != plan.Unchanged || step.Note != ""
}

func (f *previewFlags) detail(usual view.Detail) view.Detail {
	switch {
	case f.details:
		return view.Full
	case f.summary:
		return view.None
	}
	return usual
}

// layout arranges the steps that the flags ask for.
func (f *previewFlags) layout(p *engine.Plan, usual view.Detail) view.Layout {
	return view.Arrange(p.Steps, f.shows, f.detail(usual))
}

// planText returns a plan for a terminal.
func planText(style view.Style, p *engine.Plan, layout view.Layout, numbered bool) string {
	text := style.Plan(layout, numbered)
	for _, line := range movedCharts(p) {
		text += view.Clean(line) + "\n"
	}
	return text + view.Clean(planTitle(p)+": "+planSummary(p)) + ".\n"
}

func planTitle(p *engine.Plan) string {
	if p.Restores != 0 {
		return fmt.Sprintf("Plan to roll stack %s back to run %d", p.Stack, p.Restores)
	}
	return fmt.Sprintf("Plan for stack %s (%s)", p.Stack, p.Command)
}

func planSummary(p *engine.Plan) string {
	if !p.Changes() {
		return "no changes, " + view.Summary(p.Steps)
	}
	return view.Summary(p.Steps)
}

func outcomeOfPlan(p *engine.Plan) outcome {
	if p.Changes() {
		return outcome{toChange, view.Summary(p.Steps)}
	}
	return outcome{"unchanged", view.Summary(p.Steps)}
}

type planNotice struct{ label, key, message string }

func planWarnings(p *engine.Plan) (notices []planNotice) {
	for _, w := range p.Warnings {
		notices = append(notices, planNotice{"warning", "", w.Error()})
	}
	return notices
}

// planFindings returns what a run would journal before its first step.
func planFindings(p *engine.Plan) (notices []planNotice) {
	for _, r := range p.Recovered {
		notices = append(notices, planNotice{"recovery", string(r.Key), r.Finding})
	}
	for _, v := range p.Violations {
		label := "advisory"
		if v.Mandatory {
			label = "forbidden"
		}
		notices = append(notices, planNotice{label, string(v.Key), fmt.Sprintf("%s (policy %s/%s)", v.Message, v.Pack, v.Rule)})
	}
	return notices
}

func (a *app) notices(notices []planNotice) {
	for _, n := range notices {
		a.notice(n.label, n.key, n.message)
	}
}

// planDocument is a plan under -o json.
type planDocument struct {
	*engine.Plan
	Changes bool                `json:"changes"`
	Counts  map[plan.Action]int `json:"counts"`
	Steps   []stepDocument      `json:"steps"`
	Spec    string              `json:"spec,omitempty"`
}

type stepDocument struct {
	plan.Step
	// Inputs is set for what has no diff to show it.
	Inputs resource.Body `json:"inputs,omitempty"`
}

func (f *previewFlags) document(p *engine.Plan) planDocument {
	doc := planDocument{Plan: p, Changes: p.Changes(), Counts: plan.Count(p.Steps), Steps: []stepDocument{}, Spec: f.spec}
	for _, step := range p.Steps {
		if len(f.actions) > 0 && !f.shows(step) {
			continue
		}
		shown := stepDocument{Step: step}
		if step.Action.Changes() && len(step.Diff) == 0 && !f.summary {
			shown.Inputs = step.Inputs
		}
		doc.Steps = append(doc.Steps, shown)
	}
	return doc
}

func (f *previewFlags) markdown(p *engine.Plan) string {
	notices := movedCharts(p)
	// A comment that is too long keeps its first notices.
	all := slices.Concat(planFindings(p), planWarnings(p))
	forbidden := slices.DeleteFunc(slices.Clone(all), func(n planNotice) bool { return n.label != "forbidden" })
	others := slices.DeleteFunc(all, func(n planNotice) bool { return n.label == "forbidden" })
	for _, n := range append(forbidden, others...) {
		parts := slices.DeleteFunc([]string{n.label, n.key, n.message}, func(part string) bool { return part == "" })
		notices = append(notices, strings.Join(parts, ": "))
	}
	return view.Markdown(planTitle(p), planSummary(p), notices, f.layout(p, view.Brief))
}

// preview prints a plan that will not be carried out, and returns its verdict.
func (a *app) preview(p *engine.Plan, f *previewFlags) (err error) {
	switch a.output {
	case jsonFormat:
		err = a.printJSON(f.document(p))
	case markdownFormat:
		err = a.print(f.markdown(p))
	default:
		err = a.print(planText(a.style(), p, f.layout(p, view.Brief), false))
		a.notices(slices.Concat(planFindings(p), planWarnings(p)))
	}
	switch {
	case err != nil:
		return err
	case p.Forbidden():
		return workspace.ErrForbidden
	case f.exitCode && plan.Count(p.Steps)[plan.Doubt] > 0:
		return exitInDoubt
	case f.exitCode && p.Changes():
		return exitChanges
	}
	return nil
}
