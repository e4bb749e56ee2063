package kubernetes

import (
	"context"
	"errors"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// A Job with a time to live could finish and vanish while no run is watching, and
// nobody would know whether it had worked. So that field is sent last.
const (
	ttlField = "ttlSecondsAfterFinished"
	// ttlSent ends the version of a Job that has its time to live.
	ttlSent = "+ttl"
)

func hasTTL(o object.Object) bool {
	return object.Get(o, "spec", ttlField) != nil && object.KindOf(o) == object.Job
}

func withoutTTL(o object.Object) object.Object {
	if !hasTTL(o) {
		return o
	}
	return object.Without(o, []string{"spec"}, ttlField)
}

// Unfinished reports whether o is a Job whose time to live is still held back.
func (r *runtime) Unfinished(o runtimes.Instance) bool {
	return hasTTL(o.Inputs) && !strings.HasSuffix(o.Version, ttlSent)
}

// Finish gives a Job its time to live.
func (r *runtime) Finish(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	old := o
	old.Status = resource.Ready
	live, err := r.Apply(ctx, runtimes.Change{Old: &old, New: o})
	if errors.Is(err, errVanished) || errors.Is(err, runtimes.ErrNotOurs) {
		return runtimes.Live{Presence: runtimes.Present, Version: o.Version + ttlSent}, nil
	}
	return live, err
}
