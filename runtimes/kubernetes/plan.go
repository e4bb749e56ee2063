package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// Plan lets a dry run decide. Where none can be made yet, the verdict's note says why,
// and the manifest is checked against its schema.
func (r *runtime) Plan(ctx context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	if c.Old != nil && c.Old.Inputs == nil {
		if err := r.warnOfLost(ctx, *c.Old); err != nil {
			return runtimes.Verdict{}, classify(err)
		}
	}
	w, err := r.newWrite(c)
	if err != nil {
		return runtimes.Verdict{}, err
	}
	var v runtimes.Verdict
	if c.Old == nil {
		v, err = w.planCreate(ctx, c.Thorough)
	} else {
		v, err = w.planChange(ctx)
	}
	if ref, refErr := refOf(w.new); refErr == nil && v.Action != runtimes.None {
		r.expect(ref, c.New.Inputs) // The input of a rollback or a saved plan is not prepared again.
		r.noteChange(ref, c.Old == nil)
	}
	return v, classify(w.explain(err))
}

// hasUnknowns reports whether the manifest lacks values that earlier steps will give.
func (w *write) hasUnknowns() bool { return resource.Contains[resource.Unknown](w.new.Inputs) }

func (w *write) planCreate(ctx context.Context, thorough bool) (v runtimes.Verdict, err error) {
	v.Action = runtimes.Write
	if generatesName(w.new.Key) {
		v.Identity = w.new.Identity
	}
	if thorough {
		v.Note, err = w.checkNew(ctx, true)
	}
	return v, err
}

// planChange plans for an object that exists, and may replace it.
func (w *write) planChange(ctx context.Context) (v runtimes.Verdict, err error) {
	if w.hasUnknowns() {
		v.Action = runtimes.Write
		err = w.checkSchema(ctx)
	} else {
		v, err = w.planUpdate(ctx)
	}
	if v.Action == runtimes.Write && w.new.Rules.Replace == resource.ReplaceOnChange && w.old.Inputs != nil {
		v.Action = runtimes.Replace
		v.Outputs = nil
	}
	if v.Action != runtimes.Replace {
		return v, err
	}
	v.CreateFirst = generatesName(w.new.Key)
	if object.SelectsByKappLabel(w.old.Outputs) && object.KindOf(w.old.Outputs) != object.Job {
		v.Note = "its new Pods will lack kapp's label; check that no Service still selects by it"
	}
	return v, err
}

func (w *write) planUpdate(ctx context.Context) (runtimes.Verdict, error) {
	if w.isGone(w.old.ID) { // It is a Job that was cleaned away.
		if w.sameInputs() {
			return runtimes.Verdict{}, nil
		}
		return runtimes.Verdict{Action: runtimes.Replace, Note: "it has finished and gone, and runs again"}, nil
	}
	result, err := w.tryUpdate(ctx)
	if err != nil && w.conflict != nil {
		err = w.conflict
	}
	if err != nil {
		return w.planRefused(ctx, err)
	}
	if slices.ContainsFunc(object.Meta(result).GetManagedFields(), fields.OwnPatches) {
		w.patched.Store(w.old.ID, true)
		if err := w.fetch(ctx); err != nil {
			return runtimes.Verdict{}, err
		}
	}
	v := w.compare(result)
	if w.inherits() && (v.Action != runtimes.None || !w.sameInputs()) {
		// The dry run left in place what a predecessor set and the input does not.
		if pruned, err := w.patch(ctx, fields.Prune(result, w.manifest(), w.predecessors()), true); err == nil {
			v = w.compare(pruned)
		}
	}
	if w.movesVersion() && v.Action == runtimes.None {
		v.Action = runtimes.Write
		v.Note = "its fields move to " + object.String(w.want, "apiVersion")
	}
	if w.old.Inputs == nil {
		v.Action = runtimes.Write // It needs the stamp, if nothing else.
		w.warnOfHelm(ctx)
	}
	rules := w.new.Rules
	switch {
	case w.conflict == nil || rules.SkipUpdate:
		return v, nil
	case rules.Replace == resource.ReplaceOnChange:
		return runtimes.Verdict{Action: runtimes.Replace}, nil
	}
	return v, runtimes.Conflict(w.conflict)
}

