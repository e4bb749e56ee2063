package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// cluster behaves as the Kubernetes runtime does.
type cluster struct{ target }

// Prepare marks volumes, and infers that a workload needs what it mounts.
func (cluster) Prepare(_ context.Context, drafts []*runtimes.Draft) error {
	for _, d := range drafts {
		d.Rules.Precious = Kind(d.Type) == Volume
		mounts, ok := d.Inputs["mounts"].(string)
		for _, other := range drafts {
			if ok && other != d && Kind(other.Type) == Named && other.Inputs["name"] == mounts {
				d.Needs = append(d.Needs, resource.Need{Key: other.Key, Present: true, Inferred: true})
			}
		}
	}
	return nil
}

func (cluster) Identify(o runtimes.Instance) string {
	if name, ok := o.Inputs["name"].(string); ok {
		return o.Type + "/" + name
	}
	return ""
}

func (cluster) DataIn(o runtimes.Instance) runtimes.Data {
	if Kind(o.Type) == Volume {
		return runtimes.Data{What: "a volume", Guarded: true}
	}
	return runtimes.Data{}
}

func placeInCluster(identity string) place {
	kind, name, _ := strings.Cut(identity, "/")
	return place{kind: Kind(kind), name: name}
}

func showInCluster(t *thing) runtimes.Live {
	live := show(t)
	live.Late = true
	if t == nil {
		return live
	}
	live.Identity = string(t.kind) + "/" + t.name
	live.Outputs["stamp"] = t.stamp
	live.Version = fmt.Sprint(t.uid, ".", t.version)
	if t.terminating {
		live.Presence = runtimes.Terminating
	}
	return live
}

func (c cluster) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	return c.observe(probes, func(probe runtimes.Probe) (runtimes.Live, error) {
		t := c.world.at(placeInCluster(probe.Identity))
		live := showInCluster(t)
		if t != nil && !c.owns(probe.Instance, t) {
			live.Presence = runtimes.Foreign
		}
		return live, nil
	})
}

// owns reports whether t, which stands in o's place, is this stack's. What was imported
// or adopted keeps the stamp that it came with until its first write.
func (c cluster) owns(o runtimes.Instance, t *thing) bool {
	return t.stampedBy(c.env.Journal) || t.uid == o.ID && t.stamp == fieldsOf(o.Outputs)["stamp"]
}

// ifOurs returns the recorded thing, unless another stack has taken it over.
func (c cluster) ifOurs(o runtimes.Instance) *thing {
	if t := c.world.byUID(o.ID); t != nil && c.owns(o, t) {
		return t
	}
	return nil
}

func (c cluster) Plan(_ context.Context, change runtimes.Change) (runtimes.Verdict, error) {
	v := c.compare(change)
	switch {
	case change.Old == nil && Kind(change.New.Type) == Generated:
		v.Identity = change.New.Type + "/" + change.Seed
	case change.Old == nil:
	case v.Action == runtimes.Replace:
		v.CreateFirst = v.Forces[0] == "name"
	case change.Old.Inputs == nil: // An adopted object is written for the stamp, if nothing else.
		v.Action = runtimes.Write
		v.Outputs = v.After
	}
	return v, nil
}

func (c cluster) Apply(_ context.Context, change runtimes.Change) (runtimes.Live, error) {
	at := placeInCluster(change.New.Identity)
	aim := func() *thing {
		if change.Old != nil {
			return c.ifOurs(*change.Old)
		}
		return c.world.at(at)
	}
	return c.send(verbOf(change), change.New, aim, func(r request, t *thing) (runtimes.Live, error) {
		switch {
		case t == nil && r.verb == journal.Create:
			t = c.world.create(r, at, chance(r.rng, c.faults))
		case t == nil || t.terminating || t.fields["shape"] != r.Inputs["shape"]:
			return runtimes.Live{}, runtimes.Refused(errors.New("conflict"))
		case r.verb == journal.Create && !t.stampedBy(c.env.Journal):
			return runtimes.Live{}, runtimes.Refused(errors.New("it has appeared since the plan was made"))
		default:
			c.world.update(r, t)
		}
		live := showInCluster(t)
		live.Status = resource.Unready
		return live, nil
	})
}

func (c cluster) Delete(_ context.Context, o runtimes.Instance) error {
	aim := func() *thing { return c.ifOurs(o) }
	_, err := c.send(journal.Delete, o, aim, func(r request, t *thing) (runtimes.Live, error) {
		inItsPlace := c.world.at(placeInCluster(o.Identity))
		if inItsPlace != nil && !c.owns(o, inItsPlace) {
			return runtimes.Live{}, runtimes.ErrNotOurs
		}
		return c.world.delete(r, t)
	})
	return err
}

// wait passes the time of a wait, which may time out or be cut short.
func (c cluster) wait(ctx context.Context, o runtimes.Instance) error {
	rng := c.dice("wait " + string(o.Key) + o.ID)
	if chance(rng, c.faults/2) {
		c.unlocked(func() { <-ctx.Done() })
	}
	if !c.pause(rng) || !c.point(rng) || c.life == usurped {
		return errDead
	}
	return ctx.Err()
}

func (c cluster) AwaitReady(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	if err := c.wait(ctx, o); err != nil {
		return runtimes.Live{}, err
	}
	t := c.ifOurs(o)
	switch {
	case t == nil || t.terminating:
		return runtimes.Live{}, errors.New("it has gone")
	case t.broken:
		c.met.broken = append(c.met.broken, t)
		return runtimes.Live{Status: resource.Tainted}, errors.New("it has failed")
	case t.fields.isBad():
		return runtimes.Live{}, errors.New("its rollout is stuck")
	}
	t.ready = true
	c.world.judge.rolledOut(t)
	return showInCluster(t), nil
}

func (c cluster) AwaitGone(ctx context.Context, o runtimes.Instance) error {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	if err := c.wait(ctx, o); err != nil {
		return err
	}
	if t := c.world.byUID(o.ID); t != nil && t.terminating {
		c.world.remove(t)
	}
	return nil
}

func (c cluster) Import(_ context.Context, o runtimes.Instance) (runtimes.Imported, error) {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	t := c.world.byUID(o.ID)
	if t == nil {
		return runtimes.Imported{}, nil
	}
	return runtimes.Imported{Live: showInCluster(t), Inputs: t.fields.body()}, nil
}
