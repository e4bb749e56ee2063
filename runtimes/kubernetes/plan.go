package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Plan lets a dry run decide. Where none can be made yet, the verdict's note says why.
func (r *runtime) Plan(ctx context.Context, c runtimes.Change) (v runtimes.Verdict, err error) {
	if c.Old != nil && c.Old.Inputs == nil {
		if err := r.warnOfLost(ctx, *c.Old); err != nil {
			return v, classify(err)
		}
	}
	w, err := r.newWrite(c)
	switch unknown := resource.Contains[resource.Unknown](c.New.Inputs); {
	case err != nil:
	case c.Old == nil:
		if v.Action = runtimes.Write; generatesName(c.New.Key) {
			v.Identity = w.new.Identity
		}
		if c.Thorough && !unknown {
			v.Note, err = w.checkCreate(ctx)
		}
	case unknown:
		v.Action = runtimes.Write
	default:
		v, err = w.planUpdate(ctx)
	}
	if v.Action == runtimes.Write && c.Old != nil && c.New.Rules.Replace == resource.ReplaceOnChange && c.Old.Inputs != nil {
		v.Action, v.Outputs = runtimes.Replace, nil
	}
	v.CreateFirst = v.Action == runtimes.Replace && generatesName(c.New.Key)
	if v.Action == runtimes.Replace && object.SelectsByKappLabel(c.Old.Outputs) && object.KindOf(c.Old.Outputs) != object.Job {
		v.Note = "its new Pods will lack kapp's label; check that no Service still selects by it"
	}
	return v, classify(w.explain(err))
}

// checkCreate has the server check a create.
func (w *write) checkCreate(ctx context.Context) (note string, err error) {
	if err = w.find(ctx); err == nil {
		_, err = w.send(ctx, true)
	}
	message := api.Status(err).Message
	switch {
	case err == nil || apierrors.IsConflict(err): // the object that it replaces is still there
		return "", nil
	case missingNamespace(err):
		if _, coming := w.planned.Load(object.Ref{Cluster: w.ref.Cluster, Kind: object.Namespace, Name: w.Namespace}.Key()); coming {
			return "", nil
		}
		return "", err
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && (strings.Contains(message, "not found") || strings.Contains(message, "was found")):
		return "not checked yet: " + message, nil // such as a service account or a role that this run makes
	}
	if note = w.premature(ctx, err); note != "" {
		return note, nil
	}
	return "", err
}

// premature says why a failed dry run proves nothing about the apply, or is "".
func (w *write) premature(ctx context.Context, err error) string {
	switch {
	case errors.Is(err, errNotServed):
		return "checked once its kind is served"
	case api.IsWebhookDown(err):
		return "not checked yet: a webhook for it is not answering"
	case !apierrors.IsInvalid(err) && !api.IsMalformed(err):
		return ""
	}
	name := w.Plural + "." + w.Group
	if wanted, ok := w.planned.Load(object.Ref{Cluster: w.ref.Cluster, Kind: object.CRD, Name: name}.Key()); ok {
		live, err := w.cluster.Get(ctx, api.Item{Collection: api.Collection{Resource: api.CRDs}, Name: name})
		want := resource.Reveal(object.Get(wanted, "spec", "versions"))
		if have := object.Get(live, "spec", "versions"); err == nil && (!object.Covers(have, want) || !object.Covers(want, have)) {
			return "checked once its CRD is updated"
		}
	}
	return ""
}

func (w *write) planUpdate(ctx context.Context) (runtimes.Verdict, error) {
	if w.isGone(w.old.ID) { // a Job that was cleaned away
		if w.sameInputs() {
			return runtimes.Verdict{}, nil
		}
		return runtimes.Verdict{Action: runtimes.Replace, Note: "it has finished and gone, and runs again"}, nil
	}
	var result object.Object
	err := w.find(ctx)
	if err == nil {
		result, err = w.send(ctx, true)
	}
	if err != nil {
		return w.planRefused(ctx, err)
	}
	v := w.compare(result)
	if w.takingOver() && (v.Action != runtimes.None || !w.sameInputs()) {
		// The dry run left in place what the earlier tool set and the input does not.
		if pruned, err := w.cluster.TryUpdate(ctx, w.Item, withoutVersion(fields.Prune(result))); err == nil {
			v = w.compare(pruned)
		}
	}
	if w.old.Inputs == nil {
		v.Action = runtimes.Write // for the stamp, if nothing else
		w.warnOfHelm()
	}
	return v, nil
}

func withoutVersion(o object.Object) object.Object {
	return object.Without(o, []string{"metadata"}, "resourceVersion")
}

// sameInputs reports whether the inputs are the recorded ones, apart from what an
// update leaves alone.
func (w *write) sameInputs() bool {
	form := func(inputs resource.Body) object.Object { return fields.Remove(object.Manifest(inputs), w.kept...) }
	return w.old.Inputs != nil && resource.Equal(form(w.old.Inputs), form(w.new.Inputs))
}