// tryUpdate makes a dry run of an update.
func (w *write) tryUpdate(ctx context.Context) (object.Object, error) {
	if err := w.find(ctx); err != nil {
		return nil, err
	}
	result, err := w.send(ctx, true)
	if err != nil {
		return nil, w.nameHolder(ctx, err)
	}
	// The server keeps a cluster IP that the manifest drops, and None as well.
	ignored := slices.ContainsFunc(w.kept, func(p fields.Pattern) bool {
		return fields.Overlap(resource.Path(p), resource.Path{"spec", "clusterIP"})
	})
	if w.ref.Kind == object.Service && !ignored && slices.Contains(clusterIPs(result), headless) && len(clusterIPs(w.want)) == 0 {
		fault := field.Invalid(field.NewPath("spec", "clusterIP"), "", "field is immutable")
		return nil, apierrors.NewInvalid(object.Type(w.want).GroupKind(), w.Name, field.ErrorList{fault})
	}
	return result, nil
}

// sameInputs reports whether the inputs are the recorded ones, apart from what an
// update leaves alone.
func (w *write) sameInputs() bool {
	form := func(inputs resource.Body) object.Object { return fields.Remove(object.Manifest(inputs), w.kept...) }
	return w.old.Inputs != nil && resource.Equal(form(w.old.Inputs), form(w.new.Inputs))
}

// compare returns the verdict of a dry run that gave result.
func (w *write) compare(result object.Object) runtimes.Verdict {
	before := object.Comparable(w.current())
	after := object.Comparable(result)
	if resource.Equal(before, after) {
		return runtimes.Verdict{Before: before, After: after}
	}
	v := runtimes.Verdict{Action: runtimes.Write, Before: before, After: after, Note: scaleDownNote(before, after)}
	if v.Note != "" {
		v.Loses = runtimes.Data{What: "some of its volume claims"}
	}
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
			elements := object.List(list)
			if i < len(elements) {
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
	case note == "":
		return runtimes.Verdict{}, err
	case w.sameInputs() && object.Covers(w.current(), w.want):
		return runtimes.Verdict{}, nil
	case note == uncheckedNote:
		return w.planUnchecked(ctx)
	}
	return runtimes.Verdict{Action: runtimes.Write, Note: note}, w.checkSchema(ctx)
}

// planUnchecked plans an update for a user who may read the object and no more.
func (w *write) planUnchecked(ctx context.Context) (runtimes.Verdict, error) {
	if w.old.Inputs != nil && !w.sameInputs() { // The two inputs are compared.
		return runtimes.Verdict{Action: runtimes.Write, Note: uncheckedNote}, nil
	}
	if err := w.fetch(ctx); err != nil {
		return runtimes.Verdict{}, err
	}
	v := w.compare(fields.Preview(w.managed(), w.manifest()))
	if w.old.Inputs == nil {
		v.Action = runtimes.Write
	}
	if v.Action != runtimes.None {
		v.Note = uncheckedNote
	}
	return v, nil
}

// narrow replaces each field that the server named with the changes inside it.
func (w *write) narrow(frozen []string) (paths []string) {
	var changes []resource.FieldChange
	if w.old.Inputs != nil {
		changes = resource.Diff(object.Manifest(w.old.Inputs), object.Manifest(w.new.Inputs))
	}
	for _, name := range frozen {
		found := len(paths)
		for _, c := range changes {
			inside := c.Path == name || strings.HasPrefix(c.Path, name+".") || strings.HasPrefix(c.Path, name+"[")
			mayChange := w.ref.Kind == object.StatefulSet && name == "spec" && statefulSetMayChange.MatchString(c.Path)
			if inside && !mayChange {
				paths = append(paths, c.Path)
			}
		}
		if len(paths) == found {
			paths = append(paths, name)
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
