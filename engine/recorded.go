package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// view is a state that is being planned against.
type view struct {
	*session
	state  *snapshot.State
	values valueCache
	// reread holds the values that read-only objects have now.
	reread map[resource.OID]resource.Body
	// renewed maps a recorded configuration to the one that the input now has in
	// its place, whose credentials are the newer.
	renewed map[resource.Digest]resource.Body
}

func (s *session) view(resources []*link.Resource) *view {
	v := &view{
		session: s, state: s.stack.state, values: valueCache{session: s},
		reread: map[resource.OID]resource.Body{}, renewed: map[resource.Digest]resource.Body{},
	}
	inUse := map[resource.Digest]bool{}
	for _, r := range resources {
		inUse[r.Config] = true
	}
	for _, r := range resources {
		was, ok := v.state.Declared(r.Key)
		if ok && !inUse[was.Config] && !was.Config.IsZero() && was.Runtime == r.Runtime && was.Type == r.Type && len(link.Referenced(r.ConfigBody)) == 0 {
			v.renewed[was.Config] = r.ConfigBody
		}
	}
	return v
}

// recorded opens an object that no wanted resource speaks for. If it is to be
// called, its configuration is resolved afresh from what it was made with.
func (v *view) recorded(ctx context.Context, o resource.Object, toCall bool) (runtimes.Instance, error) {
	var config resource.Body
	if toCall {
		var err error
		if config, err = v.configOf(ctx, o); err != nil {
			return runtimes.Instance{}, fmt.Errorf("%s: %w", o.Key, err)
		}
	}
	return v.instance(v.state, o, config, nil)
}

func (v *view) configOf(ctx context.Context, o resource.Object) (resource.Body, error) {
	if config, ok := v.renewed[o.Config]; ok {
		return config, nil
	}
	stored, err := v.values.of(v.state, resource.Object{Outputs: o.Config})
	if err != nil {
		return nil, err
	}
	return link.Resolve(stored[0], func(p resource.Part) (any, error) {
		edge := resource.Edge{Key: p.Key}
		if i := slices.IndexFunc(o.Edges, func(e resource.Edge) bool { return e.Key == p.Key }); i >= 0 {
			edge = o.Edges[i]
		}
		source, ok := v.state.Follow(edge)
		if !ok {
			return nil, fmt.Errorf("is reached through %s, which the stack no longer has; apply that again, or let go of this with 'reckon forget'", p.Key)
		}
		bodies, err := v.valuesOf(ctx, source)
		if err != nil {
			return nil, err
		}
		if value, ok := planner.First(bodies, p.Path); ok {
			return value, nil
		}
		return nil, noSuchField(p)
	})
}

// valuesOf returns an object's outputs and inputs. What is only read, such as a
// credential in a store, is read again.
func (v *view) valuesOf(ctx context.Context, o resource.Object) ([]resource.Body, error) {
	bodies, err := v.values.of(v.state, o)
	if err != nil || !o.Rules.ReadOnly {
		return bodies, err
	}
	if _, ok := v.reread[o.OID]; !ok {
		v.reread[o.OID] = nil // ends a cycle
		instance, err := v.recorded(ctx, o, true)
		if err != nil {
			return nil, err
		}
		l := &look{runtime: o.Runtime, probe: runtimes.Probe{Instance: instance, Why: runtimes.Refreshed}}
		if err := v.observe(ctx, l); err != nil {
			return nil, err
		}
		v.reread[o.OID] = l.seen.Outputs
	}
	return append([]resource.Body{v.reread[o.OID]}, bodies...), nil
}

// reach is a way to a target: a runtime and its configuration.
type reach struct {
	runtime string
	config  resource.Digest
}

// checkTargets looks at one recorded object for each way to a target that is in
// use. A run that would look at none otherwise then still learns from the runtime
// that the way leads somewhere else than it did.
func (v *view) checkTargets(ctx context.Context, used map[reach]bool) error {
	var looks []*look
	for _, o := range v.state.Objects() {
		way := reach{o.Runtime, o.Config}
		if !used[way] || o.Location == "" || o.Rules.ReadOnly || v.options.Offline {
			continue
		}
		delete(used, way)
		instance, err := v.recorded(ctx, o, true)
		if err != nil {
			return err
		}
		looks = append(looks, &look{runtime: o.Runtime, probe: runtimes.Probe{Instance: instance, Why: runtimes.Recorded}})
	}
	return v.observe(ctx, looks...)
}
