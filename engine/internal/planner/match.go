package planner

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Matcher gives each wanted resource the object that it continues. It tries, in order:
// the object with its unique name, under any key; the one that a rollback has pinned
// it to; the one with its declared id; a deposed one that it has gone back to; the one with
// its key; and one with a former key.
// So a rename is a move, and nothing that is still wanted is pruned.
type Matcher struct {
	state   *snapshot.State
	options Matching
	wanted  map[resource.Key]*Item
	claimed map[resource.OID]*Item
	named   map[Name]*Item
	// pinned holds the objects that only their own resource may claim by its key.
	pinned map[resource.OID]bool
	// byID lists the objects that have, or were declared to have, each id.
	byID map[kindAndID][]resource.Object
	// deposed lists the objects that each key has stood for, and that are still there.
	deposed map[resource.Key][]resource.Object
	doubts  []snapshot.Op
}

// Matching is what a [Matcher] needs to know beyond the state.
type Matching struct {
	// Pins holds the object that a key is to stand for again, whatever its key is now.
	Pins map[resource.Key]resource.OID
	// SameAddress reports whether a resource is wanted where an object was made.
	SameAddress func(*Item, resource.Object) bool
	// Stranded, if not nil, reports whether an object belongs to a move that is being
	// undone. It is then continued only at its own address, and otherwise pruned there.
	Stranded func(resource.Object) bool
}

type kindAndID struct {
	kind Kind
	id   string
}

// NewMatcher starts matching items against a state in which every op that can be
// recovered is.
func NewMatcher(state *snapshot.State, items []*Item, options Matching) *Matcher {
	m := &Matcher{
		state:   state,
		options: options,
		wanted:  make(map[resource.Key]*Item, len(items)),
		claimed: make(map[resource.OID]*Item, len(items)),
		named:   map[Name]*Item{},
		pinned:  map[resource.OID]bool{},
		doubts:  state.Pending(),
	}
	for _, it := range items {
		m.wanted[it.Key] = it
	}
	for key, oid := range options.Pins {
		m.pinned[oid] = m.wanted[key] != nil
	}
	return m
}

// Match matches one wave, whose identities are as known as they will get.
func (m *Matcher) Match(wave []*Item) (problems spec.Problems) {
	for _, it := range wave {
		if err := m.byName(it); err != nil {
			problems = append(problems, it.ProblemOf(err))
		}
	}
	for _, match := range []func(*Item){m.byPin, m.byDeclaredID, m.byInputs, m.byKey} {
		for _, it := range wave {
			if it.Object.OID == 0 {
				match(it)
			}
		}
	}
	for _, it := range wave {
		for _, op := range m.doubts {
			if concerns(op, it) {
				it.Doubts = append(it.Doubts, op)
			}
		}
	}
	return problems
}

func (m *Matcher) byName(it *Item) error {
	if it.New.Identity == "" {
		return nil
	}
	name := Name{it.Runtime, it.New.Identity}
	twin := m.named[name]
	if twin != nil {
		return fmt.Errorf("is %s, and so is %s; remove or change one of them", it.New.Identity, twin.Key)
	}
	m.named[name] = it
	o, ok := m.state.Holder(it.Runtime, it.New.Identity)
	if ok && it.mayKeep(o) {
		m.claim(it, o)
	}
	return nil
}

func (m *Matcher) byPin(it *Item) {
	o, ok := m.state.Object(m.options.Pins[it.Key])
	if ok && m.isFree(it, o) {
		m.claim(it, o)
	}
}

// byDeclaredID finds the object that has the resource's declared id under another key.
func (m *Matcher) byDeclaredID(it *Item) {
	id := it.Want.Rules.DeclaredID
	if id == "" {
		return
	}
	own, _ := m.state.Current(it.Key)
	if own.ID == id || own.Rules.DeclaredID == id {
		return
	}
	for _, o := range m.withID(kindAndID{it.Kind(), id}) {
		if m.givenUp(o, id) && m.isFree(it, o) && !m.pinned[o.OID] && m.options.SameAddress(it, o) {
			m.claim(it, o)
			return
		}
	}
}

// givenUp reports whether the input no longer wants o's key to have the given id.
func (m *Matcher) givenUp(o resource.Object, id string) bool {
	holder := m.wanted[o.Key]
	if holder == nil || m.state.Deposed(o) {
		return true
	}
	declared := holder.Want.Rules.DeclaredID
	return declared != "" && declared != id
}

