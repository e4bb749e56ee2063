package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// The types of resource, each standing for one way in which real targets behave.
const (
	// named has a name that we choose, a stamp and a version, as in Kubernetes.
	// Its requests can land late.
	named = "named"
	// generated is like named, with a name that is made up for each create.
	generated = "generated"
	// cloud gets its id from the target and cannot be found without it.
	cloud = "cloud"
	// command is an action that must run at most once.
	command = "command"
	// data is only read.
	data = "data"
)

// password is in every secret of a scenario, and must be in nothing that is stored.
const password = "correct-horse"

// declared is one resource of the model.
type declared struct {
	id, kind string
	// name is its identity, value can be updated, and shape cannot.
	name, value, shape string
	secret             bool
	// The fields that follow hold ids. All but uses name earlier resources.
	nameFrom, valueFrom, shapeFrom string
	after                          []string
	afterGroupOf, parent, uses     string
	formerly                       []string
	rules                          resource.Rules
}

// model is the input that a team keeps changing.
type model struct {
	resources []declared
	weighted  bool
	serial    int
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func chance(rng *rand.Rand, percent int) bool { return rng.IntN(100) < percent }

// Ids and names come from small pools, so that they are used again.
var ids, names = pool("r"), pool("n")

func pool(prefix string) (all []string) {
	for i := range 10 {
		all = append(all, fmt.Sprint(prefix, i))
	}
	return all
}

func (m *model) unused(rng *rand.Rand, from []string, of func(declared) string) string {
	return pick(rng, slices.DeleteFunc(slices.Clone(from), func(s string) bool {
		return slices.ContainsFunc(m.resources, func(d declared) bool { return of(d) == s })
	})...)
}

func (m *model) freeID(rng *rand.Rand) string {
	return m.unused(rng, ids, func(d declared) string { return d.id })
}

func (m *model) freeName(rng *rand.Rand) string {
	return m.unused(rng, names, func(d declared) string { return d.name })
}

func (m *model) anyID(rng *rand.Rand) string { return pick(rng, m.resources...).id }

func (m *model) add(rng *rand.Rand) {
	d := declared{
		id: m.freeID(rng), name: m.freeName(rng), value: "v", shape: "s", secret: chance(rng, 15),
		kind: pick(rng, named, named, named, generated, cloud, cloud, cloud, command, data),
	}
	if (d.kind == named || d.kind == generated || d.kind == command) && chance(rng, 20) {
		d.rules.Hook = &resource.Hook{DeleteOnSuccess: chance(rng, 50), DeleteOnFailure: chance(rng, 30)}
		for _, stage := range pick(rng, []resource.Stage{resource.Pre}, []resource.Stage{resource.Post}, []resource.Stage{resource.Pre, resource.Post}) {
			for _, occasion := range []resource.Occasion{resource.Install, resource.Upgrade, resource.Rollback, resource.Delete, resource.Test} {
				if chance(rng, 65) {
					d.rules.Hook.Moments = append(d.rules.Hook.Moments, resource.Moment{Stage: stage, Occasion: occasion})
				}
			}
		}
	}
	d.rules.CreateFirst, d.rules.Repeatable = chance(rng, 35), chance(rng, 20)
	m.resources = slices.Insert(m.resources, rng.IntN(len(m.resources)+1), d)
	for range 2 {
		m.connect(rng, &m.resources[rng.IntN(len(m.resources))])
	}
}

func (m *model) connect(rng *rand.Rand, d *declared) {
	switch other := m.anyID(rng); rng.IntN(12) {
	case 0, 1, 2:
		d.valueFrom = other
	case 3, 4:
		d.shapeFrom = other
	case 5:
		d.nameFrom = other
	case 6:
		d.afterGroupOf = other
	case 7:
		d.parent = other
	case 8:
		d.uses = other
	default:
		d.after = append(slices.Clone(d.after), other)
	}
}

// mutate makes one change of the kinds that people make.
func (m *model) mutate(rng *rand.Rand) {
	m.serial++
	i := rng.IntN(len(m.resources))
	d, other := &m.resources[i], &m.resources[rng.IntN(len(m.resources))]
	switch rng.IntN(20) {
	case 0, 1:
		if len(m.resources) < 7 {
			m.add(rng)
		}
	case 2, 3:
		if len(m.resources) > 1 {
			m.resources = slices.Delete(m.resources, i, i+1)
		}
	case 4, 5, 6:
		d.value = fmt.Sprint("v", rng.IntN(3))
	case 7, 8, 9:
		d.shape = fmt.Sprint("s", rng.IntN(3))
	case 10:
		d.name = m.freeName(rng)
	case 11:
		d.name, other.name = other.name, d.name
	case 12:
		if chance(rng, 70) {
			d.formerly = append(slices.Clone(d.formerly), d.id)
		}
		d.id = m.freeID(rng)
	case 13, 14:
		m.connect(rng, d)
	case 15:
		d.after, d.valueFrom, d.shapeFrom, d.nameFrom, d.parent = nil, "", "", "", ""
	case 16:
		// Dependencies point at earlier resources, so this turns them round.
		d.valueFrom, other.valueFrom = other.id, d.id
		slices.Reverse(m.resources)
	case 17:
		m.weighted = !m.weighted
	default:
		flag := pick(rng, &d.rules.Protect, &d.rules.Retain, &d.rules.CreateFirst, &d.rules.NoWait, &d.rules.Early, &d.secret)
		*flag = !*flag
	}
}

// input renders the model, leaving out each dependency that would make a cycle.
func (m *model) input() *spec.Input {
	in := &spec.Input{}
	earlier, commands := map[string]bool{}, map[string]bool{}
	for i, d := range m.resources {
		r := spec.Resource{ID: d.id, Runtime: "sim", Type: d.kind, Rules: d.rules, Formerly: d.formerly, Config: resource.Body{"region": "north"}}
		usable := func(id string) bool { return earlier[id] && d.rules.Hook == nil }
		with := func(text, from string) string {
			if usable(from) && !commands[from] {
				return text + "<${reckon:" + from + ".id}>"
			}
			return text
		}
		r.Inputs = resource.Body{"value": with(d.value, d.valueFrom), "shape": with(d.shape, d.shapeFrom)}
		if d.kind == named {
			r.Inputs["name"] = with(d.name, d.nameFrom)
		}
		if d.secret {
			r.Inputs["password"] = resource.NewSecret(password + d.value)
		}
		if d.uses != "" {
			r.Inputs["uses"] = d.uses
		}
		for _, id := range d.after {
			if usable(id) {
				r.DependsOn = append(r.DependsOn, spec.Dependency{ID: id})
			}
		}
		if usable(d.parent) {
			r.Rules.Parent = resource.Key(d.parent)
		}
		if r.Rules.Groups = []string{d.id}; usable(d.afterGroupOf) {
			r.Rules.Order = []resource.OrderRule{{Group: d.afterGroupOf}, {Group: d.afterGroupOf, OnDelete: true, Before: true, GroupDeletes: true}}
		}
		if m.weighted {
			r.Rules.Weight = i / 2
		}
		r.Rules.ReadOnly = d.kind == data
		earlier[d.id], commands[d.id] = d.rules.Hook == nil, d.kind == command
		in.Resources = append(in.Resources, r)
	}
	return in
}
