package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

func newStatusCommand(a *app) *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what a stack holds, and what is running, unready or in doubt",
		Long: `Status reads the journal alone: it needs no key, contacts no target, and works
while a run is going on. For a step in doubt it prints the commands that answer.`,
		Example: `  reckon status -s shop
  reckon status -s shop -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			s, err := a.openStored(ctx, access{})
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, s.Close()) }()
			// Asked first, so that a run which ends meanwhile is not taken for dead.
			holder, err := s.store.Holder(ctx, s.Name)
			if err != nil {
				return err
			}
			state, err := snapshot.Load(ctx, s.Log, s.Checkpoints)
			if err == nil && holder == nil { // nor is one that begins meanwhile
				holder, err = s.store.Holder(ctx, s.Name)
			}
			if err != nil {
				return err
			}
			doc, err := a.statusOf(s.Name, state, holder)
			if err != nil {
				return err
			}
			if a.json() {
				err = a.printJSON(doc)
			} else {
				err = a.print(doc.text(a.style()) + a.doubtsText(s.Name, engine.Doubts(state)))
			}
			if err == nil && exitCode && len(doc.Doubts) > 0 {
				return exitInDoubt
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if a step is in doubt")
	return cmd
}

type statusDocument struct {
	Stack    string            `json:"stack"`
	Journal  string            `json:"journal"`
	Head     journal.Position  `json:"head"`
	Holder   *store.Holder     `json:"holder,omitempty"`
	LastRun  snapshot.Run      `json:"lastRun,omitzero"`
	Bindings map[string]string `json:"bindings,omitempty"`
	// Resources includes the objects that await deletion.
	Resources []resourceStatus `json:"resources"`
	// Pending lists the calls with no outcome yet that are not in doubt.
	Pending []pendingStatus `json:"pending"`
	Doubts  []doubtStatus   `json:"doubts"`
	Outputs resource.Body   `json:"outputs,omitempty"`
}

type resourceStatus struct {
	Key       resource.Key    `json:"key"`
	Runtime   string          `json:"runtime"`
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	Parent    resource.Key    `json:"parent,omitempty"`
	Status    resource.Status `json:"status"`
	Protected bool            `json:"protected,omitempty"`
}

type pendingStatus struct {
	journal.Step
	Run  int       `json:"run"`
	Time time.Time `json:"time"`
}

type doubtStatus struct {
	engine.Doubt
	Replies []reply `json:"replies"`
}

func (a *app) statusOf(name string, state *snapshot.State, holder *store.Holder) (doc statusDocument, err error) {
	rollout, _ := state.Rollout()
	doc = statusDocument{
		Stack: name, Journal: state.Journal(), Head: state.Position(), Holder: holder, LastRun: state.LastRun(), Bindings: rollout.Bindings,
		Resources: []resourceStatus{}, Pending: []pendingStatus{}, Doubts: []doubtStatus{},
	}
	if run := &doc.LastRun; run.Result == journal.Running && !isAtWork(holder, *run) {
		run.Result = journal.Interrupted
	}
	for _, o := range state.Objects() {
		if state.Deposed(o) {
			o.Status = snapshot.Deposed
		}
		doc.Resources = append(doc.Resources, resourceStatus{o.Key, o.Runtime, o.Type, o.ID, o.Rules.Parent, o.Status, o.Rules.Protect})
	}
	for _, op := range state.Pending() {
		if !op.InDoubt {
			doc.Pending = append(doc.Pending, pendingStatus{op.Step, op.Run, op.Time})
		}
	}
	for _, d := range engine.Doubts(state) {
		doc.Doubts = append(doc.Doubts, doubtStatus{d, a.replies(name, d)})
	}
	doc.Outputs, err = outputsOf(state, nil)
	return doc, err
}

func (doc statusDocument) text(style view.Style) string {
	sections := []string{style.Table(nil, doc.facts())}
	if len(doc.Resources) > 0 {
		sections = append(sections, style.Table([]string{"RESOURCE", "TYPE", "STATUS"}, doc.resourceRows()))
	}
	if len(doc.Pending) > 0 {
		var rows [][]string
		for _, op := range doc.Pending {
			rows = append(rows, []string{string(op.Key), string(op.Verb), fmt.Sprintf("run %d, %s", op.Run, op.Time.Local().Format(time.DateTime))})
		}
		text := style.Table([]string{"PENDING", "CALL", "SINCE"}, rows)
		if doc.LastRun.Result != journal.Running {
			text += "The next run finds out what became of these calls.\n"
		}
		sections = append(sections, text)
	}
	if len(doc.Outputs) > 0 {
		var rows [][]string
		for _, name := range slices.Sorted(maps.Keys(doc.Outputs)) {
			rows = append(rows, []string{name, outputText(doc.Outputs[name])})
		}
		sections = append(sections, style.Table([]string{"OUTPUT", "VALUE"}, rows))
	}
	return strings.Join(sections, "\n")
}

func outputText(v any) string {
	switch v.(type) {
	case resource.Body, []any:
		text, _ := json.Marshal(v)
		return string(text)
	}
	return fmt.Sprint(v)
}

func (doc statusDocument) facts() [][]string {
	facts := [][]string{{"Stack:", doc.Stack}}
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, []string{name + ":", value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Bindings)) {
		add("Bound to", name+" "+doc.Bindings[name])
	}
	if doc.Holder != nil {
		add("Held by", doc.Holder.String())
	}
	if run := doc.LastRun; run.Number != 0 {
		add("Last run", fmt.Sprintf("%d, %s, %s, %s", run.Number, run.Command, run.Result, run.Started.Local().Format(time.DateTime)))
		add("Operator", run.Actor.Operator)
		add("Revision", run.Actor.Revision)
		add("Message", run.Actor.Message)
		headline, _, _ := strings.Cut(run.Error, "\n")
		add("Error", headline)
	}
	counts := map[resource.Status]int{}
	for _, r := range doc.Resources {
		counts[r.Status]++
	}
	summary := fmt.Sprint(len(doc.Resources))
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		if status != resource.Ready {
			summary += fmt.Sprintf(", %d %s", counts[status], status)
		}
	}
	add("Resources", summary)
	return facts
}

func (doc statusDocument) resourceRows() (rows [][]string) {
	for _, r := range doc.Resources {
		status := string(r.Status)
		if r.Status == snapshot.Deposed {
			status += " (replaced, and awaiting deletion)"
		}
		if r.Protected {
			status += ", protected"
		}
		if r.Parent != "" {
			status += ", in " + string(r.Parent)
		}
		rows = append(rows, []string{string(r.Key), r.Type, status})
	}
	return rows
}
