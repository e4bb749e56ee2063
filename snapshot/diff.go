package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

// Change says how one resource differs between two states.
type Change struct {
	Key  resource.Key `json:"key"`
	Type string       `json:"type,omitempty"`
	// Action is "create", "update", "replace" or "delete".
	Action string `json:"action"`
	// Was and Status are the statuses before and after.
	Was    resource.Status `json:"was,omitempty"`
	Status resource.Status `json:"status,omitempty"`
	// Diff lists the changes to its inputs and provider settings; Outputs, those to what the target said.
	Diff    []resource.FieldChange `json:"diff,omitempty"`
	Outputs []resource.FieldChange `json:"outputs,omitempty"`
}

// DiffOptions says what [Diff] compares. With the zero value it compares inputs
// and statuses, and shows of a secret only that it changed.
type DiffOptions struct {
	// Keys, if not nil, limits the diff to these resources.
	Keys    []resource.Key
	Outputs bool
	// Reveal, if not nil, opens secrets, and the changes hold them in clear.
	Reveal resource.Keyring
}

// currentKeys lists the keys that stand for an object in any of the states.
func currentKeys(states ...*State) []resource.Key {
	var keys []resource.Key
	for _, s := range states {
		keys = slices.AppendSeq(keys, maps.Keys(s.current))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Diff lists, by key, the resources that differ between two states of a stack.
func Diff(before, after *State, options DiffOptions) ([]Change, error) {
	keys := options.Keys
	if keys == nil {
		keys = currentKeys(before, after)
	}
	changes := []Change{}
	for _, key := range keys {
		c, err := changeOf(key, before, after, options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		unchanged := c.Action == "update" && c.Was == c.Status && len(c.Diff)+len(c.Outputs) == 0
		if !unchanged {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

func changeOf(key resource.Key, before, after *State, options DiffOptions) (c Change, err error) {
	old, existed := before.Current(key)
	o, exists := after.Current(key)
	c = Change{Key: key, Type: o.Type, Action: "update", Was: old.Status, Status: o.Status}
	switch {
	case exists && !existed:
		c.Action = "create"
	case existed && !exists:
		c.Action = "delete"
		c.Type = old.Type
	case old.OID != o.OID:
		c.Action = "replace"
	}
	compare := func(was, is resource.Digest) ([]resource.FieldChange, error) {
		if was == is {
			return nil, nil
		}
		a, err := before.revealed(was, options.Reveal)
		if err != nil {
			return nil, err
		}
		b, err := after.revealed(is, options.Reveal)
		return old.Shape.Join(o.Shape).Diff(a, b), err
	}
	c.Diff, err = compare(old.Inputs, o.Inputs)
	if err == nil && existed && exists && old.Config != o.Config {
		var settings []resource.FieldChange
		settings, err = changedSettings(before, after, old, o)
		c.Diff = append(c.Diff, settings...)
	}
	if err == nil && options.Outputs {
		c.Outputs, err = compare(old.Outputs, o.Outputs)
	}
	return c, err
}

// changedSettings names the provider settings that differ between two objects. Their
// values stay sealed, even for someone who has asked for secrets.
func changedSettings(before, after *State, old, o resource.Object) ([]resource.FieldChange, error) {
	was, errBefore := before.Body(old.Config, nil)
	is, errAfter := after.Body(o.Config, nil)
	inClear := func(change resource.FieldChange) bool { return !change.Secret }
	changes := resource.Diff(provenance.Settings(was), provenance.Settings(is))
	return slices.DeleteFunc(changes, inClear), errors.Join(errBefore, errAfter)
}

// revealed is like [State.Body], but with keys its secrets are plain values.
func (s *State) revealed(d resource.Digest, keys resource.Keyring) (resource.Body, error) {
	body, err := s.Body(d, keys)
	return resource.RevealBody(body), err
}
