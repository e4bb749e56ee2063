package workspace

import (
	"context"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/resource"
)

// References loads files as the stack's next run would, and returns the names of the
// stacks whose outputs they read. It reads none of those outputs.
func (s *Stack) References(ctx context.Context, files load.Options, options engine.Options) ([]string, error) {
	source, err := s.workspace.options.source(s.Name(), s.State(), files, options)
	if err != nil {
		return nil, err
	}
	input, err := s.engine.Render(ctx, source)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, r := range input.Resources {
		if readsStack(r.Runtime, r.Type) {
			names = append(names, stackRead(r.Inputs))
		}
	}
	return names, nil
}

// RecordedReferences is like [Stack.References] for the input of the stack's latest
// run. It needs no key.
func (s *Stack) RecordedReferences() ([]string, error) {
	var names []string
	for _, declared := range s.State().Input() {
		if !readsStack(declared.Runtime, declared.Type) {
			continue
		}
		inputs, err := s.State().Body(declared.Inputs, nil)
		if err != nil {
			return nil, err
		}
		names = append(names, stackRead(inputs))
	}
	return names, nil
}

// readsStack reports whether resources of a type look up another stack's outputs.
func readsStack(runtime, resourceType string) bool {
	return runtime == spec.Lookup && resourceType == "Stack"
}

// stackRead returns the stack that such a lookup names.
func stackRead(inputs resource.Body) string {
	name, _ := inputs["stack"].(string)
	return name
}
