package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/local"
)

func TestAStackIsMadeOnlyWhenThatIsAskedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.deploy("shop", release("one"))
	var warning error
	r.options.Warn = func(err error) { warning = err }
	ws := r.workspace()

	for _, access := range []workspace.Access{reading, writing} {
		_, err := ws.Stack(t.Context(), "shpo", access)
		if text := refusal[*workspace.NoStackError](t, err).Error(); !strings.Contains(text, "shop") {
			t.Errorf("the error suggests no other name: %s", text)
		}
	}

	gone := r.open("shpo", workspace.Access{Write: true, MayBeGone: true})
	_ = refusal[*workspace.NoStackError](t, warning)
	p, err := gone.PlanDestroy(t.Context(), engine.Options{})
	must(t, err)
	_, err = gone.Apply(t.Context(), p)
	must(t, err)
	names, err := ws.Names(t.Context())
	if err != nil || !slices.Equal(names, []string{"shop"}) {
		t.Errorf("the stacks are %v (%v)", names, err)
	}
}

// stalling is a runtime whose calls last until their context ends.
type stalling struct {
	runtimes.Runtime
	called func()
}

func (s stalling) Apply(ctx context.Context, _ runtimes.Change) (runtimes.Live, error) {
	s.called()
	<-ctx.Done()
	return runtimes.Live{}, ctx.Err()
}

// stallCalls makes the local runtime stall. The channel is closed by the first call.
func (r *rig) stallCalls() <-chan struct{} {
	called := make(chan struct{})
	r.options.Runtimes = map[string]runtimes.Factory{spec.Local: func(env runtimes.Env) (runtimes.Runtime, error) {
		files, err := local.New()(env)
		return stalling{Runtime: files, called: sync.OnceFunc(func() { close(called) })}, err
	}}
	return called
}

func TestARunStopsWhenAnotherTakesTheStackOver(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	url := testnats.Start(t).URL
	r.options.Store.State = url
	called := r.stallCalls()
	old := r.open("shop", creating)
	ended := make(chan error, 1)
	go func() { ended <- r.apply(old, release("one")) }()
	select {
	case <-called:
	case err := <-ended:
		t.Fatalf("the run ended before its call: %v", err)
	}

	// With its lease gone, the run is like one that was paused for too long.
	js, err := jetstream.New(testnats.Connect(t, url))
	must(t, err)
	leases, err := js.Stream(t.Context(), "RECKON_LEASES")
	must(t, err)
	must(t, leases.Purge(t.Context()))
	r.options.LockTimeout = time.Minute
	r.open("shop", creating)

	select {
	case err := <-ended:
		if err == nil {
			t.Error("a run that lost its stack succeeded")
		}
	case <-time.After(2 * time.Minute):
		t.Fatal("the call is still going on, in a stack that another run holds")
	}
}

func TestANewStackInACIRunnersFolderEarnsOneWarning(t *testing.T) {
	t.Setenv("CI", "true")
	r := newRig(t)
	var warnings []error
	r.options.Warn = func(err error) { warnings = append(warnings, err) }
	r.deploy("shop", release("one"))
	r.deploy("shop", release("two"))
	if len(warnings) != 1 {
		t.Fatalf("the warnings are %v", warnings)
	}
	_ = refusal[*workspace.EphemeralStateError](t, warnings[0])
}

func TestStatusTellsALiveRunFromOneThatDied(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.options.Actor.Operator = "ci"
	reader := r.workspace()
	statusNow := func() *workspace.Status {
		status, err := reader.Status(t.Context(), "shop")
		must(t, err)
		return status
	}

	// A copy that is taken during a call is what a crash there would leave.
	crashed := filepath.Join(t.TempDir(), "crashed.reckon")
	called := r.stallCalls()
	stack := r.open("shop", creating)
	p, err := stack.PlanFiles(t.Context(), r.files(release("one")), engine.Options{})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { _, _ = stack.Apply(ctx, p) })
	<-called

	live := statusNow()
	if live.LastRun.Result != journal.Running || live.Holder == nil || live.Holder.Operator != "ci" || len(live.Pending) != 1 {
		t.Errorf("during the run the status is %+v", live)
	}
	j, err := reader.Journal(t.Context(), "shop")
	must(t, err)
	_, err = j.ExportFile(t.Context(), crashed)
	must(t, errors.Join(err, j.Close()))

	elsewhere := newRig(t).workspace()
	_, _, err = elsewhere.Restore(t.Context(), "shop", openArchive(t, crashed))
	must(t, err)
	dead, err := elsewhere.Status(t.Context(), "shop")
	must(t, err)
	if dead.LastRun.Result != journal.Interrupted || dead.Holder != nil || len(dead.Pending) != 1 || dead.LastRun.Actor.Operator != "ci" {
		t.Errorf("after a crash the status is %+v", dead)
	}

	later := time.Now().Add(time.Hour)
	for ws, wantAbandoned := range map[*workspace.Workspace]bool{reader: false, elsewhere: true} {
		list, err := ws.List(t.Context(), "sh")
		if err != nil || len(list) != 1 || list[0].AbandonedBefore(later) != wantAbandoned {
			t.Errorf("the list is %+v (%v), and abandoned should be %t", list, err, wantAbandoned)
		}
	}
}

func openArchive(t *testing.T, path string) *workspace.Journal {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	j, err := workspace.OpenArchive(file, workspace.Options{})
	must(t, err)
	return j
}
