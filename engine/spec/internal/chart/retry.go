package chart

import (
	"context"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// renderAttempt renders a chart, and keeps what an earlier try at its install generated.
//
// An install that failed is tried again as an install, so that its hooks run. But some
// charts generate a password on install and look it up only on upgrade, and a database
// may be using the first one by now. Helm would upgrade such a release, so the ordinary
// objects of such a chart come out as for an upgrade.
func (c *Chart) renderAttempt(ctx context.Context, r Release, values resource.Body) (Output, error) {
	install, err := c.render(ctx, r, values)
	if err != nil || r.LeftOver == nil || install.foundLeftOver {
		return install, err
	}

	r.Occasion = resource.Upgrade
	upgrade, err := c.render(ctx, r, values)
	if err != nil || upgrade.Problems != nil || !upgrade.foundLeftOver {
		return install, nil // The earlier try did not make what an upgrade needs.
	}

	upgraded := map[manifest.Head]*manifest.Object{}
	for _, o := range upgrade.Objects {
		if !isHook(o) {
			upgraded[o.Head()] = o
		}
	}
	for i, o := range install.Objects {
		twin := upgraded[o.Head()]
		if twin != nil && !isHook(o) {
			install.Objects[i] = twin
		}
	}
	install.Unsteady = true
	return install, nil
}

func isHook(o *manifest.Object) bool {
	return manifest.Get(o.Inputs, "metadata", "annotations", "helm.sh/hook") != nil
}
