package survey

import (
	"context"
	"slices"

	"github.com/reckon/reckon/engine/internal/gateway"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/settings"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// This file deals with the runtimes that are [runtimes.Configurable]: their settings
// may lead to another target, and they cannot tell when that has happened.

// asRecorded resolves an object's Config as it was when the object was last written.
// It reads nothing again.
func (s *Surveyor) asRecorded(layout settings.Layout, o resource.Object, written resource.Body) (settings.Config, error) {
	config := settings.Config{Written: written}
	var err error
	config.Resolved, err = link.Resolve(written, func(part resource.Part) (any, error) {
		source, _ := s.sourceOf(o, part.Key)
		values, err := s.values.Of(source)
		value, found := planner.First(values, part.Path)
		if !found {
			value = resource.Unknown{}
		}
		return value, err
	})
	if err != nil || o.Pinned == nil {
		return config, err
	}
	pinned, err := s.codec.Peek(o.Pinned)
	var restored resource.Body
	config.Resolved, restored = layout.Unpin(config, pinned, func(reference resource.Reference) bool { return s.isManaged(o, reference) })
	s.codec.Learn(restored)
	return config, err
}

// isManaged reports whether a reference leads only to objects that the stack manages.
// If such an object, say a server, gets another address, then so has all that is on it.
func (s *Surveyor) isManaged(o resource.Object, reference resource.Reference) bool {
	return !slices.ContainsFunc(reference.Parts, func(part resource.Part) bool {
		source, _ := s.sourceOf(o, part.Key)
		return part.Key != "" && source.Rules.ReadOnly
	})
}

// whereMade resolves a Config so that it leads where the object was made, with the
// credentials that its references give now.
func (s *Surveyor) whereMade(ctx context.Context, layout settings.Layout, o resource.Object, written resource.Body) (resource.Body, error) {
	if len(link.Referenced(written)) == 0 {
		return written, nil
	}
	fresh, err := s.resolveAfresh(ctx, o, written)
	if err != nil {
		return nil, err
	}
	recorded, err := s.asRecorded(layout, o, written)
	if err != nil {
		return nil, err
	}
	return layout.WithCredentials(recorded, settings.Config{Written: written, Resolved: fresh}), nil
}

// withWorkingCredentials returns an object's written Config, unless the target refuses
// that and accepts one that differs from it only in its credentials.
func (s *Surveyor) withWorkingCredentials(ctx context.Context, layout settings.Layout, o resource.Object, written resource.Body) resource.Body {
	connection := Connection{o.Runtime, o.Config}
	if known, ok := s.working[connection]; ok {
		return known
	}
	candidates := s.candidates(layout, o.Type, connection, written)
	if len(candidates) == 1 || s.options.Offline {
		s.working[connection] = written
		return written
	}
	// A runtime may answer for a create in doubt without calling its target. That proves
	// nothing of the credentials, so the choice then holds for this object alone.
	_, exists := s.state.Object(o.OID)
	chosen := written
	for _, candidate := range candidates {
		if s.accepts(ctx, layout, o, candidate) {
			chosen = candidate
			break
		}
	}
	if exists {
		s.working[connection] = chosen
	}
	return chosen
}

// accepts reports whether an object can be looked at through a written Config.
func (s *Surveyor) accepts(ctx context.Context, layout settings.Layout, o resource.Object, written resource.Body) bool {
	config, err := s.whereMade(ctx, layout, o, written)
	if err != nil {
		return false
	}
	recorded, exists := s.state.Object(o.OID)
	why := runtimes.Recorded
	if !exists {
		recorded = o
		why = runtimes.Begun
	}
	instance, err := s.codec.Instance(s.state, recorded, config)
	return err == nil && s.gateway.Observe(ctx, gateway.NewQuery(o.Runtime, instance, why)) == nil
}

// candidates lists a written Config and then, newest first, those that have other
// credentials in it: the project's settings as they are now, and the Configs of the
// same provider in the new input and in the stack's latest one.
func (s *Surveyor) candidates(layout settings.Layout, resourceType string, own Connection, written resource.Body) []resource.Body {
	candidates := []resource.Body{written}
	add := func(candidate resource.Body, differs bool) {
		known := slices.ContainsFunc(candidates, func(other resource.Body) bool { return resource.Equal(other, candidate) })
		if differs && !known {
			s.codec.Learn(candidate)
			candidates = append(candidates, candidate)
		}
	}
	if s.options.Setting != nil {
		add(layout.Refill(written, s.options.Setting))
	}
	considered := map[resource.Digest]bool{own.Config: true}
	consider := func(d resource.Declaration, other resource.Body) {
		if d.Runtime != own.Runtime || considered[d.Config] {
			return
		}
		if d.Type == resourceType || layout.SameProvider(written, other) {
			considered[d.Config] = true
			add(layout.Borrow(written, other))
		}
	}
	for _, r := range s.input {
		consider(r.Declaration, r.ConfigBody)
	}
	for _, d := range s.state.Input() {
		if other, err := s.values.Body(d.Config); err == nil {
			consider(d, other)
		}
	}
	return candidates
}

// RenewCredentials gives resources of an earlier input credentials that work today, so
// that a rollback does not fail on a password that has been changed since. pins is as
// in [planner.Matching].
func (s *Surveyor) RenewCredentials(ctx context.Context, resources []*link.Resource, pins map[resource.Key]resource.OID) error {
	// The credentials are tried on resources that have an object. One that has none goes
	// by what was found for its Config, or else takes the newest.
	for _, r := range resources {
		layout := s.gateway.Layout(r.Runtime)
		o, exists := s.state.Object(pins[r.Key])
		if layout != nil && exists && planner.KindOf(o) == (planner.Kind{Runtime: r.Runtime, Type: r.Type}) {
			o.Config = r.Config
			s.withWorkingCredentials(ctx, layout, o, r.ConfigBody)
		}
	}
	for _, r := range resources {
		layout := s.gateway.Layout(r.Runtime)
		if layout == nil {
			continue
		}
		connection := Connection{r.Runtime, r.Config}
		config, tried := s.working[connection]
		if !tried {
			candidates := s.candidates(layout, r.Type, connection, r.ConfigBody)
			config = candidates[min(1, len(candidates)-1)]
		}
		// A borrowed credential may be a reference that this resource was not linked with.
		unlinked := func(key resource.Key) bool { return !slices.Contains(r.Refers, key) }
		if slices.ContainsFunc(link.Referenced(config), unlinked) {
			resolved, err := s.resolveAfresh(ctx, resource.Object{Key: r.Key}, config)
			if err != nil {
				continue // Its own credentials are all that is left to try.
			}
			config = resolved
		}
		digest, err := s.codec.Digest(config)
		if err != nil {
			return err
		}
		r.Config = digest
		r.ConfigBody = config
	}
	return nil
}

// CompareSettings notes in a matched item how its settings differ from those that its
// object was written with, and what to pin of the new ones.
func (s *Surveyor) CompareSettings(it *planner.Item) error {
	it.Settings = nil
	layout := s.gateway.Layout(it.Runtime)
	o := it.Object
	unchanged := o.Config == it.Want.Config && len(it.Want.Refers) == 0
	managed := o.OID != 0 && !it.Want.Rules.ReadOnly && !it.IsHook()
	if layout == nil || unchanged || !managed || it.Excluded {
		return nil
	}
	written, err := s.values.Body(o.Config)
	if err != nil {
		return err
	}
	before, err := s.asRecorded(layout, o, written)
	if err != nil {
		return err
	}
	for _, change := range layout.Compare(before, settings.Config{Written: it.Want.ConfigBody, Resolved: it.New.Config}) {
		// A credential that is looked up is meant to change, and a change of something
		// that the stack manages is a step of its own.
		expected := change.Through != nil && (change.Credential || s.isManaged(o, *change.Through))
		if !expected {
			it.Settings = append(it.Settings, change)
		}
	}
	return nil
}

// pin notes in an item what its references give to settings other than credentials.
func (s *Surveyor) pin(it *planner.Item) (err error) {
	layout := s.gateway.Layout(it.Runtime)
	pinned := layout.Pin(settings.Config{Written: it.Want.ConfigBody, Resolved: it.New.Config})
	if len(pinned) > 0 {
		it.Pinned, err = s.codec.Marshal(pinned)
	}
	return err
}

// SameAddress reports whether a resource is wanted where an object was made.
func (s *Surveyor) SameAddress(it *planner.Item, o resource.Object) bool {
	layout := s.gateway.Layout(it.Runtime)
	written, err := s.values.Body(o.Config)
	if err != nil {
		return false
	}
	recorded, err := s.asRecorded(layout, o, written)
	return err == nil && layout.Address(recorded.Resolved) == layout.Address(it.New.Config)
}

// excuseNewCredentials goes through the objects that were not found under new
// credentials. If another object was found under the same change, the target is the
// same, and they have really been deleted.
func excuseNewCredentials(wave []*planner.Item) {
	confirmed := map[[2]resource.Digest]bool{}
	for _, it := range wave {
		if len(it.Settings) > 0 && it.Observed.Ours() {
			confirmed[[2]resource.Digest{it.Object.Config, it.Want.Config}] = true
		}
	}
	for _, it := range wave {
		if it.LostByMove() && !settings.Moves(it.Settings) && confirmed[[2]resource.Digest{it.Object.Config, it.Want.Config}] {
			it.Settings = nil
		}
	}
}
