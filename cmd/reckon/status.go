package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

func newStatusCommand(a *app) *cobra.Command {
	var exitCode bool
	var many fleetFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what a stack holds, and what is running, unready or in doubt",
		Long: `Status reads the journal alone: it needs no key, contacts no target, and works
while a run is going on. For a step in doubt it prints the commands that answer.`,
		Example: `  reckon status -s shop
  reckon status -s shop -o json
  reckon status -s 'shop/prod-*'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			do := func(a *app) error { return a.status(cmd.Context(), exitCode) }
			return a.eachStack(cmd, stackCommand{flags: &many, do: do})
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if a step is in doubt")
	many.add(cmd)
	return cmd
}

func (a *app) status(ctx context.Context, exitCode bool) error {
	status, err := a.readStatus(ctx)
	if err != nil {
		return err
	}
	run := status.LastRun
	lastRun := fmt.Sprintf("run %d, %s, %s", run.Number, run.Command, run.Result)
	a.outcome = outcome{string(status.Health), cmp.Or(status.Cause, lastRun)}
	if err := a.printStatus(status); err != nil {
		return err
	}
	if exitCode && len(status.Doubts) > 0 {
		return exitInDoubt
	}
	return nil
}

func (a *app) readStatus(ctx context.Context) (*workspace.Status, error) {
	var status *workspace.Status
	err := a.withStackName(func(ws *workspace.Workspace, name string) (err error) {
		status, err = ws.Status(ctx, name)
		return err
	})
	return status, err
}

// statusDocument is a status in which each doubt has the commands that answer it.
type statusDocument struct {
	*workspace.Status
	Doubts []doubtStatus `json:"doubts"`
}

type doubtStatus struct {
	engine.Doubt
	Replies []view.Reply `json:"replies"`
}

func (a *app) printStatus(status *workspace.Status) error {
	doc := statusDocument{Status: status, Doubts: []doubtStatus{}}
	if !a.json() {
		return a.print(doc.text(a.style()) + a.doubtsText(status.Stack, status.Doubts) + a.resumeText(status))
	}
	for _, doubt := range status.Doubts {
		doc.Doubts = append(doc.Doubts, doubtStatus{doubt, a.replies(status.Stack, doubt)})
	}
	return a.printJSON(doc)
}

// resumeText names the command that finishes a run which was cut off, cancelled or detached.
func (a *app) resumeText(status *workspace.Status) string {
	u := status.Unfinished
	if u == nil || u.Latest.Counts.Failed > 0 && !u.Latest.IsCutOff() {
		return ""
	}
	command := a.addressOf(status.Stack).Command("resume")
	return fmt.Sprintf("\nRun %d (%s) is unfinished. To finish it with no files: %s\n", u.Origin.Number, u.Origin.Command, view.Clean(command))
}

func (doc statusDocument) text(style view.Style) string {
	sections := []string{style.Table(nil, doc.facts())}
	if len(doc.Releases) > 0 {
		sections = append(sections, releasesTable(style, doc.Releases))
	}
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
	run := doc.LastRun
	if run.Number != 0 {
		add("Last run", fmt.Sprintf("%d, %s, %s, %s", run.Number, run.Command, run.Result, run.Started.Local().Format(time.DateTime)))
		add("Operator", run.Actor.Operator)
		add("Signer", run.Signer)
		add("Revision", run.Actor.Revision)
		add("Message", run.Actor.Message)
		headline, _, _ := strings.Cut(run.Error, "\n")
		add("Error", headline)
	}
	health := string(doc.Health)
	if doc.Cause != "" {
		health += " (" + doc.Cause + ")"
	}
	add("Health", health)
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
