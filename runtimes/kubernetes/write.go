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

// fetch reads the live object, unless that has been done.
func (w *write) fetch(ctx context.Context) (err error) {
	if w.live == nil {
		if w.live, err = w.cluster.Get(ctx, w.Item); err == nil && (w.live == nil || object.UID(w.live) != w.old.ID) {
			w.live, err = nil, errVanished
		}
	}
	return err
}

// current returns the latest that is known of the object.
func (w *write) current() object.Object {
	if w.live != nil {
		return w.live
	}
	return resource.RevealBody(w.old.Outputs)
}

// manifest returns the body of the request, with its precondition.
func (w *write) manifest(ctx context.Context) (object.Object, error) {
	m := object.With(w.want, w.Name, "metadata", "name")
	m = object.With(m, w.label, "metadata", "labels", object.StackLabel)
	if w.new.Stamp != "" {
		m = object.With(m, w.new.Stamp, "metadata", "annotations", object.StampAnnotation)
	}
	if !w.Namespaced {
		m = object.Without(m, []string{"metadata"}, "namespace")
	}
	if w.old == nil {
		return object.With(m, noSuchVersion, "metadata", "resourceVersion"), nil
	}
	if len(w.kept) > 0 || w.takingOver() || object.Type(w.old.Outputs) != object.Type(m) {
		if err := w.fetch(ctx); err != nil {
			return nil, err
		}
		m = fields.Keep(m, w.managed(), w.kept...)
	}
	return object.With(object.KeepKappLabels(m, w.current()), w.old.ID, "metadata", "uid"), nil
}

// managed returns the live object with the managers that it has when the apply is sent.
func (w *write) managed() object.Object {
	if w.takingOver() {
		taken, _ := fields.TakeOver(w.live)
		return taken
	}
	return w.live
}

// send applies the manifest. It takes fields from other managers only where it may.
func (w *write) send(ctx context.Context, dryRun bool) (object.Object, error) {
	ctx = context.WithValue(ctx, writing{}, w.new.Key)
	m, err := w.manifest(ctx)
	if err != nil {
		return nil, err
	}
	if w.env.Log.Enabled(ctx, slog.LevelDebug) {
		w.env.Log.DebugContext(ctx, "kubernetes apply", "key", w.new.Key, "dryRun", dryRun, "manifest", redacted(m, w.sources()...))
	}
	// A create has nothing to conflict with. Forcing it lets its precondition speak.
	reply, err := w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun, Force: w.old == nil})
	if api.IsFieldConflict(err) {
		seen := w.live
		w.live = nil
		if err := w.fetch(ctx); err != nil {
			return nil, err
		}
		if seen != nil && !resource.Equal(fields.Keep(w.want, seen, w.kept...), fields.Keep(w.want, w.live, w.kept...)) && !w.takingOver() {
			return w.send(ctx, dryRun) // a kept value has just moved, and is not ours to set back
		}
		if err := w.mayForce(err); err != nil {
			return nil, err
		}
		reply, err = w.cluster.Apply(ctx, w.Item, m, api.Write{DryRun: dryRun, Force: true})
	}
	if w.old != nil && api.IsOtherObject(err) {
		return nil, errVanished
	}
	return reply, err
}

// sources returns the bodies whose secrets the object may hold.
func (w *write) sources() []resource.Body {
	if w.old == nil {
		return []resource.Body{w.new.Inputs}
	}
	return []resource.Body{w.new.Inputs, w.old.Inputs, w.old.Outputs}
}
