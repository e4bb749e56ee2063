package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

var runResults = []string{
	string(journal.Succeeded), string(journal.Failed), string(journal.InDoubt),
	string(journal.Cancelled), string(journal.Interrupted), string(journal.Detached), string(journal.Running),
}

// runFilter picks runs. A limit of zero keeps all.
type runFilter struct {
	period
	operator string
	results  []string
	limit    int
}

// stackRun is a run and the stack that it belongs to.
type stackRun struct {
	Stack string `json:"stack"`
	snapshot.Run
}

func newHistoryCommand(a *app) *cobra.Command {
	var source pastFlags
	var filter runFilter
	var all bool
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List runs: when, by whom, from what revision and with what result",
		Long: `History lists runs, the newest first. OPERATOR is the name that the client
claimed; AUTHENTICATED is who the cluster took it to be; SIGNER is the key that
signed the run, which verify --signers gives a name to. A run that was killed
shows as interrupted, with the run that finished its work.

-o jsonl and -o csv export every run that matches.`,
		Example: `  reckon history -s shop
  reckon history --all --since 14:00 --until 14:30
  reckon history -s shop --operator ci --result failed,interrupted -o csv`,
		Annotations: formats(linesFormat, csvFormat),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := filter.parse(); err != nil {
				return err
			}
			filter.limit, err = a.limitOf(cmd, filter.limit)
			if err != nil {
				return err
			}
			runs := []stackRun{}
			add := func(p *past) error {
				found, err := filter.find(cmd.Context(), p)
				runs = append(runs, found...)
				return err
			}
			if !all {
				if err := a.readPast(cmd.Context(), &source, add); err != nil {
					return err
				}
				return a.printRuns(runs, filter.limit, false)
			}
			err = a.eachPast(cmd.Context(), add)
			slices.SortStableFunc(runs, func(x, y stackRun) int { return y.Started.Compare(x.Started) })
			return errors.Join(a.printRuns(runs, filter.limit, true), err)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "list the runs of every stack")
	flags.StringVar(&filter.operator, "operator", "", "keep the runs of this `name`, claimed or authenticated, or of the key with this fingerprint")
	addListFlag(flags, &filter.results, "result", "keep the runs with one of these `results`: "+strings.Join(runResults, ", "))
	flags.IntVar(&filter.limit, "limit", 20, "list at most this `number` of runs; 0 lists all")
	filter.addFlags(cmd)
	source.addArchive(cmd)
	cmd.MarkFlagsMutuallyExclusive("all", "archive")
	completeFlag(cmd, "result", cobra.FixedCompletions(runResults, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// eachPast reads every stack. One that cannot be read does not hide the others.
func (a *app) eachPast(ctx context.Context, read func(*past) error) error {
	return a.withWorkspace(func(ws *workspace.Workspace) error {
		names, err := ws.Names(ctx)
		if err != nil {
			return err
		}
		var failures []error
		for _, name := range names {
			err := useHistory(ctx, ws, name, func(history *snapshot.History) error {
				return read(&past{History: history, name: name})
			})
			if err != nil {
				failures = append(failures, fmt.Errorf("stack %s: %w", name, err))
			}
		}
		return errors.Join(failures...)
	})
}

func (f *runFilter) parse() error {
	for _, result := range f.results {
		if !slices.Contains(runResults, result) {
			return fmt.Errorf("%q is not the result of a run; choose from %s", result, strings.Join(runResults, ", "))
		}
	}
	return f.period.parse()
}

// find returns the runs that pass the filter, the newest first. It returns one more
// than the limit, if there are that many.
func (f *runFilter) find(ctx context.Context, p *past) ([]stackRun, error) {
	var runs []stackRun
	for run, err := range p.Runs(ctx, 0) {
		if err != nil {
			return runs, err
		}
		isTooOld := run.Result != journal.Running && run.Ended.Before(f.since)
		hasEnough := f.limit > 0 && len(runs) > f.limit
		if isTooOld || hasEnough {
			break
		}
		if f.keeps(run) {
			runs = append(runs, stackRun{p.name, run})
		}
	}
	return runs, nil
}

func (f *runFilter) keeps(run snapshot.Run) bool {
	beganInTime := f.until.IsZero() || !run.Started.After(f.until)
	byOperator := f.operator == "" || f.operator == run.Actor.Operator || f.operator == run.Actor.Authenticated || f.operator == run.Signer
	hasResult := f.results == nil || slices.Contains(f.results, string(run.Result))
	return beganInTime && byOperator && hasResult
}

func (a *app) printRuns(runs []stackRun, limit int, withStack bool) error {
	more := limit > 0 && len(runs) > limit
	if more {
		runs = runs[:limit]
	}
	switch {
	case a.exporting():
		return writeSheet(a.stdout, a.output, runColumns, runCells, func(yield func(stackRun, error) bool) {
			for _, run := range runs {
				if !yield(run, nil) {
					return
				}
			}
		})
	case a.json():
		return a.printJSON(map[string]any{"runs": runs, "more": more})
	case len(runs) == 0:
		return a.print("No run matches.\n")
	}
	rows := make([][]string, len(runs))
	for i, run := range runs {
		rows[i] = runRow(run)
		if !withStack {
			rows[i][0] = ""
		}
	}
	text := filledTable(a.style(), []string{"STACK", "RUN", "STARTED", "TOOK", "COMMAND", "RESULT", "STEPS", "CHARTS", "OPERATOR", "AUTHENTICATED", "SIGNER", "REVISION", "MESSAGE"}, rows)
	if more {
		text += "There are older runs; --limit 0 lists them all.\n"
	}
	return a.print(text)
}

var commitHash = regexp.MustCompile(`^([0-9a-f]{10})[0-9a-f]{30,}`)

func runRow(run stackRun) []string {
	command := string(run.Command)
	result := string(run.Result)
	if run.Restores != 0 {
		command += fmt.Sprintf(" to %d", run.Restores)
	}
	if run.Resumes != 0 {
		command += fmt.Sprintf(", resuming %d", run.Resumes)
	}
	if len(run.Sources) > 0 {
		command += " (" + strings.Join(run.Sources, ", ") + ")"
	}
	if run.FinishedBy != 0 {
		result += fmt.Sprintf(", finished by %d", run.FinishedBy)
	}
	if run.SupersededBy != 0 {
		result += fmt.Sprintf(", superseded by %d", run.SupersededBy)
	}
	return []string{
		run.Stack, fmt.Sprint(run.Number), localTime(run.Started), tookText(run.Run), command, result, stepCounts(run.Counts), releasesText(releasesOfRun(run.Run)),
		view.Operator(run.Actor), run.Actor.Authenticated, shortSigner(run.Signer), commitHash.ReplaceAllString(run.Actor.Revision, "$1"), run.Actor.Message,
	}
}

// shortSigner returns enough of a key's fingerprint to know it by. JSON and CSV have all of it.
func shortSigner(fingerprint string) string {
	return fingerprint[:min(len(fingerprint), len("SHA256:")+12)]
}

func tookText(run snapshot.Run) string {
	took, known := run.Duration()
	switch {
	case run.Detached:
		return ""
	case !known:
		return "unknown"
	case took > time.Second:
		return took.Round(100 * time.Millisecond).String()
	}
	return took.Round(time.Millisecond).String()
}

func stepCounts(c journal.Counts) string {
	var parts []string
	add := func(n int, word string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", word))
		}
	}
	for _, action := range slices.Sorted(maps.Keys(c.Actions)) {
		add(c.Actions[action], action)
	}
	if len(parts) == 0 {
		add(c.Succeeded, "done")
	}
	add(c.Failed, "failed")
	add(c.InDoubt, "in doubt")
	add(c.Skipped, "skipped")
	add(c.Unchanged, "unchanged")
	return strings.Join(parts, ", ")
}

var runColumns = []string{
	"stack", "run", "started", "ended", "command", "result", "finished_by", "restores",
	"succeeded", "failed", "skipped", "in_doubt", "unchanged",
	"operator", "authenticated", "host", "revision", "job_url", "message", "error", "head_seq", "head_hash", "charts",
	"signer", "agent", "resumes",
}

func runCells(r stackRun) []any {
	return []any{
		r.Stack, r.Number, r.Started.Format(time.RFC3339Nano), r.Ended.Format(time.RFC3339Nano), r.Command, r.Result, blankIfZero(r.FinishedBy), blankIfZero(r.Restores),
		r.Counts.Succeeded, r.Counts.Failed, r.Counts.Skipped, r.Counts.InDoubt, r.Counts.Unchanged,
		r.Actor.Operator, r.Actor.Authenticated, r.Actor.Host, r.Actor.Revision, r.Actor.JobURL, r.Actor.Message, r.Error, r.Last.Seq, r.Last.Hash,
		releasesText(r.Releases), r.Signer, r.Actor.Agent, blankIfZero(r.Resumes),
	}
}
