package sim

import (
	"fmt"
	"slices"
	"strings"
)

// Ids and names come from small pools, so that they are used again.
var ids, names = pool("r"), pool("n")

const maxResources = 7

func pool(prefix string) (all []string) {
	for i := range maxResources + 2 {
		all = append(all, fmt.Sprint(prefix, i))
	}
	return all
}

// draft is the input of one stack, which its team keeps changing.
type draft struct {
	*generator
	stack    string
	input    Input
	weighted bool
	// added is the id of the resource that was added last.
	added string
}

func (g *generator) newDraft(stack string) *draft {
	d := &draft{generator: g, stack: stack}
	for range 1 + g.rng.IntN(4) {
		d.add()
	}
	if g.workloads {
		config := d.freeName()
		d.insert(Resource{Kind: Named, Name: config, Value: "v", Shape: "s"})
		d.insert(Resource{Kind: Named, Name: d.freeName(), Value: "v", Shape: "s", Mounts: config})
	}
	return d
}

func (d *draft) any() *Resource { return &d.input[d.rng.IntN(len(d.input))] }

func (d *draft) latest() Resource {
	if r, ok := d.input.find(d.added); ok {
		return r
	}
	return *d.any()
}

func (d *draft) hasName(name string) bool {
	return slices.ContainsFunc(d.input, func(r Resource) bool { return strings.TrimPrefix(r.Name, linkPrefix) == name })
}

func (d *draft) freeName() string {
	return pick(d.rng, slices.DeleteFunc(slices.Clone(names), d.hasName)...)
}

func (d *draft) freeID() string {
	isTaken := func(id string) bool {
		_, taken := d.input.find(id)
		return taken
	}
	return pick(d.rng, slices.DeleteFunc(slices.Clone(ids), isTaken)...)
}

// edit makes one change of the kinds that people make. neighbour is any stack's draft.
func (d *draft) edit(neighbour *draft) {
	groups := [][]func(){{d.add, d.remove}, {d.changeValue, d.changeShape, d.changeShape, d.changeName, d.toggleRule}}
	offer := func(wanted bool, edits ...func()) {
		if wanted {
			groups = append(groups, edits)
		}
	}
	offer(d.orders, d.connect, d.connect, d.disconnect, d.reverse, d.changeShape, d.remove)
	offer(d.renames, d.rename, d.rename, d.rename, d.swapNames)
	offer(d.leaders, d.follow, d.follow, d.changeShape)
	offer(d.guards, d.toggleGuard)
	offer(d.workloads, d.regenerateConfig)
	offer(d.secondServer, d.move)
	offer(neighbour != d, func() { d.copyFrom(neighbour) })
	pick(d.rng, pick(d.rng, groups...)...)()
}

func (d *draft) add() {
	rng := d.rng
	r := Resource{
		Kind: pick(rng, d.kinds...), Name: d.freeName(), Value: "v", Shape: "s", Server: d.server(),
		Secret: chance(rng, 15), Declared: chance(rng, 60), CreateFirst: chance(rng, 35), Repeatable: chance(rng, 20),
		Protect: d.guards && chance(rng, 15), Retain: d.guards && chance(rng, 15),
	}
	canBeHook := r.Kind == Named || r.Kind == Generated || r.Kind == Command
	if d.hooks && canBeHook && chance(rng, 40) {
		r.DeleteOnSuccess = chance(rng, 50)
		r.DeleteOnFailure = chance(rng, 30)
		for _, stage := range pick(rng, []string{"pre"}, []string{"post"}, []string{"pre", "post"}) {
			for _, occasion := range []string{"install", "upgrade", "rollback", "delete", "test"} {
				if chance(rng, 65) {
					r.Hook = append(r.Hook, stage+"-"+occasion)
				}
			}
		}
	}
	d.insert(r)
	if d.orders {
		d.connect()
		d.connect()
	}
	if d.leaders {
		d.follow()
	}
}

func (d *draft) insert(r Resource) {
	if len(d.input) < maxResources {
		r.ID = d.freeID()
		d.added = r.ID
		d.input = slices.Insert(d.input, d.rng.IntN(len(d.input)+1), r)
	}
}

// copyFrom declares what another stack has, as when a resource moves between stacks.
func (d *draft) copyFrom(neighbour *draft) {
	r := *neighbour.any()
	if !d.hasName(strings.TrimPrefix(r.Name, linkPrefix)) {
		d.insert(r)
	}
}

func (d *draft) remove() {
	if len(d.input) > 1 {
		i := d.rng.IntN(len(d.input))
		d.input = slices.Delete(d.input, i, i+1)
	}
}

func (d *draft) changeValue() { d.any().Value = fmt.Sprint("v", d.rng.IntN(3)) }

func (d *draft) changeShape() { d.any().Shape = fmt.Sprint("s", d.rng.IntN(3)) }

