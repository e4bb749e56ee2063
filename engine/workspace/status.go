package workspace

import (
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Status is what a stack holds, and what is running, unready or in doubt.
type Status struct {
	Stack   string           `json:"stack"`
	Journal string           `json:"journal"`
	Head    journal.Position `json:"head"`
	// Condition says whether the stack's input is in place, and if not, why not.
	snapshot.Condition
	// Holder is the process that has the stack's lock, if one does.
	Holder *store.Holder `json:"holder,omitempty"`
	// LastRun counts as interrupted if it has not finished and nobody is at work on it.
	LastRun snapshot.Run `json:"lastRun,omitzero"`
	// Unfinished is the run that a resume would go on with, if there is one.
	Unfinished *snapshot.Unfinished `json:"unfinished,omitempty"`
	// Bindings are the choices that the stack remembers, such as its namespace.
	Bindings map[string]string `json:"bindings,omitempty"`
	// Releases lists the charts of the latest input.
	Releases []snapshot.Release `json:"releases,omitempty"`
	// Resources includes the objects that await deletion.
	Resources []ResourceStatus `json:"resources"`
	// Pending lists the calls with no outcome yet that are not in doubt.
	Pending []PendingCall  `json:"pending"`
	Doubts  []engine.Doubt `json:"doubts"`
	// Outputs has its secrets sealed.
	Outputs resource.Body `json:"outputs,omitempty"`
}

// ResourceStatus is one object of a stack.
type ResourceStatus struct {
	Key       resource.Key    `json:"key"`
	Runtime   string          `json:"runtime"`
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	Parent    resource.Key    `json:"parent,omitempty"`
	Status    resource.Status `json:"status"`
	Protected bool            `json:"protected,omitempty"`
}

// PendingCall is a call that was begun, and whose outcome is not recorded.
type PendingCall struct {
	journal.Step
	Run  int       `json:"run"`
	Time time.Time `json:"time"`
}

// Status reads a stack's journal alone. It needs no key, contacts no target, and
// works while a run is going on.
func (w *Workspace) Status(ctx context.Context, name string) (*Status, error) {
	stored, err := w.readExisting(ctx, name)
	if err != nil {
		return nil, err
	}
	status, err := w.statusIn(ctx, stored)
	return status, errors.Join(err, stored.Close())
}

func (w *Workspace) statusIn(ctx context.Context, stored *store.Stack) (*Status, error) {
	seen, err := w.glanceAt(ctx, stored)
	if err != nil {
		return nil, err
	}
	status, err := statusOf(stored.Name, seen)
	if err != nil || status.LastRun.Number == seen.state.LastGoodRun() {
		return status, err
	}
	status.Unfinished, err = seen.history.Unfinished(ctx)
	return status, err
}

// glance is a stack as it was at one moment.
type glance struct {
	state     *snapshot.State
	holder    *store.Holder
	condition snapshot.Condition
	history   *snapshot.History
}

func (w *Workspace) glanceAt(ctx context.Context, stored *store.Stack) (glance, error) {
	state, holder, err := w.stateAndHolder(ctx, stored)
	if err != nil {
		return glance{}, err
	}
	history, err := snapshot.OpenHistory(ctx, stored.Log, stored.Checkpoints)
	if err != nil {
		return glance{}, err
	}
	history.Live = isMaking(holder, state.LastRun())
	condition, err := history.Condition(ctx, state)
	return glance{state, holder, condition, history}, err
}

// stateAndHolder reads a stack's state, and finds who has its lock. It asks both
// before and after reading, so that a run which ends or begins in the meantime is
// not taken for one that died.
func (w *Workspace) stateAndHolder(ctx context.Context, stored *store.Stack) (*snapshot.State, *store.Holder, error) {
	holder, err := w.store.Holder(ctx, stored.Name)
	if err != nil {
		return nil, nil, err
	}
	state, err := snapshot.Load(ctx, stored.Log, stored.Checkpoints)
	if err != nil {
		return nil, nil, err
	}
	if holder == nil && state.LastRun().Result == journal.Running {
		holder, err = w.store.Holder(ctx, stored.Name)
	}
	return state, holder, err
}

func statusOf(name string, seen glance) (*Status, error) {
	state := seen.state
	outputs, err := outputsOf(state, nil)
	if err != nil {
		return nil, err
	}
	rollout, _ := state.Rollout()
	status := &Status{
		Stack:     name,
		Journal:   state.Journal(),
		Head:      state.Position(),
		Condition: seen.condition,
		Holder:    seen.holder,
		LastRun:   lastRunOf(state, seen.holder),
		Bindings:  rollout.Bindings,
		Releases:  state.Releases(),
		Resources: []ResourceStatus{},
		Pending:   []PendingCall{},
		Doubts:    append([]engine.Doubt{}, engine.Doubts(state)...),
		Outputs:   outputs,
	}
	for _, object := range state.Objects() {
		if state.Deposed(object) {
			object.Status = snapshot.Deposed
		}
		status.Resources = append(status.Resources, ResourceStatus{
			Key:       object.Key,
			Runtime:   object.Runtime,
			Type:      object.Type,
			ID:        object.ID,
			Parent:    object.Rules.Parent,
			Status:    object.Status,
			Protected: object.Rules.Protect,
		})
	}
	for _, op := range state.Pending() {
		if !op.InDoubt {
			status.Pending = append(status.Pending, PendingCall{Step: op.Step, Run: op.Run, Time: op.Time})
		}
	}
	return status, nil
}

// lastRunOf returns a stack's last run. If that has not finished and its process is
// gone, its result is [journal.Interrupted] or [journal.Detached].
func lastRunOf(state *snapshot.State, holder *store.Holder) snapshot.Run {
	run := state.LastRun()
	if isMaking(holder, run) {
		return run
	}
	return run.Closed()
}

// isMaking reports whether the holder of a stack's lock, if there is one, is the
// process that makes run. One that came after the run began is planning the next.
func isMaking(holder *store.Holder, run snapshot.Run) bool {
	return holder != nil && !run.Detached && !holder.Since.After(run.Started)
}
