package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

type logFlags struct {
	pastFlags
	period
	run, limit int
	diff       bool
}

func newLogCommand(a *app) *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log [KEY]",
		Short: "List the journal's entries, for the stack or one resource",
		Long: `Log lists the latest entries, the oldest first. A key may be short, as in
deploy/web, and may be that of a resource which has since been deleted.

-o jsonl and -o csv export every entry that matches.`,
		Example: `  reckon log -s shop deploy/web --diff
  reckon log -s shop --run 7
  reckon log -s shop --since 2026-03-01 -o jsonl`,
		Annotations:       formats(linesFormat, csvFormat),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeKeys,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := f.parse(); err != nil {
				return err
			}
			f.limit, err = a.limitOf(cmd, f.limit)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			return a.readPast(ctx, &f.pastFlags, func(p *past) error {
				pick, err := f.selection(ctx, p)
				if err == nil && len(args) > 0 {
					pick.Key, err = p.anyKey(ctx, args[0])
				}
				if err != nil {
					return err
				}
				if a.exporting() {
					return writeSheet(a.stdout, a.output, recordColumns, recordCells, p.Log(ctx, pick))
				}
				if pick.Limit > 0 {
					pick.Limit++ // One entry more tells whether there are older ones.
				}
				return a.printLog(p.name, p.Log(ctx, pick), &f)
			})
		},
	}
	cmd.Flags().IntVar(&f.run, "run", 0, "list only the entries of the run with this `number`")
	cmd.Flags().IntVar(&f.limit, "limit", 100, "list at most this `number` of entries; 0 lists all")
	cmd.Flags().BoolVar(&f.diff, "diff", false, "show the fields that each call changed, or that had drifted")
	f.addFlags(cmd)
	f.addArchive(cmd)
	cmd.MarkFlagsMutuallyExclusive("run", "since")
	cmd.MarkFlagsMutuallyExclusive("run", "until")
	completeFlag(cmd, "run", a.completeRuns)
	return cmd
}

// selection returns the stretch of the journal that the flags ask for.
func (f *logFlags) selection(ctx context.Context, p *past) (snapshot.Selection, error) {
	pick := snapshot.Selection{Limit: f.limit}
	if f.run != 0 {
		run, err := p.Run(ctx, f.run)
		pick.After = run.First - 1
		pick.Before = run.Last.Seq + 1
		return pick, err
	}
	if !f.since.IsZero() {
		after, err := p.Seq(ctx, snapshot.Point{Time: f.since.Add(-time.Nanosecond)})
		// A time that compaction has dropped comes before every entry that is left.
		if err != nil && !errors.Is(err, snapshot.ErrNotInHistory) {
			return pick, err
		}
		pick.After = after
	}
	if f.until.IsZero() {
		return pick, nil
	}
	through, err := p.Seq(ctx, snapshot.Point{Time: f.until})
	pick.Before = through + 1
	return pick, err
}

// anyKey finds the one key that pattern names: in the stack, or else in its past.
func (p *past) anyKey(ctx context.Context, pattern string) (resource.Key, error) {
	s, err := p.StateAt(ctx, snapshot.Point{})
	if err != nil {
		return "", err
	}
	among := keysIn(s)
	_, noMatch := keys.Match(pattern, among)
	if noMatch != nil {
		former, err := p.Keys(ctx)
		if err != nil {
			return "", err
		}
		among = append(among, former...)
	}
	return keys.One(pattern, among)
}

func (a *app) printLog(stack string, log iter.Seq2[snapshot.Record, error], f *logFlags) error {
	records := []snapshot.Record{}
	for r, err := range log {
		if err != nil {
			return err
		}
		records = append(records, r)
	}
	var b strings.Builder
	more := f.limit > 0 && len(records) > f.limit
	if more {
		records = records[1:]
		b.WriteString("There are older entries; --limit 0 lists them all.\n")
	}
	if a.json() {
		return a.printJSON(map[string]any{"stack": stack, "entries": records, "more": more})
	}
	if len(records) == 0 {
		return a.print("No entry matches.\n")
	}
	style := a.style()
	rows := make([][]string, len(records))
	for i, r := range records {
		rows[i] = []string{fmt.Sprint("@", r.Seq), localTime(r.Time), fmt.Sprint(r.Run), r.Operator, string(r.Key), r.Summary}
	}
	lines := strings.SplitAfter(filledTable(style, []string{"ENTRY", "TIME", "RUN", "OPERATOR", "RESOURCE", "WHAT"}, rows), "\n")
	b.WriteString(lines[0])
	for i, r := range records {
		b.WriteString(lines[i+1])
		if f.diff {
			b.WriteString(style.Diff("    ", r.Diff))
		}
	}
	return a.print(b.String())
}

var recordColumns = []string{"seq", "time", "run", "operator", "authenticated", "kind", "key", "verb", "summary", "fields", "hash"}

func recordCells(r snapshot.Record) []any {
	paths := make([]string, len(r.Diff))
	for i, change := range r.Diff {
		paths[i] = change.Path
	}
	return []any{r.Seq, r.Time.Format(time.RFC3339Nano), r.Run, r.Operator, r.Authenticated, r.Kind, r.Key, r.Verb, r.Summary, strings.Join(paths, " "), r.Hash}
}