func (d *draft) isBad() bool {
	return slices.ContainsFunc(d.input, func(r Resource) bool { return r.Value == badValue })
}

func (d *draft) mend() {
	for i := range d.input {
		if d.input[i].Value == badValue {
			d.input[i].Value = "v"
		}
	}
}

func (d *draft) changeName() {
	r := d.any()
	if r.Kind == File && !strings.HasPrefix(r.Name, linkPrefix) && chance(d.rng, 50) {
		r.Name = linkPrefix + r.Name
		return
	}
	r.Name = d.freeName()
}

func (d *draft) swapNames() {
	a, b := d.any(), d.any()
	a.Name, b.Name = strings.TrimPrefix(b.Name, linkPrefix), strings.TrimPrefix(a.Name, linkPrefix)
}

// rename gives a resource another id, with or without saying what it was.
func (d *draft) rename() {
	r := d.any()
	old, id := r.ID, d.freeID()
	if chance(d.rng, 60) {
		r.Formerly = append(slices.Clone(r.Formerly), old)
	}
	r.ID = id
	r.Formerly = slices.DeleteFunc(slices.Clone(r.Formerly), func(former string) bool { return former == id })
	for i := range d.input {
		other := &d.input[i]
		for _, from := range []*string{&other.NameFrom, &other.ValueFrom, &other.ShapeFrom, &other.ReplaceWith} {
			if *from == old && chance(d.rng, 80) {
				*from = id
			}
		}
	}
}

// move points one resource, or all that share its server, at the other server. Someone
// else may have a database there with the name of a fellow, which may be removed too.
func (d *draft) move() {
	moving := *d.any()
	together := chance(d.rng, 50)
	for i := range d.input {
		if d.input[i].ID == moving.ID || together {
			d.input[i].Server = 1 - moving.Server
		}
	}
	fellow := *d.any()
	if fellow.Kind != Database || chance(d.rng, 30) {
		return
	}
	namesake := Resource{Kind: Database, Name: fellow.Name, Value: "theirs", Shape: fellow.Shape, Server: 1 - moving.Server}
	d.steps = append(d.steps, Step{Someone: Makes, Input: Input{namesake}})
	if fellow.ID != moving.ID && chance(d.rng, 60) {
		d.input = slices.DeleteFunc(d.input, func(r Resource) bool { return r.ID == fellow.ID })
	}
}

// regenerateConfig gives what a workload mounts a new id and name, as a generator of
// ConfigMaps does. The release that goes with it may be a bad one.
func (d *draft) regenerateConfig() {
	for i := range d.input {
		workload := &d.input[i]
		for j := range d.input {
			config := &d.input[j]
			if i == j || config.Name != workload.Mounts {
				continue
			}
			config.Name = d.freeName()
			config.ID = d.freeID()
			workload.Mounts = config.Name
			if d.badValues && chance(d.rng, 60) {
				workload.Value = badValue
			}
			return
		}
	}
}

func (d *draft) connect() {
	r, other := d.any(), d.any()
	switch d.rng.IntN(14) {
	case 0, 1, 2:
		r.ValueFrom = other.ID
	case 3, 4:
		r.ShapeFrom = other.ID
	case 5:
		r.NameFrom = other.ID
	case 6:
		r.AfterGroupOf = other.ID
	case 7:
		r.Parent = other.ID
	case 8, 9, 10:
		r.Mounts = other.Name
	default:
		r.After = append(slices.Clone(r.After), other.ID)
	}
}

// follow has a resource replaced with an earlier one, or lost with it.
func (d *draft) follow() {
	i := d.rng.IntN(len(d.input))
	r, earlier := &d.input[i], d.input[d.rng.IntN(i+1)]
	if r.Kind == Cloud && earlier.Kind == Database && chance(d.rng, 70) {
		r.Inside = earlier.ID
	} else {
		r.ReplaceWith = earlier.ID
	}
}

func (d *draft) disconnect() {
	r := d.any()
	r.After = nil
	for _, link := range []*string{&r.NameFrom, &r.ValueFrom, &r.ShapeFrom, &r.Parent, &r.Mounts, &r.ReplaceWith} {
		*link = ""
	}
}

// reverse turns dependencies round, since they point at earlier resources.
func (d *draft) reverse() {
	a, b := d.any(), d.any()
	a.ValueFrom, b.ValueFrom = b.ID, a.ID
	slices.Reverse(d.input)
}

func (d *draft) toggleRule() {
	r := d.any()
	rule := pick(d.rng, &r.CreateFirst, &r.NoWait, &r.Early, &r.Secret, &r.Declared, &d.weighted)
	*rule = !*rule
}

func (d *draft) toggleGuard() {
	r := d.any()
	guard := pick(d.rng, &r.Protect, &r.Retain)
	*guard = !*guard
}
