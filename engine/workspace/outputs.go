package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Outputs returns the outputs that the stack's project declares, or nil if there are
// none. The secret ones stay sealed unless reveal is set, which needs the stack's key.
func (s *Stack) Outputs(reveal bool) (resource.Body, error) {
	if !reveal {
		return outputsOf(s.State(), nil)
	}
	ring, err := s.engine.Keyring()
	if err != nil {
		return nil, err
	}
	outputs, err := outputsOf(s.State(), ring)
	return resource.RevealBody(outputs), err
}

// outputsForLookup returns the outputs of a stack that another stack refers to.
func (w *Workspace) outputsForLookup(ctx context.Context, name string) (outputs resource.Body, err error) {
	stored, err := w.store.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	key, err := w.options.keyFor(ctx, stored)
	if err != nil {
		return nil, err
	}
	other, err := engine.Open(ctx, engineConfig(stored, key))
	if err != nil {
		return nil, err
	}
	if other.State().Position().Seq == 0 {
		return nil, w.noStack(ctx, name)
	}
	// Without the other stack's key, its plain outputs can still be read.
	ring, _ := other.Keyring()
	outputs, err = outputsOf(other.State(), ring)
	if err == nil && outputs == nil {
		return nil, fmt.Errorf("stack %s has no outputs; declare them in its reckon.yaml, and apply it", name)
	}
	return outputs, err
}

// outputsOf returns the outputs that a stack declares, or nil. With no ring, the
// secret ones stay sealed.
func outputsOf(state *snapshot.State, ring resource.Keyring) (resource.Body, error) {
	object, exists := state.Current(load.OutputsID)
	holdsOutputs := exists && object.Runtime == spec.Local && object.Type == "Value"
	if !holdsOutputs {
		return nil, nil
	}
	body, err := state.Body(object.Inputs, ring)
	outputs, _ := body["value"].(resource.Body)
	return outputs, err
}
