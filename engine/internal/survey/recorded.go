package survey

import (
	"context"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// This file reaches the objects that no wanted resource speaks for: those that are
// deleted, refreshed or recovered. Each is reached where it was made.

// UseInput tells the surveyor of the input that is being planned, whose credentials
// may be newer than the recorded ones.
func (s *Surveyor) UseInput(resources []*link.Resource) {
	s.input = resources
	inUse := map[resource.Digest]bool{}
	for _, r := range resources {
		inUse[r.Config] = true
	}
	for _, r := range resources {
		was, declared := s.state.Declared(r.Key)
		sameResource := declared && was.Runtime == r.Runtime && was.Type == r.Type
		superseded := sameResource && !was.Config.IsZero() && !inUse[was.Config]
		if superseded && len(link.Referenced(r.ConfigBody)) == 0 {
			s.superseded[was.Config] = r.ConfigBody
		}
	}
}

// Recorded decodes an object that no wanted resource speaks for, so that it can be called.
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

// configOf returns the resolved Config through which an object is reached.
func (s *Surveyor) configOf(ctx context.Context, o resource.Object) (resource.Body, error) {
	written, err := s.values.Body(o.Config)
	if err != nil {
		return nil, err
	}
	layout := s.gateway.Layout(o.Runtime)
	if layout != nil {
		return s.whereMade(ctx, layout, o, s.withWorkingCredentials(ctx, layout, o, written))
	}
	// A runtime without settings knows its target when it sees it. So its objects can
	// follow the input, as to a kubeconfig that has moved.
	if config, ok := s.superseded[o.Config]; ok {
		return config, nil
	}
	return s.resolveAfresh(ctx, o, written)
}

// resolveAfresh resolves an object's Config. What is only read, such as a credential
// in a store, is read again for that.
func (s *Surveyor) resolveAfresh(ctx context.Context, o resource.Object, written resource.Body) (resource.Body, error) {
	return link.Resolve(written, func(part resource.Part) (any, error) {
		source, recorded := s.sourceOf(o, part.Key)
		if !recorded {
			return s.lookUpInInput(ctx, part)
		}
		values, err := s.values.Of(source)
		if err == nil && source.Rules.ReadOnly {
			var fresh resource.Body
			fresh, err = s.readAgain(ctx, source)
			values = append([]resource.Body{fresh}, values...)
		}
		if err != nil {
			return nil, err
		}
		return bodies.Field(values, part)
	})
}

// sourceOf returns the object that o's references to a key lead to. That is the one
// which the key stood for when o was written, for as long as it exists.
func (s *Surveyor) sourceOf(o resource.Object, key resource.Key) (resource.Object, bool) {
	for _, edge := range o.Edges {
		if edge.Key == key {
			return s.state.Follow(edge)
		}
	}
	return s.state.Current(key)
}

func (s *Surveyor) readAgain(ctx context.Context, o resource.Object) (resource.Body, error) {
	if outputs, done := s.reread[o.OID]; done {
		return outputs, nil
	}
	s.reread[o.OID] = nil // This ends a cycle of references.
	query, err := s.QueryRecorded(ctx, o, runtimes.Refreshed)
	if err == nil {
		err = s.gateway.Observe(ctx, query)
	}
	if err != nil {
		delete(s.reread, o.OID)
		return nil, err
	}
	s.reread[o.OID] = query.Answer.Outputs
	return query.Answer.Outputs, nil
}

// lookUpInInput answers a reference to a secret that only the new input names.
func (s *Surveyor) lookUpInInput(ctx context.Context, part resource.Part) (any, error) {
	i := slices.IndexFunc(s.input, func(r *link.Resource) bool {
		return r.Key == part.Key && r.Rules.ReadOnly && len(r.Refers) == 0
	})
	if i < 0 {
		return nil, refusal.New(refusal.ErrUnreachable, "is reached through %s, which the stack no longer has", part.Key)
	}
	r := s.input[i]
	wanted := runtimes.Instance{Key: r.Key, Type: r.Type, Inputs: r.Body, Config: r.ConfigBody, Rules: r.Rules}
	query := gateway.NewQuery(r.Runtime, wanted, runtimes.Wanted)
	if err := s.gateway.Observe(ctx, query); err != nil {
		return nil, err
	}
	return bodies.Field([]resource.Body{query.Answer.Outputs}, part)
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
