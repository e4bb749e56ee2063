package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Waves groups items so that each comes in a later wave than those whose plans it
// needs: what it refers to and, if it is only read, all that it depends on.
func Waves(items []*Item) [][]*Item {
	resources := make([]*link.Resource, len(items))
	for i, it := range items {
		resources[i] = it.Want
	}
	g, cycle := link.Graph(resources)
	if cycle != nil { // Order reports it
		return [][]*Item{items}
	}
	depth := make([]int, len(items))
	for _, n := range g.Sorted {
		for _, e := range g.Out[n] {
			if to := resources[e.To]; to.Rules.ReadOnly || slices.Contains(to.Refers, resources[n].Key) {
				depth[e.To] = max(depth[e.To], depth[n]+1)
			}
		}
	}
	var waves [][]*Item
	for n, it := range items {
		for len(waves) <= depth[n] {
			waves = append(waves, nil)
		}
		waves[depth[n]] = append(waves[depth[n]], it)
	}
	return waves
}

// Matcher gives each wanted resource the object that it continues: the one with
// its identity, under any key; else the one with its key; else one with a former
// key. So a rename is a move, and nothing that is still wanted is pruned.
type Matcher struct {
	state   *snapshot.State
	wanted  map[resource.Key]bool
	claimed map[resource.OID]*Item
	named   map[[2]string]*Item
	doubts  []snapshot.Op
}

// NewMatcher starts matching items against a state in which every op that can be
// settled is.
func NewMatcher(state *snapshot.State, items []*Item) *Matcher {
	m := &Matcher{
		state: state, doubts: state.Pending(), wanted: make(map[resource.Key]bool, len(items)),
		claimed: make(map[resource.OID]*Item, len(items)), named: map[[2]string]*Item{},
	}
	for _, it := range items {
		m.wanted[it.Key] = true
	}
	return m
}

// Match matches one wave, whose identities are as known as they will get.
func (m *Matcher) Match(wave []*Item) (problems spec.Problems) {
	for _, it := range wave {
		if it.New.Identity == "" {
			continue
		}
		name := [2]string{it.Runtime, it.New.Identity}
		if twin := m.named[name]; twin != nil {
			problems = append(problems, it.Problem(fmt.Sprintf("is %s, and so is %s; remove or change one of them", it.New.Identity, twin.Key)))
			continue
		}
		m.named[name] = it
		if o, ok := m.state.Holder(it.Runtime, it.New.Identity); ok && it.mayKeep(o) {
			if loser := m.claimed[o.OID]; loser != nil {
				loser.startOver()
			}
			m.claim(it, o)
		}
	}
	for _, it := range wave {
		for _, key := range append([]resource.Key{it.Key}, it.Want.Formerly...) {
			o, ok := m.state.Current(key)
			if ok && it.Object.OID == 0 && m.claimed[o.OID] == nil && (key == it.Key || !m.wanted[key]) && it.mayKeep(o) && continues(it, o) {
				m.claim(it, o)
			}
		}
		for _, op := range m.doubts {
			if concerns(op, it) {
				it.Doubts = append(it.Doubts, op)
			}
		}
	}
	return problems
}

func (m *Matcher) claim(it *Item, o resource.Object) { it.Object, m.claimed[o.OID] = o, it }

// mayKeep reports whether the item can stand for o. A hook that is not due keeps
// what it left behind, and nothing else.
func (it *Item) mayKeep(o resource.Object) bool { return !it.NotDue || o.Rules.Hook != nil }

// startOver takes back an object that turned out to be another resource's.
func (it *Item) startOver() {
	it.Object, it.Existing, it.Observed, it.Diff = resource.Object{}, nil, Observation{}, nil
	if it.Action != plan.Doubt && !it.Excluded {
		it.Action, it.Deferred = plan.Create, true
	}
}

// continues reports whether o can be changed into what it wants, as far as names tell.
func continues(it *Item, o resource.Object) bool {
	if o.Runtime != it.Runtime || o.Type != it.Type || o.Rules.ReadOnly != it.Want.Rules.ReadOnly {
		return false
	}
	return o.Rules.ReadOnly || cmp.Or(it.New.Identity, o.Identity) == o.Identity
}

func concerns(op snapshot.Op, it *Item) bool {
	o := op.Object
	return o.Key == it.Key || o.OID == it.Object.OID || slices.Contains(it.Want.Formerly, o.Key) ||
		o.Identity != "" && o.Runtime == it.Runtime && o.Identity == it.New.Identity
}

// Rematch finds an item's object during a run, once its identity is known.
func Rematch(state *snapshot.State, it *Item) error {
	current, _ := state.Current(it.Key)
	it.Object = resource.Object{}
	if holder, held := state.Holder(it.Runtime, it.New.Identity); held && holder.OID != current.OID {
		return fmt.Errorf("it turned out to be %s, which is recorded as %s; apply again to move it", it.New.Identity, holder.Key)
	} else if held || current.OID != 0 && continues(it, current) {
		it.Object = current
	}
	return nil
}
