package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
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

// contest decides whether a write may go on although it takes the contested fields. A dry
// run always may, so that the plan can show the change beside its conflict.
func (w *write) contest(contested []string, dryRun bool) error {
	if len(contested) == 0 || w.options.ForceConflicts {
		return nil
	}
	if w.conflict != nil {
		contested = append(contested, w.conflict.fields...)
	}
	slices.Sort(contested)
	w.conflict = &conflictError{slices.Compact(contested)}
	if dryRun {
		return nil
	}
	return w.conflict
}

// contested lists the fields in a refusal for conflicts that are not the stack's to take.
func (w *write) contested(refusal error) []string {
	owners := fields.OwnersOf(w.managed())
	var contested []string
	for _, cause := range api.Causes(refusal) {
		named := slices.DeleteFunc(slices.Clone(owners), func(owner fields.Owner) bool { return owner.Field != cause.Field })
		contested = append(contested, w.unyielding(named)...)
		// A field with no known owner is spelt in another API version, or holds others.
		if len(named) == 0 && !w.predecessors().NamedIn(cause.Message) {
			contested = append(contested, fmt.Sprintf("%s (%s)", strings.TrimPrefix(cause.Field, "."), cause.Message))
		}
	}
	return contested
}

// contestedAt lists the fields at the given paths that are not the stack's to remove.
func (w *write) contestedAt(paths []resource.Path) []string {
	var contested []string
	for _, path := range paths {
		outside := func(owner fields.Owner) bool { return len(owner.Path) < len(path) || !fields.Overlap(owner.Path, path) }
		contested = append(contested, w.unyielding(slices.DeleteFunc(fields.OwnersOf(w.managed()), outside))...)
	}
	return contested
}

// unyielding describes the claims of other managers that the rules do not override.
func (w *write) unyielding(owners fields.Owners) []string {
	var claims []string
	for _, owner := range owners {
		if owner.Manager != fields.Manager && !w.forces(owner) {
			claims = append(claims, fmt.Sprintf("%s (%s)", owner.Path, owner.Manager))
		}
	}
	return claims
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
