package kubernetes

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// An obstacle is a live field that the manifest does not state, and that excludes one
// which it does: the default rollingUpdate beside the type Recreate, or a value set by
// hand beside a valueFrom, or a port whose number was edited beside the port of its name.
// An apply leaves it in place, and the result is invalid.
// No schema says which fields exclude each other, so dry runs find that out.

// clearWay takes up an apply of m that was refused as invalid. If obstacles are the only
// cause, it applies m without them. Otherwise it returns the refusal.
func (w *write) clearWay(ctx context.Context, m object.Object, dryRun bool, refusal error) (object.Object, error) {
	if _, only := immutableFields(refusal); only {
		return nil, refusal
	}
	if err := w.refetch(ctx); err != nil {
		return nil, err
	}
	managed := w.managed()
	var namesakes []resource.Path
	if apierrors.HasStatusCause(refusal, metav1.CauseTypeFieldValueDuplicate) { // Some lists may repeat a name.
		namesakes = fields.Namesakes(managed, m)
	}
	if len(namesakes) > 0 {
		managed, _ = fields.Claim(managed, namesakes) // Someone holds each of them.
	}
	merged := fields.Preview(managed, m)
	suspects := suspectsIn(merged, m, refusal)
	// Namesakes and what predecessors hold stand in the way of a dry run, but are gone by the real apply.
	inherited := !fields.SameManagers(w.live, managed)
	if len(suspects) == 0 && !inherited {
		return nil, refusal
	}

	obstacles, result, err := w.narrowSuspects(ctx, merged, suspects)
	_, onlyImmutable := immutableFields(err)
	if apierrors.IsInvalid(err) && !onlyImmutable && !inherited {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	claimed, ok := fields.Claim(managed, obstacles)
	if !ok || len(obstacles) == 0 && !inherited {
		return nil, refusal
	}
	if err := w.contest(w.contestedAt(slices.Concat(namesakes, obstacles)), dryRun); err != nil {
		return nil, err
	}
	if dryRun {
		return result, nil
	}

	// Once the obstacles are reckon's, one apply removes them and sets the rest.
	if err := w.setManagers(ctx, claimed); err != nil {
		return nil, err
	}
	return w.apply(ctx, object.With(m, w.version(), "metadata", "resourceVersion"), false)
}

// suspectsIn lists the unstated fields around those that a refusal names.
func suspectsIn(merged, m object.Object, refusal error) []resource.Path {
	var suspects []resource.Path
	for _, cause := range api.Causes(refusal) {
		path, err := resource.ParsePath(cause.Field)
		if err != nil || path[0] == "metadata" {
			continue
		}
		for _, suspect := range fields.Around(merged, m, path) {
			if !slices.ContainsFunc(suspects, func(known resource.Path) bool { return slices.Equal(known, suspect) }) {
				suspects = append(suspects, suspect)
			}
		}
	}
	return suspects
}

// narrowSuspects returns the suspects without which merged is valid, and the object that
// results. It starts without any of them, and puts back each one that does no harm.
func (w *write) narrowSuspects(ctx context.Context, merged object.Object, suspects []resource.Path) ([]resource.Path, object.Object, error) {
	result, err := w.patch(ctx, fields.Without(merged, suspects), true)
	if err != nil {
		return nil, nil, err
	}
	var obstacles []resource.Path
	for i, suspect := range suspects {
		with, err := w.patch(ctx, fields.Without(merged, slices.Concat(obstacles, suspects[i+1:])), true)
		switch {
		case err == nil:
			result = with
		case apierrors.IsInvalid(err):
			obstacles = append(obstacles, suspect)
		default:
			return nil, nil, err
		}
	}
	return obstacles, result, nil
}
