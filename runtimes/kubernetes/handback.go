package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/helmrelease"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

const (
	// helmManager is the field manager that Helm writes as.
	helmManager = "helm"
	// handOversAtOnce is how many objects are handed over at a time.
	handOversAtOnce = 16
)

// HandBack writes the record last, so Helm never lists a release that it cannot upgrade.
// Of an object it changes only the metadata, so no Pod restarts.
func (r *runtime) HandBack(ctx context.Context, release helmrelease.Release, dryRun bool) error {
	c, err := r.connect(ctx, nil)
	if err != nil {
		return err
	}
	histories, err := c.helmHistories(ctx, release.Namespace)
	if err != nil {
		return err
	}
	history := histories[release.Name]
	recorded, err := c.handedBackAs(ctx, history, release.Description)
	if err != nil {
		return err
	}
	revision := cmp.Or(recorded, release.Revision)
	if recorded == 0 && len(history) > 0 {
		latest := history[len(history)-1]
		status := latest.GetLabels()[helmrelease.StatusLabel]
		if helmrelease.IsPending(status) {
			return fmt.Errorf("revision %d in Helm's own record is %s; let Helm finish, or delete the Secret %s/%s if it never will",
				revisionOf(latest), status, release.Namespace, latest.GetName())
		}
		revision = max(revision, revisionOf(latest)+1)
	}

	errs := parallel.Each(len(release.Objects), handOversAtOnce, func(i int) error {
		if err := r.handOver(ctx, release, release.Objects[i], dryRun); err != nil {
			return fmt.Errorf("%s: %w", release.Objects[i].Key, err)
		}
		return nil
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	if recorded == 0 {
		if err := c.writeHelmRecord(ctx, release, revision, dryRun); err != nil {
			return fmt.Errorf("write Helm's record: %w", err)
		}
	}
	return c.supersede(ctx, history, revision, dryRun)
}

// handedBackAs returns the revision that an earlier try wrote, or 0.
func (c *cluster) handedBackAs(ctx context.Context, history helmHistory, description string) (revision int, err error) {
	for _, secret := range slices.Backward(history) {
		record, err := c.helmRecord(ctx, secret)
		if err != nil {
			return 0, err
		}
		if record.Description() == description {
			return revisionOf(secret), nil
		}
	}
	return 0, nil
}

// handOver makes one object look as if Helm had applied it.
func (r *runtime) handOver(ctx context.Context, release helmrelease.Release, o helmrelease.Object, dryRun bool) error {
	recorded := runtimes.Instance{Key: o.Key, ID: o.ID, Identity: o.Identity, Location: o.Location, Inputs: o.Manifest, Rules: o.Rules}
	a, err := r.locate(ctx, recorded)
	if err != nil {
		return err
	}
	for tries := 1; ; tries++ {
		err := r.tryHandOver(ctx, a, release, dryRun)
		if !api.IsStale(err) || tries == staleTries {
			return err
		}
	}
}

func (r *runtime) tryHandOver(ctx context.Context, a address, release helmrelease.Release, dryRun bool) error {
	live, err := a.cluster.Get(ctx, a.Item)
	if err != nil || live == nil { // Helm makes a missing object again.
		return err
	}
	meta := object.Meta(live)
	stamp := stampOf(meta)
	owner := object.Annotation(live, object.HelmRelease)
	ofOtherStack := stamp != "" && !r.stamped(stamp)
	ofOtherRelease := stamp == "" && owner != "" && owner != release.Name
	if ofOtherStack || ofOtherRelease {
		return errors.New(r.whose(meta) + ", so it is not this stack's to hand over; forget it first")
	}

	marked := object.Without(live, []string{"metadata", "annotations"}, object.StampAnnotation)
	marked = object.Without(marked, []string{"metadata", "labels"}, object.StackLabel)
	marked = object.With(marked, release.Name, "metadata", "annotations", object.HelmRelease)
	marked = object.With(marked, release.Namespace, "metadata", "annotations", object.HelmNamespace)
	marked = object.With(marked, "Helm", "metadata", "labels", "app.kubernetes.io/managed-by")
	live, err = a.patchTo(ctx, live, marked, dryRun)
	if err != nil || dryRun {
		return err
	}
	// The server has just given those marks to reckon, so the fields move in a second write.
	_, err = a.patchTo(ctx, live, fields.HandTo(live, helmManager), false)
	return err
}

// patchTo turns live into target, unless the object has changed since it was read.
func (a address) patchTo(ctx context.Context, live, target object.Object, dryRun bool) (object.Object, error) {
	patch := fields.MergePatch(live, target)
	if len(patch) == 0 {
		return live, nil
	}
	patch = object.With(patch, object.String(live, "metadata", "resourceVersion"), "metadata", "resourceVersion")
	return a.cluster.Patch(ctx, a.Item, patch, api.Write{DryRun: dryRun})
}

func (c *cluster) writeHelmRecord(ctx context.Context, release helmrelease.Release, revision int, dryRun bool) error {
	record, err := helmrelease.NewRecord(release, revision, time.Now())
	if err != nil {
		return err
	}
	secret, err := record.Secret()
	if err != nil {
		return err
	}
	_, err = c.Create(ctx, api.Collection{Resource: secrets, Namespace: release.Namespace}, secret, api.Write{DryRun: dryRun})
	return err
}

// supersede marks the revisions before the given one as no longer deployed. There are
// some if Helm's record was never retired.
func (c *cluster) supersede(ctx context.Context, history helmHistory, revision int, dryRun bool) error {
	for _, meta := range history {
		if !isDeployed(meta) || revisionOf(meta) >= revision {
			continue
		}
		record, err := c.helmRecord(ctx, meta)
		if err != nil {
			return err
		}
		secret, err := record.Superseded().Secret()
		if err != nil {
			return err
		}
		if _, err := c.Patch(ctx, secretAt(meta), secret, api.Write{DryRun: dryRun}); err != nil {
			return fmt.Errorf("mark Helm's revision %d as superseded: %w", revisionOf(meta), err)
		}
	}
	return nil
}
