package snapshot

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// The statuses that a [Resource] can have beside an object's own.
const (
	Pending resource.Status = "pending" // a call on it has no outcome yet
	Deposed resource.Status = "deposed" // it was replaced, and awaits deletion
)

// Resource is an object, or a create that is pending, as people are shown it.
type Resource struct {
	Key     resource.Key    `json:"key"`
	Runtime string          `json:"runtime"`
	Type    string          `json:"type,omitempty"`
	ID      string          `json:"id,omitempty"`
	Status  resource.Status `json:"status"`
	// Source names the part of the input that it came from.
	Source string `json:"source,omitempty"`
	// Pending is the call whose outcome is not known.
	Pending journal.Verb   `json:"pending,omitempty"`
	Needs   []resource.Key `json:"needs,omitempty"`
	// Changed is the entry that last gave it other inputs.
	Changed uint64 `json:"changedSeq,omitempty"`
	// Inputs and Outputs are filled in by [State.Detail] alone.
	Inputs  resource.Body `json:"inputs,omitempty"`
	Outputs resource.Body `json:"outputs,omitempty"`

	object resource.Object
}

// Resources lists every object and pending create, by key and then by age.
func (s *State) Resources() []Resource {
	objects := s.Objects()
	calls := map[resource.OID]Op{}
	for _, op := range s.Pending() {
		calls[op.Object.OID] = op
		if s.objects[op.Object.OID] == nil {
			objects = append(objects, op.Object)
		}
	}
	slices.SortFunc(objects, func(a, b resource.Object) int { return byKeyAndAge(&a, &b) })
	list := make([]Resource, len(objects))
	for i, o := range objects {
		r := Resource{
			Key:     o.Key,
			Runtime: o.Runtime,
			Type:    o.Type,
			ID:      o.ID,
			Status:  o.Status,
			Source:  o.Rules.Source,
			Changed: s.changed[o.OID],
			object:  o,
		}
		op, busy := calls[o.OID]
		switch {
		case op.InDoubt:
			r.Status = resource.InDoubt
			r.Pending = op.Step.Verb
		case busy:
			r.Status = Pending
			r.Pending = op.Step.Verb
		case s.Deposed(o):
			r.Status = Deposed
		}
		for _, edge := range o.Edges {
			if other, ok := s.Follow(edge); ok {
				r.Needs = append(r.Needs, other.Key)
			}
		}
		list[i] = r
	}
	return list
}

// Detail adds the bodies to one of the state's resources. Secrets are masked,
// unless reveal is not nil.
func (s *State) Detail(r Resource, reveal resource.Keyring) (_ Resource, err error) {
	r.Inputs, err = s.revealed(r.object.Inputs, reveal)
	if err == nil {
		r.Outputs, err = s.revealed(r.object.Outputs, reveal)
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", r.Key, err)
	}
	return r, nil
}
