package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// addDetach adds the flags that leave a run to an agent.
func (f *runFlags) addDetach(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.detach, "detach", false, "journal the approved plan and change nothing; an agent or a resume carries it out")
	cmd.Flags().BoolVar(&f.follow, "follow", false, "with --detach, show the run that carries it out, and exit with that run's code")
	cmd.MarkFlagsMutuallyExclusive("detach", "dry-run")
}

// afterDetaching follows a run that was detached, or says how to. The stack has been let go.
func (a *app) afterDetaching(ctx context.Context, detached engine.Result, p *engine.Plan, f *runFlags) error {
	if !f.follow {
		address := a.addressOf(a.stack)
		_, _ = fmt.Fprintf(a.people(), "Run %d is detached, and waits for an agent.\n  to follow it:      %s\n  to do it yourself: %s\n",
			detached.Run, address.Command("watch"), address.Command("resume"))
		return nil
	}
	err := a.withStackName(func(ws *workspace.Workspace, name string) error {
		follower := follower{app: a, workspace: ws, stack: name, origin: detached.Run, undoes: f.options.RollbackOnFailure}
		return follower.follow(ctx, detached.Head.Seq)
	})
	a.display.Flush()
	switch {
	case err == nil:
		a.printNotes(p)
	case ctx.Err() != nil:
		return fmt.Errorf("run %d goes on without this command; 'reckon watch' follows it again", detached.Run)
	}
	return err
}

// follower shows the runs that carry out a detached one, until one of them ends.
type follower struct {
	app       *app
	workspace *workspace.Workspace
	stack     string
	origin    int
	// undoes says that a failure may be followed by a rollback.
	undoes bool
	// working is the latest run that has taken the origin up, or zero.
	working int
}

func (f *follower) follow(ctx context.Context, after uint64) error {
	a := f.app
	a.notice("waiting", "", fmt.Sprintf("for an agent to take up run %d", f.origin))
	stopReminding := a.display.Remind(reminderInterval)
	defer stopReminding()
	for e, err := range f.workspace.Follow(ctx, f.stack, after) {
		if err != nil {
			return err
		}
		a.display.Show(e)
		switch data := e.Data.(type) {
		case events.RunRefused:
			if data.Declines == f.origin {
				return fmt.Errorf("an agent has declined run %d, which stays detached", f.origin)
			}
		case events.RunStarted:
			if data.Resumes == f.origin {
				f.working = e.Run
			}
			if data.Detached {
				return f.supersededBy(e.Run)
			}
		case events.RunFinished:
			if e.Run == f.working {
				return f.conclude(ctx, e, data)
			}
			if err := f.checkNotSuperseded(ctx, e); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// checkNotSuperseded looks, after someone else's run, whether there is still anything to wait for.
func (f *follower) checkNotSuperseded(ctx context.Context, end events.Event) error {
	var superseded bool
	err := useHistory(ctx, f.workspace, f.stack, func(history *snapshot.History) error {
		run, err := history.Run(ctx, end.Run)
		superseded = run.SetsCourse()
		return err
	})
	if err == nil && superseded {
		return f.supersededBy(end.Run)
	}
	return err
}

func (f *follower) supersededBy(run int) error {
	return fmt.Errorf("run %d has taken the place of run %d", run, f.origin)
}

// conclude returns what the command would have, had it made the run itself.
func (f *follower) conclude(ctx context.Context, e events.Event, end events.RunFinished) error {
	a := f.app
	a.outcome = outcome{string(end.Result), view.CountsText(end.Counts)}
	failure := engine.Result{Run: e.Run, Result: end.Result, Error: end.Error}.Err()
	switch {
	case end.Result == journal.Failed && f.undoes:
		return errors.Join(failure, f.showUndo(ctx, e.Seq))
	case end.Result == journal.InDoubt:
		a.display.Flush()
		if status, err := f.workspace.Status(ctx, f.stack); err == nil {
			_, _ = io.WriteString(a.people(), a.doubtsText(f.stack, status.Doubts))
		}
	case end.Result == journal.Cancelled:
		a.notice("error", "", explain(failure))
		return exitInterrupted
	}
	return failure
}

// showUndo shows whatever the process whose run has failed does before it lets the stack go.
func (f *follower) showUndo(ctx context.Context, after uint64) error {
	status, err := f.workspace.Status(ctx, f.stack)
	for err == nil && status.Holder != nil && pause.For(ctx, time.Second/4) == nil {
		status, err = f.workspace.Status(ctx, f.stack)
	}
	if err != nil || status.Head.Seq == after {
		return err
	}
	for e, err := range f.workspace.Follow(ctx, f.stack, after) {
		if err != nil {
			return err
		}
		f.app.display.Show(e)
		if e.Seq >= status.Head.Seq {
			break
		}
	}
	return nil
}
