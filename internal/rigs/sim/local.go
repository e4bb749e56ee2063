package sim

import (
	"context"
	"errors"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// local runs commands. Each run leaves a thing in the world, which only the judge
// and a command's check can see.
type local struct{ target }

func (local) Prepare(_ context.Context, drafts []*runtimes.Draft) error {
	for _, d := range drafts {
		d.Rules.Irreversible = true
	}
	return nil
}

func (l local) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	return l.observe(probes, func(probe runtimes.Probe) (runtimes.Live, error) {
		hasCheck := probe.Rules.Repeatable
		switch {
		case probe.Why == runtimes.Wanted:
			return runtimes.Live{}, nil
		case probe.Why == runtimes.Begun && !hasCheck:
			return runtimes.Live{Presence: runtimes.CannotTell}, nil
		case probe.Why == runtimes.Begun && l.world.byStamp(probe.Stamp) == nil:
			return runtimes.Live{}, nil
		}
		return runtimes.Live{Presence: runtimes.Present}, nil
	})
}

func (local) Plan(_ context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	switch {
	case c.Old == nil:
		return runtimes.Verdict{Action: runtimes.Write}, nil
	case !resource.Equal(c.Old.Inputs, c.New.Inputs):
		return runtimes.Verdict{Action: runtimes.Replace, CreateFirst: true}, nil
	}
	return runtimes.Verdict{}, nil
}

func (l local) Apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	return l.send(verbOf(c), c.New, func() *thing { return nil }, func(r request, _ *thing) (runtimes.Live, error) {
		if fieldsOf(r.Inputs).isBad() {
			return runtimes.Live{}, runtimes.Refused(errors.New("exit status 1"))
		}
		l.world.create(r, place{kind: Command}, false)
		return runtimes.Live{Presence: runtimes.Present}, nil
	})
}

func (l local) Delete(_ context.Context, o runtimes.Instance) error {
	aim := func() *thing { return l.world.byStamp(o.Stamp) }
	_, err := l.send(journal.Delete, o, aim, func(r request, t *thing) (runtimes.Live, error) {
		l.world.judge.discarded(r, t)
		return runtimes.Live{}, nil
	})
	return err
}