func (m *Matcher) withID(id kindAndID) []resource.Object {
	if m.byID == nil {
		m.byID = map[kindAndID][]resource.Object{}
		for _, o := range m.state.Objects() {
			for _, id := range slices.Compact([]string{o.ID, o.Rules.DeclaredID}) {
				key := kindAndID{KindOf(o), id}
				m.byID[key] = append(m.byID[key], o)
			}
		}
	}
	return m.byID[id]
}

// byInputs finds the object that an unfinished replacement was to do away with, if the input
// has gone back to what that was made from. It is still whole, and may hold data.
func (m *Matcher) byInputs(it *Item) {
	current, exists := m.state.Current(it.Key)
	if !exists || current.Inputs == it.Digest || it.IsHook() || it.New.Identity != "" {
		return
	}
	for _, o := range m.deposedOf(it.Key) {
		intact := o.Inputs == it.Digest && o.Status != resource.Tainted && o.ID != ""
		if intact && m.isFree(it, o) && !m.pinned[o.OID] && m.options.SameAddress(it, o) {
			m.claim(it, o)
			return
		}
	}
}

func (m *Matcher) deposedOf(key resource.Key) []resource.Object {
	if m.deposed == nil {
		m.deposed = map[resource.Key][]resource.Object{}
		for _, o := range m.state.Objects() {
			if m.state.Deposed(o) {
				m.deposed[o.Key] = append(m.deposed[o.Key], o)
			}
		}
	}
	return m.deposed[key]
}

func (m *Matcher) byKey(it *Item) {
	for _, key := range append([]resource.Key{it.Key}, it.Want.Formerly...) {
		usedByAnother := key != it.Key && m.wanted[key] != nil
		o, ok := m.state.Current(key)
		if ok && !usedByAnother && !m.pinned[o.OID] && m.isFree(it, o) {
			m.claim(it, o)
			return
		}
	}
}

// isFree reports whether no other item has claimed o, and this one can continue it.
func (m *Matcher) isFree(it *Item, o resource.Object) bool {
	stranded := m.options.Stranded != nil && m.options.Stranded(o)
	if stranded && !m.options.SameAddress(it, o) {
		return false
	}
	return m.claimed[o.OID] == nil && it.mayKeep(o) && continues(it, o)
}

// claim gives o to an item. An item of an earlier wave may have taken it by its key,
// before it was known to be another resource's by name.
func (m *Matcher) claim(it *Item, o resource.Object) {
	loser := m.claimed[o.OID]
	if loser != nil {
		loser.startOver()
	}
	it.Object = o
	m.claimed[o.OID] = it
}

// mayKeep reports whether the item can stand for o. A hook that is not due keeps
// what it left behind, and nothing else.
func (it *Item) mayKeep(o resource.Object) bool { return !it.NotDue || o.Rules.Hook != nil }

// startOver takes back an object that turned out to be another resource's.
func (it *Item) startOver() {
	it.releaseObject()
	it.Diff = nil
	it.Settings = nil
	if it.Action != plan.Doubt && !it.Excluded {
		it.Action = plan.Create
		it.Deferred = true
	}
}

// continues reports whether o can be changed into what it wants, as far as names tell.
func continues(it *Item, o resource.Object) bool {
	if KindOf(o) != it.Kind() || o.Rules.ReadOnly != it.Want.Rules.ReadOnly {
		return false
	}
	otherName := it.New.Identity != "" && it.New.Identity != o.Identity
	return o.Rules.ReadOnly || !otherName
}

// concerns reports whether an op in doubt may have touched the item's resource.
func concerns(op snapshot.Op, it *Item) bool {
	o := op.Object
	sameKey := o.Key == it.Key || slices.Contains(it.Want.Formerly, o.Key)
	sameName := o.Identity != "" && NameOf(o) == Name{it.Runtime, it.New.Identity}
	return sameKey || sameName || o.OID == it.Object.OID
}

// Rematch finds an item's object during a run, once its identity is known.
func Rematch(state *snapshot.State, it *Item) error {
	it.Object = resource.Object{}
	current, exists := state.Current(it.Key)
	holder, held := state.Holder(it.Runtime, it.New.Identity)
	if held && holder.OID != current.OID {
		return fmt.Errorf("it turned out to be %s, which is recorded as %s; apply again to move it", it.New.Identity, holder.Key)
	}
	if held || (exists && continues(it, current)) {
		it.Object = current
	}
	return nil
}
