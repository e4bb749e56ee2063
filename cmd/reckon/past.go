package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

const pointHelp = `A point is a run (7, meaning its end; 0 is the start), an entry (@120), a time
(14:05, 2026-03-01T14:05), an age (90m, 2d) or latest.`

// pastFlags are the flags that the commands which read the past share.
type pastFlags struct {
	archive, at string
	showSecrets bool
}

func (f *pastFlags) addArchive(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.archive, "archive", "", "read this `file`, made by compact or export, in place of a stack")
}

func (f *pastFlags) addAt(cmd *cobra.Command, a *app) {
	cmd.Flags().StringVar(&f.at, "at", "latest", "the `point` in the history: a run, @entry, time or age")
	completeFlag(cmd, "at", a.completeRuns)
}

func (f *pastFlags) addShowSecrets(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "print secret values in clear, which needs the stack's key")
}

// past is a stack's history, open for reading.
type past struct {
	*snapshot.History
	name string
	// reveal is nil unless secrets are to be shown.
	reveal resource.Keyring
	// keyring opens the stack's keys.
	keyring func(context.Context) (resource.Keyring, error)
}

// readPast calls read with the history of the stack or archive to work on.
func (a *app) readPast(ctx context.Context, f *pastFlags, read func(*past) error) error {
	return a.withJournalOrArchive(ctx, f.archive, func(j *workspace.Journal) error {
		history, err := j.History(ctx)
		if err != nil {
			return err
		}
		p := &past{History: history, name: j.Name()}
		p.keyring = func(ctx context.Context) (resource.Keyring, error) { return j.Keyring(ctx) }
		if f.showSecrets {
			p.reveal, err = j.Keyring(ctx)
			if err != nil {
				return err
			}
		}
		return read(p)
	})
}

// withJournalOrArchive calls use with the journal in the archive, if one is named,
// or else with that of the stack to work on.
func (a *app) withJournalOrArchive(ctx context.Context, archive string, use func(*workspace.Journal) error) error {
	if archive == "" {
		return a.withJournal(ctx, use)
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	j, err := workspace.OpenArchive(file, a.workspaceOptions())
	if err != nil {
		return fmt.Errorf("%s: %w", archive, err)
	}
	defer j.Close()
	return use(j)
}

// readState returns the stack's state at a point, without its key.
func (a *app) readState(ctx context.Context, at snapshot.Point) (*snapshot.State, error) {
	var state *snapshot.State
	err := a.readPast(ctx, &pastFlags{}, func(p *past) (err error) {
		state, err = p.StateAt(ctx, at)
		return err
	})
	return state, err
}

func (p *past) stateAt(ctx context.Context, point string) (*snapshot.State, error) {
	at, err := snapshot.ParsePoint(point, time.Now())
	if err != nil {
		return nil, err
	}
	return p.StateAt(ctx, at)
}

// moment is where a state stands in the history.
type moment struct {
	Run int `json:"run"`
	journal.Position
	Time time.Time `json:"time,omitzero"`
}

func momentOf(s *snapshot.State) moment {
	return moment{s.LastRun().Number, s.Position(), s.LastRun().Ended}
}

func (m moment) String() string {
	if m.Seq == 0 {
		return "the start"
	}
	return fmt.Sprintf("run %d (entry %d, %s)", m.Run, m.Seq, localTime(m.Time))
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func keysIn(states ...*snapshot.State) (all []resource.Key) {
	for _, s := range states {
		for _, r := range s.Resources() {
			all = append(all, r.Key)
		}
	}
	return all
}

// period is the stretch of time between --since and --until.
type period struct {
	sinceFlag, untilFlag string
	since, until         time.Time
}

func (p *period) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.sinceFlag, "since", "", "leave out what came before this `time` or age, such as 14:05, 2026-03-01 or 2d")
	cmd.Flags().StringVar(&p.untilFlag, "until", "", "leave out what came after this `time` or age")
}

func (p *period) parse() (err error) {
	if p.sinceFlag != "" {
		p.since, err = snapshot.ParseTime(p.sinceFlag, time.Now())
		if err != nil {
			return fmt.Errorf("--since: %w", err)
		}
	}
	if p.untilFlag != "" {
		p.until, err = snapshot.ParseTime(p.untilFlag, time.Now())
		if err != nil {
			return fmt.Errorf("--until: %w", err)
		}
		if p.until.Before(p.since) {
			return fmt.Errorf("--since (%s) is after --until (%s)", localTime(p.since), localTime(p.until))
		}
	}
	return nil
}
