package local

import (
	"context"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// fixedVersion is the version of what nothing outside the journal can change.
const fixedVersion = "1"

// value makes nothing. Its outputs are its inputs, which are free in form.
type value struct{}

func (value) prepare(*runtimes.Draft) error { return nil }

func (value) observe(_ context.Context, p runtimes.Probe) (runtimes.Live, error) {
	if p.Why == runtimes.Wanted || p.Why == runtimes.Begun {
		return runtimes.Live{}, nil
	}
	return asRecorded(p.Instance), nil
}

func (value) plan(c runtimes.Change) (runtimes.Verdict, error) {
	if c.Old != nil && resource.Equal(c.Old.Inputs, c.New.Inputs) {
		return runtimes.Verdict{Outputs: c.New.Inputs}, nil
	}
	return runtimes.Verdict{Action: runtimes.Write, Outputs: c.New.Inputs}, nil
}

func (value) apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	return runtimes.Live{Presence: runtimes.Present, Version: fixedVersion, Outputs: c.New.Inputs}, nil
}

func (value) remove(runtimes.Instance) error { return nil }

// group is a value with no attributes, for others to name as their parent.
type group struct{ value }

func (group) prepare(d *runtimes.Draft) error { return readAttributes(d.Inputs).err() }

func asRecorded(o runtimes.Instance) runtimes.Live {
	return runtimes.Live{Presence: runtimes.Present, ID: o.ID, Version: fixedVersion, Outputs: o.Outputs}
}
