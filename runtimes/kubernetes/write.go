package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// errVanished says that the object which a change starts from is no longer there.
var errVanished = errors.New("it was deleted or replaced by someone else during this run; run the command again")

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
	kept []fields.Pattern
	// forced are the fields that it takes from other managers.
	forced []fields.Pattern
	// live is the object with its managers. It is read only if something needs those.
	live object.Object
	// conflict is what a dry run had to force, and a real write would be refused for.
	conflict *conflictError
	// movesAllFields says that the server cannot merge while anyone holds fields in another version.
	movesAllFields bool
}

func (r *runtime) newWrite(c runtimes.Change) (*write, error) {
	rules := c.New.Rules
	ignored, errIgnored := fields.ParsePatterns(rules.IgnoreFields)
	createOnly, errCreateOnly := fields.ParsePatterns(rules.CreateOnlyFields)
	forced, errForced := fields.ParsePatterns(rules.ForceFields)

	w := &write{runtime: r, old: c.Old, new: named(c), forced: forced}
	if c.Old == nil {
		w.want = object.Manifest(c.New.Inputs)
	} else {
		w.want = object.Manifest(object.KeepBlanks(c.New.Inputs, c.Old.Inputs, c.Old.Outputs))
		w.want = withAccount(w.want, c.Old.Inputs)
	}
	w.want = fields.Remove(w.want, ignored...)
	if c.Old != nil {
		w.want = fields.Remove(w.want, createOnly...)
		w.kept = slices.Concat(ignored, createOnly)
		// Dropping the count hands it to an autoscaler. The server would set it to one.
		if scalable(object.KindOf(w.want)) && object.Get(w.want, "spec", "replicas") == nil {
			w.kept = append(w.kept, fields.Pattern{"spec", "replicas"})
		}
	}
	if c.Old == nil || c.Old.Status != resource.Ready && !hasTTL(c.Old.Outputs) {
		w.want = withoutTTL(w.want)
	}
	return w, errors.Join(errIgnored, errCreateOnly, errForced)
}

func scalable(kind object.Kind) bool {
	return kind == object.Deployment || kind == object.StatefulSet || kind == object.ReplicaSet || kind == object.Replication
}

// withAccount returns want with both names of its Pods' service account set, if the
// account changes. The server fills each name in from the other, so dropping one, or
// changing the deprecated one, would leave the Pods with the old account.
func withAccount(want, before object.Object) object.Object {
	at := fields.PodSpecPath(object.KindOf(want))
	accountOf := func(o object.Object) string {
		return cmp.Or(object.String(object.Get(o, at...), "serviceAccountName"), object.String(object.Get(o, at...), "serviceAccount"))
	}
	pod := object.Map(want, at...)
	if at == nil || pod == nil || before == nil || accountOf(want) == accountOf(before) {
		return want
	}
	name := pod["serviceAccountName"]
	if name != nil && name != "" {
		return want
	}
	want = object.With(want, accountOf(want), append(slices.Clip(at), "serviceAccountName")...)
	return object.With(want, accountOf(want), append(at, "serviceAccount")...)
}

// find resolves the address. Unlike a read, a write needs the very version that it states.
func (w *write) find(ctx context.Context) (err error) {
	w.address, err = w.locate(ctx, w.new)
	if err == nil && w.Version != object.Type(w.want).Version {
		return fmt.Errorf("%w %s in %s", errNotServed, w.Kind, object.String(w.want, "apiVersion"))
	}
	return err
}

// takingOver reports whether the object has yet to be written by this stack.
func (w *write) takingOver() bool {
	return w.old != nil && (w.old.Inputs == nil || !w.stamped(object.Annotation(w.old.Outputs, object.StampAnnotation)))
}

// inherits reports whether other field managers may hold fields that are the input's to drop.
func (w *write) inherits() bool {
	_, patched := w.patched.Load(w.old.ID)
	return patched || w.takingOver() || slices.ContainsFunc([]object.Object{w.want, w.old.Inputs, w.old.Outputs}, fields.HasRepeats)
}

// emptied lists the empty maps and lists that an apply would get wrong.
func (w *write) emptied() []resource.Path {
	return fields.Emptied(w.current(), fields.Remove(object.Manifest(w.old.Inputs), w.kept...), w.want)
}

// predecessors picks those managers.
func (w *write) predecessors() fields.Predecessors {
	switch {
	case w.takingOver():
		return fields.Deployers
	case w.inherits():
		return fields.OwnPatches
	}
	return fields.Nobody
}

// movesVersion reports whether the object was last written in another API version.
func (w *write) movesVersion() bool {
	return w.old.Inputs != nil && object.Type(w.old.Inputs) != object.Type(w.want)
}

// needsLive reports whether an update cannot be built from the journal's record alone.
func (w *write) needsLive() bool {
	otherVersion := w.movesVersion() || object.Type(w.old.Outputs) != object.Type(w.want)
	return len(w.kept) > 0 || w.inherits() || otherVersion || len(w.emptied()) > 0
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

// refetch reads the live object after a refusal. If the object has changed since the
// request was built, the refusal may be out of date, and the error says to start over.
func (w *write) refetch(ctx context.Context) error {
	basedOn := w.version()
	w.live = nil
	if err := w.fetch(ctx); err != nil {
		return err
	}
	if w.version() != basedOn {
		return api.Stale(w.Item)
	}
	return nil
}

// current returns the latest that is known of the object.
func (w *write) current() object.Object {
	if w.live != nil {
		return w.live
	}
	return resource.RevealBody(w.old.Outputs)
}

// manifest returns the body of a request. That of an update has its preconditions.
func (w *write) manifest() object.Object {
	m := object.With(w.want, w.Name, "metadata", "name")
	if !w.Namespaced {
		m = object.Without(m, []string{"metadata"}, "namespace")
	}
	if w.old == nil {
		return w.marked(m)
	}
	if len(w.kept) > 0 {
		m = fields.Keep(m, w.managed(), w.kept...)
	}
	m = w.marked(object.KeepKappLabels(m, w.current()))
	m = object.With(m, w.old.ID, "metadata", "uid")
	return object.With(m, w.version(), "metadata", "resourceVersion")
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
	return fields.TakeOver(w.migrated(), w.predecessors())
}

// migrated returns the live object with no managed field in a version that the server cannot merge with.
func (w *write) migrated() object.Object {
	versions, _ := w.cluster.Versions(w.ref.Kind)
	if w.movesAllFields {
		versions = []api.Resource{w.Resource}
	}
	return fields.Migrate(w.live, func(apiVersion string) bool {
		return slices.ContainsFunc(versions, func(served api.Resource) bool { return served.APIVersion() == apiVersion })
	})
}

// sources returns the bodies whose secrets the object may hold.
func (w *write) sources() []resource.Body {
	if w.old == nil {
		return []resource.Body{w.new.Inputs}
	}
	return []resource.Body{w.new.Inputs, w.old.Inputs, w.old.Outputs}
}
