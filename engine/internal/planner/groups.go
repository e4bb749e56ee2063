package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/journal/resource"
)

// groupWork is the applies, or the deletes, of one group.
type groupWork struct {
	group   string
	deletes bool
}

// member is the apply, or the delete, of one resource.
type member struct {
	span    span
	rules   *resource.Rules
	deletes bool
}

// byGroups carries out the rules that order a resource against a whole group.
func (o *orderer) byGroups() {
	all := o.members()
	members := map[groupWork][]member{}
	for _, m := range all {
		for _, group := range m.rules.Groups {
			work := groupWork{group, m.deletes}
			members[work] = append(members[work], m)
		}
	}
	bounds := map[groupWork]span{}
	for _, m := range all {
		for _, rule := range m.rules.Order {
			work := groupWork{rule.Group, rule.GroupDeletes}
			if rule.OnDelete != m.deletes || len(members[work]) == 0 {
				continue
			}
			belongs := work.deletes == m.deletes && slices.Contains(m.rules.Groups, work.group)
			if belongs {
				o.followWithinGroup(rule, m, members[work])
				continue
			}
			if _, known := bounds[work]; !known {
				bounds[work] = o.bound(work, members[work])
			}
			o.follow(rule, m, bounds[work])
		}
	}
}

func (o *orderer) members() []member {
	var all []member
	for _, n := range o.all {
		if n.item.Want != nil && n.apply != none {
			all = append(all, member{span: span{n.first(), n.done}, rules: &n.item.Want.Rules})
		}
		if n.pruned() {
			all = append(all, member{span: span{n.remove, n.remove}, rules: &n.item.Removal.Object.Rules, deletes: true})
		}
	}
	return all
}

// followWithinGroup orders a member against its own group. It cannot wait for all of
// that, only for the members that do not have the same rule.
func (o *orderer) followWithinGroup(rule resource.OrderRule, m member, group []member) {
	for _, other := range group {
		if !slices.Contains(other.rules.Order, rule) {
			o.follow(rule, m, other.span)
		}
	}
}

// bound puts a barrier before and after all the members of a group.
func (o *orderer) bound(work groupWork, members []member) span {
	bounds := span{o.barrier("the start of group %s", work.group), o.barrier("the end of group %s", work.group)}
	for _, m := range members {
		o.before(bounds.first, m.span.first, graph.Hard)
		o.before(m.span.last, bounds.last, graph.Hard)
	}
	return bounds
}

func (o *orderer) follow(rule resource.OrderRule, m member, group span) {
	strength := graph.Hard
	switch {
	case rule.Soft:
		strength = graph.Inferred
	case rule.OnDelete: // The rule comes from the state, so no change of input could mend a cycle.
		strength = graph.Recorded
	}
	if rule.Before {
		o.before(m.span.last, group.first, strength)
	} else {
		o.before(group.last, m.span.first, strength)
	}
}
