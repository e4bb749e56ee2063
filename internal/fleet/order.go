package fleet

import (
	"fmt"
	"slices"
	"strings"
)

// Member is one stack of a fleet.
type Member struct {
	Name string
	// Needs names the stacks whose outputs it reads.
	Needs []string
	// Wave counts from one.
	Wave int
}

// Arrange returns the members in the order in which they start, each with its wave.
// Their needs are narrowed to the fleet, since any other stack is taken as it is.
func Arrange(members []Member, waves Waves) ([]Member, error) {
	s := sorter{byName: map[string]Member{}, placed: map[string]bool{}}
	for _, member := range members {
		s.byName[member.Name] = member
	}
	for _, member := range members {
		if err := s.place(member, nil); err != nil {
			return nil, err
		}
	}
	for i, wave := range waves.assign(len(members)) {
		s.ordered[i].Wave = wave
	}
	return s.ordered, nil
}

type sorter struct {
	byName  map[string]Member
	placed  map[string]bool
	ordered []Member
}

// place adds a member after all that it needs. readers is the chain of stacks that led to it.
func (s *sorter) place(member Member, readers []string) error {
	if s.placed[member.Name] {
		return nil
	}
	chain := append(slices.Clip(readers), member.Name)
	if start := slices.Index(readers, member.Name); start >= 0 {
		return fmt.Errorf("the stacks read each other's outputs in a circle, so none can go first: %s; "+
			"remove one of these references, or take the stacks one at a time", strings.Join(chain[start:], " -> "))
	}
	var needs []string
	for _, name := range member.Needs {
		needed, isMember := s.byName[name]
		// A stack that reads its own outputs is refused by its own plan, with the line.
		if !isMember || name == member.Name {
			continue
		}
		if err := s.place(needed, chain); err != nil {
			return err
		}
		needs = append(needs, name)
	}
	s.placed[member.Name] = true
	s.ordered = append(s.ordered, Member{Name: member.Name, Needs: needs})
	return nil
}
