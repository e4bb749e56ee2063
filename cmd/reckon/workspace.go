package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

// workspaceOptions returns the workspace that the flags and the environment describe.
func (a *app) workspaceOptions() workspace.Options {
	cluster := a.cluster
	cluster.Listener = waitNotices{a}
	return workspace.Options{
		Store:        a.storeOptions(a.state),
		SignKey:      a.key,
		LockTimeout:  a.lockTimeout,
		Project:      a.project,
		PolicyPacks:  a.policy.dirs,
		PolicyConfig: a.policy.config,
		Kubernetes:   cluster,
		Terraform:    a.terraformOptions(),
		Actor:        a.actor,
		Version:      buildVersion().Version,
		Events:       a.natsOptions(a.nats),
		Observe:      a.showEvent,
		Warn:         a.warn,
		Notify:       a.showNotice,
		Logger:       a.logger(),
	}
}

// waitNotices shows what a cluster is being waited for, also in a preview, which has no events.
type waitNotices struct{ app *app }

func (w waitNotices) Waiting(message string) { w.app.notice("waiting", "", message) }

// storeOptions says how to reach a state, which need not be that of --state.
func (a *app) storeOptions(state string) store.Options {
	options := store.Options{State: state, NATS: a.natsOptions(state)}
	if store.IsNATS(state) {
		options.Replicas = a.stateReplicas
	}
	return options
}

// stackName returns the name of the one stack to work on.
func (a *app) stackName() (string, error) {
	name, err := a.stackOrPattern()
	if project.IsPattern(name) {
		return "", fmt.Errorf("%q is a pattern, which only plan, apply, status and refresh take; name one stack", name)
	}
	return name, err
}

// stackOrPattern returns what -s names. There is no default, since a wrong guess would prune.
func (a *app) stackOrPattern() (string, error) {
	if !a.lookedForProjectAbove {
		a.lookedForProjectAbove = true
		a.warnOfProjectAbove()
	}
	if a.stack == "" {
		return "", errors.New("no stack is named; pass -s NAME or set RECKON_STACK")
	}
	return a.stack, nil
}

// withWorkspace calls use with the workspace of --state.
func (a *app) withWorkspace(use func(*workspace.Workspace) error) error {
	return a.withWorkspaceAt(a.state, use)
}

// withWorkspaceAt calls use with the workspace of any state.
func (a *app) withWorkspaceAt(state string, use func(*workspace.Workspace) error) error {
	options := a.workspaceOptions()
	options.Store = a.storeOptions(state)
	ws, err := workspace.Open(options)
	if err != nil {
		return err
	}
	defer ws.Close()
	return use(ws)
}

// withStackName calls use with the workspace, and the name of the stack to work on.
func (a *app) withStackName(use func(ws *workspace.Workspace, name string) error) error {
	name, err := a.stackName()
	if err != nil {
		return err
	}
	return a.withWorkspace(func(ws *workspace.Workspace) error { return use(ws, name) })
}

// withStack calls use with the stack to work on, open for planning and running.
func (a *app) withStack(ctx context.Context, access workspace.Access, use func(*workspace.Stack) error) error {
	if access.Write {
		var err error
		a.key, err = a.readSignKey()
		if err != nil {
			return err
		}
		stopTracing := a.startTracing(ctx)
		defer stopTracing()
	}
	return a.withStackName(func(ws *workspace.Workspace, name string) (err error) {
		stack, err := ws.Stack(ctx, name, access)
		if err != nil {
			return err
		}
		defer func() {
			a.display.Flush()
			err = errors.Join(err, stack.Close())
		}()
		return use(stack)
	})
}

// withJournal calls use with the journal of the stack to work on.
func (a *app) withJournal(ctx context.Context, use func(*workspace.Journal) error) error {
	return a.withStackName(func(ws *workspace.Workspace, name string) error {
		return useJournal(ctx, ws, name, use)
	})
}

func useJournal(ctx context.Context, ws *workspace.Workspace, name string, use func(*workspace.Journal) error) error {
	j, err := ws.Journal(ctx, name)
	if err != nil {
		return err
	}
	defer j.Close()
	return use(j)
}

func useHistory(ctx context.Context, ws *workspace.Workspace, name string, use func(*snapshot.History) error) error {
	return useJournal(ctx, ws, name, func(j *workspace.Journal) error {
		history, err := j.History(ctx)
		if err != nil {
			return err
		}
		return use(history)
	})
}

// showEvent draws an event of a run, and adds it to the run's trace.
func (a *app) showEvent(e events.Event) {
	if _, refused := e.Data.(events.RunRefused); refused {
		return // The command ends with that error.
	}
	a.display.Show(e)
	if _, stopping := e.Data.(events.Cancelled); stopping {
		a.note("interrupt again to stop at once")
	}
	if a.tracer != nil {
		a.tracer.Observe(e)
	}
}

func (a *app) showNotice(notice workspace.Notice) {
	switch notice := notice.(type) {
	case workspace.Waiting:
		a.notice("waiting", "", notice.String())
	case workspace.Archived:
		_, _ = fmt.Fprintf(a.people(), "The journal as it was is in %s.\n", view.Clean(notice.Path))
	default:
		a.note(notice.String())
	}
}
