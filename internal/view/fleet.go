package view

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

// StackRow is how a command went for one stack of a fleet.
type StackRow struct {
	Stack string `json:"stack"`
	Wave  int    `json:"wave"`
	// Result is a word, such as "succeeded" or "skipped". Detail says more, in a line.
	Result string `json:"result"`
	Detail string `json:"detail,omitempty"`
}

// Fleet returns the table that ends a command on several stacks.
func (s Style) Fleet(pattern string, rows []StackRow) string {
	var table [][]string
	for _, row := range rows {
		table = append(table, []string{row.Stack, strconv.Itoa(row.Wave), row.Result, row.Detail})
	}
	return s.Table([]string{"STACK", "WAVE", "RESULT", "DETAIL"}, table) + Clean(fleetSummary(pattern, rows)) + ".\n"
}

// fleetSummary counts the results, as in "3 stacks match shop/*: 2 succeeded, 1 failed".
func fleetSummary(pattern string, rows []StackRow) string {
	counts := map[string]int{}
	var results []string
	for _, row := range rows {
		if counts[row.Result] == 0 {
			results = append(results, row.Result)
		}
		counts[row.Result]++
	}
	parts := make([]string, len(results))
	for i, result := range results {
		parts[i] = fmt.Sprintf("%d %s", counts[result], result)
	}
	return fmt.Sprintf("%s in %s: %s", plural(len(rows), "stack"), pattern, strings.Join(parts, ", "))
}

// FleetMarkdown returns one comment for a pull request: a table of the stacks, and then
// as many of their plans as fit. Those are Markdown already.
func FleetMarkdown(pattern string, rows []StackRow, plans []string) string {
	c := comment{crowded: true}
	fmt.Fprintf(&c.text, "## %s\n\n| Stack | Wave | Result | Detail |\n| --- | --- | --- | --- |\n", markdownText(fleetSummary(pattern, rows)))
	var missingRows, missingPlans int
	for _, row := range rows {
		line := fmt.Sprintf("| %s | %d | %s | %s |\n", markdownText(row.Stack), row.Wave, row.Result, markdownText(row.Detail))
		if !c.add(line, maxTable) {
			missingRows++
		}
	}
	for _, text := range plans {
		if text != "" && !c.add("\n"+text, maxComment) {
			missingPlans++
		}
	}
	if missingRows+missingPlans > 0 {
		fmt.Fprintf(&c.text, "\n**Left out to fit a comment:** %s and %s. The plan as text or JSON has everything.\n",
			plural(missingRows, "row"), plural(missingPlans, "plan"))
	}
	return c.text.String()
}

// Labelled returns a writer that puts a stack's name before each line, and drops empty
// lines. It hands w whole lines only, so the writers of several stacks can share one file.
// It may be used from any goroutine.
func Labelled(w io.Writer, stack string) io.Writer {
	return &labelled{w: w, label: "[" + Clean(stack) + "] "}
}

type labelled struct {
	w     io.Writer
	label string

	mu sync.Mutex
	// unended is the start of a line whose end has not been written yet.
	unended []byte
}

func (l *labelled) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unended = append(l.unended, text...)
	end := bytes.LastIndexByte(l.unended, '\n') + 1
	var lines strings.Builder
	for line := range strings.Lines(string(l.unended[:end])) {
		if line != "\n" {
			lines.WriteString(l.label + line)
		}
	}
	l.unended = l.unended[end:]
	_, err := io.WriteString(l.w, lines.String())
	return len(text), err
}
