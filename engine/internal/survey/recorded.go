package survey

import (
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// configs holds what it takes to reach the objects that no wanted resource speaks for.
type configs struct {
	// reread holds the values that read-only objects have now.
	reread map[resource.OID]resource.Body
	// renewed maps a recorded configuration to the one that the input now has in
	// its place, whose credentials are the newer.
	renewed map[resource.Digest]resource.Body
}

func newConfigs() configs {
	return configs{reread: map[resource.OID]resource.Body{}, renewed: map[resource.Digest]resource.Body{}}
}

// UseInput tells the surveyor of the input that is being planned.
func (s *Surveyor) UseInput(resources []*link.Resource) {
	inUse := map[resource.Digest]bool{}
	for _, r := range resources {
		inUse[r.Config] = true
	}
	for _, r := range resources {
		was, ok := s.state.Declared(r.Key)
		if ok && !inUse[was.Config] && !was.Config.IsZero() && was.Runtime == r.Runtime && was.Type == r.Type && len(link.Referenced(r.ConfigBody)) == 0 {
			s.configs.renewed[was.Config] = r.ConfigBody
		}
	}
}

// Recorded decodes an object that no wanted resource speaks for, so that it can be
// called. Its configuration is resolved afresh from what it was made with.
func (s *Surveyor) Recorded(ctx context.Context, o resource.Object) (runtimes.Instance, error) {
	config, err := s.configOf(ctx, o)
	if err != nil {
		return runtimes.Instance{}, fmt.Errorf("%s: %w", o.Key, err)
	}
	return s.codec.Instance(s.state, o, config)
}

// QueryRecorded returns a query about an object that no wanted resource speaks for.
func (s *Surveyor) QueryRecorded(ctx context.Context, o resource.Object, why runtimes.Why) (*gateway.Query, error) {
	instance, err := s.Recorded(ctx, o)
	return gateway.NewQuery(o.Runtime, instance, why), err
}

func (s *Surveyor) configOf(ctx context.Context, o resource.Object) (resource.Body, error) {
	if config, ok := s.configs.renewed[o.Config]; ok {
		return config, nil
	}
	stored, err := s.values.Of(resource.Object{Outputs: o.Config})
	if err != nil {
		return nil, err
	}
	return link.Resolve(stored[0], func(part resource.Part) (any, error) {
		edge := resource.Edge{Key: part.Key}
		if i := slices.IndexFunc(o.Edges, func(e resource.Edge) bool { return e.Key == part.Key }); i >= 0 {
			edge = o.Edges[i]
		}
		source, ok := s.state.Follow(edge)
		if !ok {
			return nil, fmt.Errorf("is reached through %s, which the stack no longer has; apply that again, or let go of this with 'reckon forget'", part.Key)
		}
		values, err := s.freshValues(ctx, source)
		if err != nil {
			return nil, err
		}
		return bodies.Field(values, part)
	})
}

// freshValues returns an object's outputs and inputs. What is only read, such as a
// credential in a store, is read again.
func (s *Surveyor) freshValues(ctx context.Context, o resource.Object) ([]resource.Body, error) {
	recorded, err := s.values.Of(o)
	if err != nil || !o.Rules.ReadOnly {
		return recorded, err
	}
	if _, done := s.configs.reread[o.OID]; !done {
		s.configs.reread[o.OID] = nil // This ends a cycle.
		query, err := s.QueryRecorded(ctx, o, runtimes.Refreshed)
		if err != nil {
			return nil, err
		}
		if err := s.gateway.Observe(ctx, query); err != nil {
			return nil, err
		}
		s.configs.reread[o.OID] = query.Answer.Outputs
	}
	return append([]resource.Body{s.configs.reread[o.OID]}, recorded...), nil
}

// Connection is a way to a target: a runtime and its configuration.
type Connection struct {
	Runtime string
	Config  resource.Digest
}

// CheckLocations looks at one recorded object for each connection that is in use. A
// run that would look at none otherwise then still learns from the runtime that the
// connection leads somewhere else than it did.
func (s *Surveyor) CheckLocations(ctx context.Context, inUse map[Connection]bool) error {
	if s.options.Offline {
		return nil
	}
	var queries []*gateway.Query
	for _, o := range s.state.Objects() {
		connection := Connection{o.Runtime, o.Config}
		if !inUse[connection] || o.Location == "" || o.Rules.ReadOnly {
			continue
		}
		delete(inUse, connection)
		query, err := s.QueryRecorded(ctx, o, runtimes.Recorded)
		if err != nil {
			return err
		}
		queries = append(queries, query)
	}
	return s.gateway.Observe(ctx, queries...)
}