// compare returns the verdict of a dry run that gave result.
func (w *write) compare(result object.Object) runtimes.Verdict {
	before, after := object.Comparable(w.current()), object.Comparable(result)
	if resource.Equal(before, after) {
		return runtimes.Verdict{Before: before, After: after}
	}
	v := runtimes.Verdict{Action: runtimes.Write, Before: before, After: after, Note: scaleDownNote(before, after)}
	v.Outputs = object.Map(foresee(object.Outputs(result), w.current(), w.want))
	v.Outputs = object.With(object.With(v.Outputs, resource.Unknown{}, "status"), resource.Unknown{}, "metadata", "resourceVersion")
	if w.live != nil {
		v.Managers = fields.OwnersOf(w.managed()).Attribute(resource.Diff(before, after))
	}
	return v
}

// foresee makes unknown each value that a dry run chose by itself, such as a node
// port, since the real write may choose another.
func foresee(result, before, want any) any {
	switch r := result.(type) {
	case map[string]any:
		out := make(map[string]any, len(r))
		for key, value := range r {
			out[key] = foresee(value, object.Get(before, key), object.Get(want, key))
		}
		return out
	case []any:
		at := func(list any, i int) any {
			if elements := object.List(list); i < len(elements) {
				return elements[i]
			}
			return nil
		}
		out := make([]any, len(r))
		for i, value := range r {
			out[i] = foresee(value, at(before, i), at(want, i))
		}
		return out
	}
	if want != nil || resource.Equal(result, before) {
		return result
	}
	return resource.Unknown{}
}

// planRefused decides what an update that the server would not take leads to.
func (w *write) planRefused(ctx context.Context, err error) (runtimes.Verdict, error) {
	frozen, only := immutableFields(err)
	policy := w.new.Rules.Replace
	_, conflict := errors.AsType[*conflictError](err)
	switch {
	case only && policy != "", apierrors.IsInvalid(err) && policy == resource.ReplaceIfInvalid, conflict && policy == resource.ReplaceOnChange:
		return runtimes.Verdict{Action: runtimes.Replace, Forces: w.narrow(frozen)}, nil
	case (only || conflict) && w.new.Rules.SkipUpdate:
		return runtimes.Verdict{Action: runtimes.Write}, nil
	case only:
		return runtimes.Verdict{}, w.immutable(w.narrow(frozen))
	}
	note := w.premature(ctx, err)
	switch {
	case note == "" && w.takingOver() && apierrors.IsInvalid(err) && !w.sameInputs():
		note = "checked once the earlier tool's fields are taken over: " + w.explain(err).Error()
	case note == "":
		return runtimes.Verdict{}, err
	case w.sameInputs() && object.Covers(w.current(), w.want):
		return runtimes.Verdict{}, nil
	}
	return runtimes.Verdict{Action: runtimes.Write, Note: note}, nil
}

// narrow replaces each field that the server named with the changes inside it.
func (w *write) narrow(frozen []string) (paths []string) {
	var changes []resource.FieldChange
	if w.old.Inputs != nil {
		changes = resource.Diff(object.Manifest(w.old.Inputs), object.Manifest(w.new.Inputs))
	}
	for _, field := range frozen {
		found := len(paths)
		for _, c := range changes {
			inside := c.Path == field || strings.HasPrefix(c.Path, field+".") || strings.HasPrefix(c.Path, field+"[")
			if inside && (w.ref.Kind != object.StatefulSet || field != "spec" || !statefulSetMayChange.MatchString(c.Path)) {
				paths = append(paths, c.Path)
			}
		}
		if len(paths) == found {
			paths = append(paths, field)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (w *write) immutable(paths []string) error {
	way := "to delete the object and create it again, pass --replace " + string(w.new.Key) + ", or set the annotation reckon/replace: if-immutable"
	switch w.ref.Kind {
	case object.StatefulSet:
		way += "; with reckon/propagation: Orphan as well, its Pods keep running"
	case object.Claim:
		way += "; its data is then lost"
	}
	return fmt.Errorf("%s cannot be changed in place; %s", listed(paths), way)
}

// warnOfHelm says how to finish the adoption of a Helm release.
func (w *write) warnOfHelm() {
	release, namespace := object.Annotation(w.old.Outputs, object.HelmRelease), object.Annotation(w.old.Outputs, object.HelmNamespace)
	if release != "" {
		w.warnOnce("", fmt.Sprintf("Helm still has a record of the release %[1]s, and 'helm uninstall' would delete its objects. "+
			"Once they are adopted, retire it with: kubectl delete secret -n %[2]s -l owner=helm,name=%[1]s", release, namespace))
	}
}
