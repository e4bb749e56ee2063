package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// errVanished says that the object which a change starts from is no longer there.
var errVanished = errors.New("it was deleted or replaced by someone else during this run; run the command again")

// noSuchVersion is a resourceVersion that no object has. The server ignores it when
// an apply creates, and refuses it otherwise, which makes an apply create-only.
const noSuchVersion = "1"

// write is one change on its way to the server. Plan and Apply build the same
// request from it, so that the plan is what will happen.
type write struct {
	*runtime
	address
	old *runtimes.Instance
	new runtimes.Instance
	// want is the manifest without the ignored fields.
	want object.Object
	// kept are the fields that an update leaves as they are.
	kept, forced []fields.Pattern
	// live is the object with its managers. It is read only if something needs those.
	live object.Object
}

func (r *runtime) newWrite(c runtimes.Change) (*write, error) {
	w := &write{runtime: r, old: c.Old, new: named(c)}
	rules := c.New.Rules
	ignored, err1 := fields.ParsePatterns(rules.IgnoreFields)
	createOnly, err2 := fields.ParsePatterns(rules.CreateOnlyFields)
	forced, err3 := fields.ParsePatterns(rules.ForceFields)
	w.want, w.forced = fields.Remove(object.Manifest(c.New.Inputs), ignored...), forced
	if c.Old != nil {
		w.want, w.kept = fields.Remove(w.want, createOnly...), slices.Concat(ignored, createOnly)
		// Dropping the count hands it to an autoscaler. The server would set it to one.
		if scalable(object.KindOf(w.want)) && object.Get(w.want, "spec", "replicas") == nil {
			w.want, w.kept = object.Without(w.want, []string{"spec"}, "replicas"), append(w.kept, fields.Pattern{"spec", "replicas"})
		}
	}
	if c.Old == nil || c.Old.Status != resource.Ready && !hasTTL(c.Old.Outputs) {
		w.want = withoutTTL(w.want)
	}
	return w, errors.Join(err1, err2, err3)
}

func scalable(kind object.Kind) bool {
	return kind == object.Deployment || kind == object.StatefulSet || kind == object.ReplicaSet || kind == object.Replication
}

// find resolves the address. Unlike a read, a write needs the very version that it states.
func (w *write) find(ctx context.Context) (err error) {
	if w.address, err = w.locate(ctx, w.new); err == nil && w.Version != object.Type(w.want).Version {
		return fmt.Errorf("%w %s in %s", errNotServed, w.Kind, object.String(w.want, "apiVersion"))
	}
	return err
}

// takingOver reports whether the object has yet to be written by this stack.
func (w *write) takingOver() bool {
	return w.old != nil && (w.old.Inputs == nil || !w.stamped(object.Annotation(w.old.Outputs, object.StampAnnotation)))
}

// fetch reads the live object, unless that has been done, and checks that it is still
// the one that the change is about.
func (w *write) fetch(ctx context.Context) error {
	if w.live != nil {
		return nil
	}
	live, err := w.cluster.Get(ctx, w.Item)
	switch {
	case err != nil:
		return err
	case live == nil || object.UID(live) != w.old.ID:
		return errVanished
	case w.takenOver(*w.old, object.Meta(live)):
		return fmt.Errorf("%w; remove it from the input, or take it back with --adopt and without --refresh=false", w.takenOverError(object.Meta(live)))
	}
	w.live = live
	w.vouchFor(object.Meta(live))
	return nil
}

// current returns the latest that is known of the object.
func (w *write) current() object.Object {
	if w.live != nil {
		return w.live
	}
	return resource.RevealBody(w.old.Outputs)
}

// manifest returns the body of the request, with its preconditions.
func (w *write) manifest(ctx context.Context) (object.Object, error) {
	m := object.With(w.want, w.Name, "metadata", "name")
	if !w.Namespaced {
		m = object.Without(m, []string{"metadata"}, "namespace")
	}
	if w.old == nil {
		return object.With(w.marked(m), noSuchVersion, "metadata", "resourceVersion"), nil
	}
	if len(w.kept) > 0 || w.takingOver() || object.Type(w.old.Outputs) != object.Type(m) {
		if err := w.fetch(ctx); err != nil {
			return nil, err
		}
		m = fields.Keep(m, w.managed(), w.kept...)
	}
	m = w.marked(object.KeepKappLabels(m, w.current()))
	m = object.With(m, w.old.ID, "metadata", "uid")
	return object.With(m, w.version(), "metadata", "resourceVersion"), nil
}

// marked returns a manifest with the stack's label and stamp, which no rule can leave out.
func (w *write) marked(m object.Object) object.Object {
	m = object.With(m, w.label, "metadata", "labels", object.StackLabel)
	if w.new.Stamp == "" {
		return m
	}
	return object.With(m, w.new.Stamp, "metadata", "annotations", object.StampAnnotation)
}

// version returns the resource version that an update is based on.
func (w *write) version() string {
	if w.live != nil {
		return object.Meta(w.live).GetResourceVersion()
	}
	return w.vouchedVersion(*w.old)
}

// managed returns the live object with the managers that it has when the apply is sent.
func (w *write) managed() object.Object {
	if w.takingOver() {
		taken, _ := fields.TakeOver(w.live)
		return taken
	}
	return w.live
}

// send applies the manifest. If the object has changed since it was last seen, it
// looks again and starts over.
func (w *write) send(ctx context.Context, dryRun bool) (object.Object, error) {
	ctx = context.WithValue(ctx, writing{}, w.new.Key)
	for tries := 1; ; tries++ {
		reply, err := w.sendOnce(ctx, dryRun)
		switch {
		case w.old == nil:
			return reply, err
		case api.IsOtherObject(err):
			return nil, errVanished
		case !api.IsStale(err) || tries == staleTries:
			return reply, err
		}
		w.live = nil
		if err := w.fetch(ctx); err != nil {
			return nil, err
		}
	}
}

// sendOnce applies the manifest. It takes fields from other managers only where it may.
func (w *write) sendOnce(ctx context.Context, dryRun bool) (object.Object, error) {
	m, err := w.manifest(ctx)
	if err != nil {
		return nil, err
	}
	if w.env.Log.Enabled(ctx, slog.LevelDebug) {
		w.env.Log.DebugContext(ctx, "kubernetes apply", "key", w.new.Key, "dryRun", dryRun, "manifest", redacted(m, w.sources()...))
	}
	// A create has nothing to conflict with. Forcing it lets its precondition speak.
	reply, err := w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun, Force: w.old == nil})
	if !api.IsFieldConflict(err) {
		return reply, err
	}
	basedOn := w.version()
	w.live = nil
	if err := w.fetch(ctx); err != nil {
		return nil, err
	}
	if w.version() != basedOn { // The conflict may be over a value that is no longer there.
		return nil, api.Stale(w.Item)
	}
	if err := w.mayForce(err); err != nil {
		return nil, err
	}
	return w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun, Force: true})
}

// sources returns the bodies whose secrets the object may hold.
func (w *write) sources() []resource.Body {
	if w.old == nil {
		return []resource.Body{w.new.Inputs}
	}
	return []resource.Body{w.new.Inputs, w.old.Inputs, w.old.Outputs}
}
