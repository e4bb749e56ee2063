package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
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
}

// readPast calls read with the history of the stack or archive to work on.
func (a *app) readPast(ctx context.Context, f *pastFlags, read func(*past) error) error {
	return a.readJournal(ctx, f, func(s *storedStack) (err error) {
		p := &past{name: s.Name}
		if f.archive == "" {
			p.History, err = s.history(ctx)
		} else if s.Log, err = inMemory(ctx, s.Log); err == nil {
			p.History, err = snapshot.OpenHistory(ctx, s.Log, nil)
		}
		if err == nil && f.showSecrets {
			p.reveal, err = keyringOf(ctx, s.Stack)
		}
		if err != nil {
			return err
		}
		return read(p)
	})
}

// readJournal calls read with the stack to work on. An archive has no store.
func (a *app) readJournal(ctx context.Context, f *pastFlags, read func(*storedStack) error) error {
	if f.archive == "" {
		s, err := a.openStored(ctx, access{})
		if err != nil {
			return err
		}
		defer s.Close()
		return read(s)
	}
	file, err := os.Open(f.archive)
	if err != nil {
		return err
	}
	defer file.Close()
	stack, err := store.OpenExport(file)
	if err != nil {
		return fmt.Errorf("%s: %w", f.archive, err)
	}
	return read(&storedStack{Stack: stack})
}

// inMemory copies a log in which seeking is slow.
func inMemory(ctx context.Context, log journal.Log) (journal.Log, error) {
	held := &memlog.Log{}
	for frame, err := range log.Read(ctx, 0) {
		if err == nil {
			err = held.Append(ctx, []journal.Frame{frame})
		}
		if err != nil {
			return nil, err
		}
	}
	return held, nil
}

func keyringOf(ctx context.Context, s *store.Stack) (resource.Keyring, error) {
	identity, _, err := s.Identity(ctx)
	if err != nil {
		return nil, err
	}
	stack, err := engine.Open(ctx, engine.Config{Name: s.Name, Log: s.Log, Checkpoints: s.Checkpoints, Identity: identity})
	if err != nil {
		return nil, err
	}
	ring, err := stack.Keyring()
	return ring, errors.Join(err, stack.Close())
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
		if p.since, err = snapshot.ParseTime(p.sinceFlag, time.Now()); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
	}
	if p.untilFlag != "" {
		if p.until, err = snapshot.ParseTime(p.untilFlag, time.Now()); err != nil {
			return fmt.Errorf("--until: %w", err)
		}
		if p.until.Before(p.since) {
			return fmt.Errorf("--since (%s) is after --until (%s)", localTime(p.since), localTime(p.until))
		}
	}
	return nil
}
