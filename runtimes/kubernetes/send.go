package kubernetes

import (
	"context"
	"log/slog"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// noSuchVersion is a resourceVersion that no object has. The server ignores it when
// an apply creates, and refuses it otherwise, which makes an apply create-only.
const noSuchVersion = "1"

// send makes the write, or a dry run of it, and returns the object as the server then has it.
func (w *write) send(ctx context.Context, dryRun bool) (object.Object, error) {
	ctx = context.WithValue(ctx, writing{}, w.new.Key)
	if w.old == nil {
		return w.sendCreate(ctx, dryRun)
	}
	for tries := 1; ; tries++ {
		reply, err := w.sendUpdate(ctx, dryRun)
		if api.IsOtherObject(err) {
			return nil, errVanished
		}
		if !api.IsStale(err) || tries == staleTries {
			return reply, err
		}
		// The object has changed since it was last seen, so it may no longer be ours.
		w.live = nil
		if err := w.fetch(ctx); err != nil {
			return nil, err
		}
	}
}

func (w *write) sendCreate(ctx context.Context, dryRun bool) (object.Object, error) {
	m := w.manifest()
	w.logManifest(ctx, m, dryRun)
	if fields.HasRepeats(m) {
		return w.cluster.Create(ctx, w.Collection, m, api.Write{DryRun: dryRun})
	}
	// A create has nothing to conflict with. Forcing it lets its precondition speak.
	m = object.With(m, noSuchVersion, "metadata", "resourceVersion")
	return w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun, Force: true})
}

func (w *write) sendUpdate(ctx context.Context, dryRun bool) (object.Object, error) {
	w.conflict = nil
	if w.needsLive() {
		if err := w.fetch(ctx); err != nil {
			return nil, err
		}
	}
	// Until the apply has landed, a new try starts here again.
	if w.live != nil && !dryRun {
		if err := w.setManagers(ctx, w.managed()); err != nil {
			return nil, err
		}
	}
	m := w.manifest()
	w.logManifest(ctx, m, dryRun)
	if fields.HasRepeats(m) || len(w.emptied()) > 0 {
		return w.mergeAndPatch(ctx, m, dryRun)
	}
	return w.merge(ctx, m, dryRun)
}

// mergeAndPatch writes what an apply cannot: a repeated key, or an empty map or
// list. A dry run of the apply works out the rest of the object, and one patch
// stores that with those put back, so that no controller sees anything in between.
func (w *write) mergeAndPatch(ctx context.Context, m object.Object, dryRun bool) (object.Object, error) {
	emptied := w.emptied()
	merged, err := w.merge(ctx, fields.WithoutRepeats(m), true)
	if apierrors.IsInvalid(err) && len(emptied) > 0 { // The schema may require what the apply removed.
		merged = fields.Preview(w.managed(), fields.WithoutRepeats(m))
		err = nil
	}
	if err != nil {
		return nil, err
	}
	if w.conflict != nil && !dryRun {
		return nil, w.conflict
	}
	merged = fields.RestoreRepeats(fields.RestoreEmptied(merged, m, emptied), m)
	reply, err := w.patch(ctx, merged, dryRun)
	if err != nil || dryRun {
		return reply, err
	}
	// The patch has done the work. If its fields cannot be handed to the next apply now, the
	// plan of that apply finds them.
	w.live = reply
	_ = w.setManagers(ctx, fields.TakeOver(reply, fields.OwnPatches))
	return w.live, nil
}

// merge makes a server-side apply, and gets past what the server alone would stop at.
func (w *write) merge(ctx context.Context, m object.Object, dryRun bool) (object.Object, error) {
	if dryRun && w.live != nil && !fields.SameManagers(w.live, w.migrated()) {
		// The server cannot merge until the managed fields have moved, and that is a write.
		return w.patch(ctx, fields.Preview(w.managed(), m), true)
	}
	reply, err := w.apply(ctx, m, dryRun)
	switch {
	case api.IsLostVersion(err) && w.live == nil:
		return nil, api.Stale(w.Item) // The next try has the live object, and moves its fields.
	case api.IsNarrowerVersion(err) && !w.movesAllFields:
		w.movesAllFields = true
		return nil, api.Stale(w.Item)
	case apierrors.IsInvalid(err) && !api.IsOtherObject(err):
		return w.clearWay(ctx, m, dryRun, err)
	}
	return reply, err
}

// apply makes a server-side apply. It takes fields from other managers only where it may.
func (w *write) apply(ctx context.Context, m object.Object, dryRun bool) (object.Object, error) {
	reply, refusal := w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun})
	if !api.IsFieldConflict(refusal) {
		return reply, refusal
	}
	if err := w.refetch(ctx); err != nil {
		return nil, err
	}
	if err := w.contest(w.contested(refusal), dryRun); err != nil {
		return nil, err
	}
	return w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun, Force: true})
}

// patch turns the live object into target. A real one fails if that has changed since it was read.
func (w *write) patch(ctx context.Context, target object.Object, dryRun bool) (object.Object, error) {
	patch := object.Without(fields.MergePatch(w.live, target), nil, "status")
	if dryRun { // It harms nothing, and need not start over each time that a status is written.
		patch = object.Without(patch, []string{"metadata"}, "resourceVersion")
	} else {
		patch = object.With(patch, w.version(), "metadata", "resourceVersion")
	}
	return w.cluster.Patch(ctx, w.Item, patch, api.Write{DryRun: dryRun})
}

// setManagers stores the managedFields of o, if they are not those of the live object.
func (w *write) setManagers(ctx context.Context, o object.Object) error {
	if fields.SameManagers(w.live, o) {
		return nil
	}
	live, err := w.patch(ctx, o, false)
	if err != nil {
		return err
	}
	w.live = live
	return nil
}

func (w *write) logManifest(ctx context.Context, m object.Object, dryRun bool) {
	if w.env.Log.Enabled(ctx, slog.LevelDebug) {
		w.env.Log.DebugContext(ctx, "kubernetes apply", "key", w.new.Key, "dryRun", dryRun, "manifest", redacted(m, w.sources()...))
	}
}
