package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// conflictError lists the fields that an apply would take from other managers.
type conflictError struct{ fields []string }

func (e *conflictError) Error() string {
	return fmt.Sprintf("another field manager has set %s; pass --force-conflicts to overwrite that, "+
		"or name the field in the annotation reckon/force-fields to take it or reckon/ignore-fields to leave it", listed(e.fields))
}

// mayForce returns nil if every field in a refusal for conflicts is one to take.
func (w *write) mayForce(refusal error) error {
	if w.options.ForceConflicts {
		return nil
	}
	owners := fields.OwnersOf(w.managed())
	var contested []string
	for _, cause := range api.Causes(refusal) {
		known := false
		for _, owner := range owners {
			if owner.Field != cause.Field {
				continue
			}
			if known = true; owner.Manager != fields.Manager && !w.forces(owner) {
				contested = append(contested, fmt.Sprintf("%s (%s)", owner.Path, owner.Manager))
			}
		}
		// The field is spelt in another API version, or holds others.
		if !known && (!w.takingOver() || !fields.NamesDeployer(cause.Message)) {
			contested = append(contested, fmt.Sprintf("%s (%s)", strings.TrimPrefix(cause.Field, "."), cause.Message))
		}
	}
	if len(contested) == 0 {
		return nil
	}
	slices.Sort(contested)
	return &conflictError{slices.Compact(contested)}
}

// marks are the fields that are reckon's own, whoever has written them last.
var marks = []fields.Pattern{
	{"metadata", "annotations", object.StampAnnotation},
	{"metadata", "labels", object.StackLabel},
}

// forces reports whether the rules say to take the field of a claim.
func (w *write) forces(owner fields.Owner) bool {
	for _, pattern := range slices.Concat(marks, w.forced) {
		for _, path := range pattern.Select(w.live) {
			if fields.Overlap(path, owner.Path) {
				return true
			}
		}
	}
	return false
}
