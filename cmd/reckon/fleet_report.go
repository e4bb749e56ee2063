package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/fleet"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
)

// outcome is what a command found or did for one stack, as a fleet's summary shows it.
type outcome struct {
	// result is a word, and detail a line.
	result, detail string
}

const (
	// skipped is the result of a stack that was not started.
	skipped = "skipped"
	// toChange is that of a plan with changes, and mayChange that of one with none, which reads
	// the outputs of a stack that has some.
	toChange  = "to change"
	mayChange = "may change"
)

// after returns the outcome of a command that ended with err and status.
func (o outcome) after(err error, status exitStatus) outcome {
	_, onlySetsStatus := errors.AsType[exitStatus](err)
	if err == nil || onlySetsStatus {
		return o
	}
	result := journal.Failed
	switch status {
	case exitInDoubt:
		result = journal.InDoubt
	case exitInterrupted:
		result = journal.Cancelled
	}
	headline, _, _ := strings.Cut(explain(err), "\n")
	return outcome{string(result), headline}
}

// byGravity lists the exit codes from the least grave. A fleet has the gravest of its stacks'.
var byGravity = []exitStatus{0, exitChanges, exitInDoubt, exitFailed, exitInterrupted}

func graver(a, b exitStatus) exitStatus {
	if slices.Index(byGravity, b) > slices.Index(byGravity, a) {
		return b
	}
	return a
}

// fleetDocument is a fleet's summary under -o json.
type fleetDocument struct {
	Pattern  string          `json:"pattern"`
	ExitCode int             `json:"exitCode"`
	Stacks   []stackDocument `json:"stacks"`
}

type stackDocument struct {
	view.StackRow
	Needs []string `json:"needs,omitempty"`
	// Output is the document that a command which only reads prints for one stack.
	Output json.RawMessage `json:"output,omitempty"`
}

// report prints the one summary, and returns the one exit code.
func (f *fleetRun) report(members []fleet.Member, held map[string]string) error {
	var status exitStatus
	doc := fleetDocument{Pattern: f.app.stack}
	for _, member := range members {
		s := f.stacks[member.Name]
		ended := s.app.outcome
		if held[member.Name] != "" {
			ended = outcome{skipped, held[member.Name]}
		}
		if ended.result == skipped && f.app.interrupts.received() {
			status = exitInterrupted
		}
		status = graver(status, s.status)
		row := view.StackRow{Stack: member.Name, Wave: member.Wave, Result: ended.result, Detail: ended.detail}
		doc.Stacks = append(doc.Stacks, stackDocument{StackRow: row, Needs: member.Needs, Output: s.output.Bytes()})
	}
	doc.ExitCode = int(status)
	err := f.print(doc)
	if status == 0 {
		return err
	}
	return cmp.Or[error](err, status)
}

func (f *fleetRun) print(doc fleetDocument) error {
	a := f.app
	var rows []view.StackRow
	var plans []string
	for _, s := range doc.Stacks {
		rows = append(rows, s.StackRow)
		// The row of a status says enough, and a page for each stack would bury the rows.
		if f.command.run != nil && len(s.Output) > 0 {
			plans = append(plans, string(s.Output))
		}
	}
	switch {
	case a.json() && f.command.onlyReads():
		return a.printJSON(doc)
	case a.json():
		return json.NewEncoder(a.stdout).Encode(doc) // It is one more line after the events.
	case a.output == markdownFormat:
		return a.print(view.FleetMarkdown(doc.Pattern, rows, plans))
	case !f.command.onlyReads():
		return a.print("\n" + a.style().Fleet(doc.Pattern, rows))
	}
	return a.print(strings.Join(append(plans, a.style().Fleet(doc.Pattern, rows)), "\n"))
}
