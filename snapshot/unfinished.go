package snapshot

import (
	"cmp"
	"context"
	"errors"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Unfinished is an apply, a destroy or a rollback that has not succeeded, and that no other
// has taken the place of.
type Unfinished struct {
	// Origin is the run that was approved. Latest is the last that worked on it, which may be
	// the same one.
	Origin Run `json:"origin"`
	Latest Run `json:"latest"`
	// Cancelled says that someone interrupted Latest, even if it was killed before it could end.
	Cancelled bool `json:"cancelled,omitempty"`
	// HandedOver says that Latest stopped on purpose, for another process to go on.
	HandedOver bool `json:"handedOver,omitempty"`
	// Attempts counts the runs of agents that took it up, less those that handed it over.
	Attempts int `json:"attempts,omitempty"`
	// Started is the first entry of Origin.
	Started journal.RunStarted `json:"-"`

	// begun holds the objects that its own runs began. Others, such as an import, may have
	// come between those runs.
	begun map[resource.OID]bool
	// imported and forgotten hold what those other runs took in and let go of.
	imported  map[resource.OID]bool
	forgotten map[resource.Key]bool
}

// Began reports whether Origin, or a run that resumed it, began an object.
func (u *Unfinished) Began(oid resource.OID) bool { return u.begun[oid] }

// Imported reports whether someone has imported an object since Origin was approved.
func (u *Unfinished) Imported(oid resource.OID) bool { return u.imported[oid] }

// Forgotten reports whether someone has had the stack forget a resource since Origin was approved.
func (u *Unfinished) Forgotten(key resource.Key) bool { return u.forgotten[key] }

// Unfinished returns the work that is left of the latest run, or nil if there is none. Only
// where to start is taken from the index; what it returns is read from the entries.
func (h *History) Unfinished(ctx context.Context) (*Unfinished, error) {
	if h.Live {
		return nil, nil
	}
	origin, err := h.latestOrigin(ctx)
	if errors.Is(err, ErrNotInHistory) || err == nil && origin.Number == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	u := Unfinished{begun: map[resource.OID]bool{}, imported: map[resource.OID]bool{}, forgotten: map[resource.Key]bool{}}
	var run Run
	for e, err := range journal.Entries(ctx, h.log, journal.Position{Seq: origin.First - 1}) {
		if err != nil {
			return nil, err
		}
		if e.Seq > h.last {
			break
		}
		started, starts := e.Payload.(journal.RunStarted)
		if e.Seq == origin.First {
			u.Started = started
		} else if starts && !u.add(run) {
			return nil, nil
		}
		run.fold(e)
		u.note(run, e)
	}
	if !u.add(run) || u.Latest.Result == journal.Succeeded || !converges(u.Origin) {
		return nil, nil
	}
	return &u, nil
}

// latestOrigin returns the approved run behind the latest that acted on the targets, unless
// that succeeded.
func (h *History) latestOrigin(ctx context.Context) (Run, error) {
	for number := h.head.Run; number >= h.firstRun; number-- {
		if err := h.loadRun(ctx, number, number-(h.head.Run-number), number); err != nil {
			return Run{}, err
		}
		run := h.known[number]
		switch {
		case !run.SetsCourse():
		case run.Result == journal.Succeeded:
			return Run{}, nil
		default:
			return h.Run(ctx, cmp.Or(run.Resumes, run.Number))
		}
	}
	return Run{}, nil
}

// SetsCourse reports whether a run takes the place of any earlier one that is unfinished. One
// that a policy forbade does not.
func (r Run) SetsCourse() bool {
	forbidden := r.Result == journal.Failed && r.Counts.Failed+r.Counts.Skipped == 0
	return r.Rollout != 0 || r.Resumes != 0 || r.Command == journal.DestroyRun && !forbidden
}

// add takes in the next run, and reports whether the work is still that of the origin.
func (u *Unfinished) add(run Run) bool {
	run = run.Closed()
	switch {
	case u.Origin.Number == 0:
		u.Origin = run
		u.Latest = run
	case run.Resumes == u.Origin.Number:
		u.Latest = run
	case run.SetsCourse():
		return false
	}
	return true
}

// note takes in an entry of a run.
func (u *Unfinished) note(run Run, e journal.Entry) {
	if u.Origin.Number != 0 && run.Resumes != u.Origin.Number {
		u.noteOther(run, e)
		return
	}
	switch p := e.Payload.(type) {
	case journal.Begin:
		u.begun[resource.OID(e.Seq)] = true
	case journal.RunStarted:
		u.Cancelled = false
		u.HandedOver = false
		if p.Actor.Agent {
			u.Attempts++
		}
	case journal.Note:
		u.Cancelled = u.Cancelled || p.Topic == journal.Cancellation
		u.HandedOver = p.Topic == journal.Handover
		if u.HandedOver && run.Actor.Agent {
			u.Attempts--
		}
	}
}

// noteOther takes in an entry of a run that does not work on the origin.
func (u *Unfinished) noteOther(run Run, e journal.Entry) {
	begin, begins := e.Payload.(journal.Begin)
	switch {
	case !begins:
	case run.Command == journal.ImportRun:
		u.imported[resource.OID(e.Seq)] = true
	case run.Command == journal.ForgetRun:
		u.forgotten[begin.Object.Key] = true
	}
}
