package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/journal/resource"
)

// side is the applies, or the deletes, of one group.
type side struct {
	group   string
	deletes bool
}

// member is the apply, or the delete, of one resource.
type member struct {
	span
	rules   *resource.Rules
	deletes bool
}

// byGroups carries out the rules that order a resource against a whole group.
func (o *orderer) byGroups() {
	var all []member
	for _, p := range o.all {
		if p.Want != nil && p.apply != none {
			all = append(all, member{span{p.first(), p.done}, &p.Want.Rules, false})
		}
		if p.pruned() {
			all = append(all, member{span{p.remove, p.remove}, &p.Removal.Object.Rules, true})
		}
	}
	members := map[side][]member{}
	for _, m := range all {
		for _, group := range m.rules.Groups {
			members[side{group, m.deletes}] = append(members[side{group, m.deletes}], m)
		}
	}
	bounds := map[side]span{}
	for _, m := range all {
		for _, rule := range m.rules.Order {
			s := side{rule.Group, rule.GroupDeletes}
			if rule.OnDelete != m.deletes || len(members[s]) == 0 {
				continue
			}
			if s.deletes == m.deletes && slices.Contains(m.rules.Groups, s.group) {
				// A member cannot wait for its whole group, only for the others.
				for _, other := range members[s] {
					if !slices.Contains(other.rules.Order, rule) {
						o.follow(rule, m, other.span)
					}
				}
				continue
			}
			if _, ok := bounds[s]; !ok {
				bounds[s] = o.bound(s, members[s])
			}
			o.follow(rule, m, bounds[s])
		}
	}
}

// bound puts a barrier before and after all the members of a group.
func (o *orderer) bound(s side, members []member) span {
	b := span{o.barrier("the start of group %s", s.group), o.barrier("the end of group %s", s.group)}
	for _, m := range members {
		o.before(b.first, m.first, graph.Hard)
		o.before(m.last, b.last, graph.Hard)
	}
	return b
}

func (o *orderer) follow(rule resource.OrderRule, m member, group span) {
	strength := graph.Hard
	switch {
	case rule.Soft:
		strength = graph.Inferred
	case rule.OnDelete: // it is the state's rule, which no change of input could mend
		strength = graph.Recorded
	}
	if rule.Before {
		o.before(m.last, group.first, strength)
	} else {
		o.before(group.last, m.first, strength)
	}
}
