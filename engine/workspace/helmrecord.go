package workspace

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/helmrelease"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// HelmRecord is Helm's record of a release from which a stack has objects. While it
// stands, "helm uninstall" would delete them.
type HelmRecord struct {
	Release, Namespace string
	// Others lists the release's objects that exist, and that no stack has.
	Others []resource.Key
}

// HelmRecords finds the records that list any object of a plan's sources. It looks in
// the namespaces of those objects, and in the stack's own.
func (s *Stack) HelmRecords(ctx context.Context, p *engine.Plan) (records []HelmRecord, err error) {
	var keys []resource.Key
	for _, step := range p.Steps {
		recorded, _ := s.State().Current(step.Key)
		onlyRead := step.Action == plan.Read || recorded.Rules.ReadOnly
		if step.Runtime == spec.Kubernetes && !onlyRead {
			keys = append(keys, step.Key)
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	err = s.withHelmKeeper(func(keeper helmrelease.Keeper) error {
		overlaps, err := keeper.HelmRecords(ctx, s.namespacesOf(keys), keys)
		for _, o := range overlaps {
			records = append(records, HelmRecord{Release: o.Name, Namespace: o.Namespace, Others: o.Others})
		}
		return err
	})
	return records, err
}

// namespacesOf returns the namespaces in which a release with the given objects may be.
func (s *Stack) namespacesOf(keys []resource.Key) []string {
	namespaces := map[string]bool{}
	rollout, _ := s.State().Rollout()
	for name, value := range rollout.Bindings {
		if name == "namespace" || strings.HasPrefix(name, "namespace/") {
			namespaces[value] = true
		}
	}
	for _, key := range keys {
		// The key of a namespaced object in the default cluster is "kind/namespace/name".
		parts := strings.Split(string(key), "/")
		if len(parts) == 3 && !strings.Contains(parts[0], ":") {
			namespaces[parts[1]] = true
		}
	}
	return slices.Sorted(maps.Keys(namespaces))
}

// Check returns an [*UnclaimedError] if retiring the record would leave objects that
// nothing tracks.
func (r HelmRecord) Check() error {
	if len(r.Others) > 0 {
		return &UnclaimedError{Record: r}
	}
	return nil
}

// RetireHelmRecord deletes every revision of a record, and none of its objects. It
// refuses unless each of those now belongs to a stack, or has gone.
func (s *Stack) RetireHelmRecord(ctx context.Context, record HelmRecord) error {
	var keys []resource.Key
	for _, o := range s.State().Objects() {
		if o.Runtime == spec.Kubernetes && !o.Rules.ReadOnly {
			keys = append(keys, o.Key)
		}
	}
	return s.withHelmKeeper(func(keeper helmrelease.Keeper) error {
		overlaps, err := keeper.HelmRecords(ctx, []string{record.Namespace}, keys)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(overlaps, func(o helmrelease.Overlap) bool { return o.Name == record.Release })
		if i < 0 {
			return errors.New("the stack has no object of the Helm release " + record.Release + ", so its record stays")
		}
		record.Others = overlaps[i].Others
		if err := record.Check(); err != nil {
			return err
		}
		return keeper.RetireHelmRecord(ctx, record.Release, record.Namespace)
	})
}

// withHelmKeeper lends use a Kubernetes runtime of its own, which takes part in no run.
func (s *Stack) withHelmKeeper(use func(helmrelease.Keeper) error) error {
	ignore := func(resource.Key, string) {}
	runtime, err := s.runtimes()[spec.Kubernetes](runtimes.Env{
		Stack:   s.Name(),
		Journal: s.State().Journal(),
		Output:  ignore,
		Waiting: ignore,
		Warn:    ignore,
		Log:     cmp.Or(s.workspace.options.Logger, slog.New(slog.DiscardHandler)),
	})
	if err != nil {
		return err
	}
	keeper, ok := runtime.(helmrelease.Keeper)
	if !ok {
		return errors.New("the workspace's Kubernetes runtime cannot reach Helm's records")
	}
	return errors.Join(use(keeper), keeper.Close())
}
