package schema

import (
	"maps"
	"slices"
)

// Types are a provider's types of one sort, such as its data sources, by name. A
// type is decoded by its function, when it is first asked for.
type Types map[string]func() (*Block, error)

// Names returns the types' names in order.
func (t Types) Names() []string { return slices.Sorted(maps.Keys(t)) }

// Has reports whether there is a type of that name.
func (t Types) Has(name string) bool { return t[name] != nil }

// Block returns a type, or nil if there is none of that name.
func (t Types) Block(name string) (*Block, error) {
	if !t.Has(name) {
		return nil, nil
	}
	return t[name]()
}
