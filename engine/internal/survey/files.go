package survey

import (
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal/resource"
)

// noteHeirs tells each removal of a file whether a resource of another kind has that
// file or is to write it, as when a File becomes a provider's local_file.
func (s *Surveyor) noteHeirs(items []*planner.Item) error {
	var removals []*planner.Removal
	for _, it := range items {
		removal := it.Removal
		if removal == nil || removal.Gone || removal.Facts.SameAs != "" {
			continue
		}
		removal.File = s.gateway.FileOf(removal.Object.Runtime, removal.Instance)
		if removal.File.Path != "" {
			removals = append(removals, removal)
		}
	}
	if len(removals) == 0 {
		return nil
	}
	files, err := s.filesThatStay(items)
	if err != nil {
		return err
	}
	for _, removal := range removals {
		removal.Facts.SameAs = files.Heir(removal.File)
		removal.Inherited = removal.Facts.SameAs != ""
	}
	return nil
}

// filesThatStay returns the files that the items want, and those of the objects that
// the run leaves alone or retains.
func (s *Surveyor) filesThatStay(items []*planner.Item) (planner.Files, error) {
	files := planner.Files{}
	accountedFor := map[resource.OID]bool{}
	for _, it := range items {
		if it.Want != nil && !it.Excluded && !it.Want.Rules.ReadOnly {
			files.Add(it.Key, s.gateway.FileOf(it.Runtime, it.New))
			accountedFor[it.Object.OID] = true
		}
		if it.Removal != nil {
			accountedFor[it.Removal.Object.OID] = !it.Removal.Facts.Wanted.Retained
		}
	}
	for _, o := range s.state.Objects() {
		if accountedFor[o.OID] || o.Rules.ReadOnly || !s.gateway.HoldsFiles(o.Runtime) {
			continue
		}
		instance, err := s.codec.Instance(s.state, o, nil)
		if err != nil {
			return nil, err
		}
		files.Add(o.Key, s.gateway.FileOf(o.Runtime, instance))
	}
	return files, nil
}
