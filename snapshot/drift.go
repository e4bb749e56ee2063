package snapshot

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Drift is a change that was made outside reckon, and that a refresh found.
type Drift struct {
	Key resource.Key `json:"key"`
	// Run, Seq and Time say when it was last seen to change. That run did not make
	// the change: each field's Manager says who did, where the target tells.
	Run  int       `json:"run"`
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	// Gone says that the object was deleted.
	Gone bool                   `json:"gone,omitempty"`
	Diff []resource.FieldChange `json:"diff,omitempty"`
}

// Drift lists, by key, the drift in s that no run has put right. s is a state of
// this history.
func (h *History) Drift(ctx context.Context, s *State) ([]Drift, error) {
	if !mayHaveDrifted(s) {
		return nil, nil
	}
	checked, err := h.lastCheckOfAll(ctx, s)
	if err != nil {
		return nil, err
	}
	runs, err := h.runsFrom(ctx, checked+1, s.LastRun().Number)
	if err != nil {
		return nil, err
	}
	return h.sumDrift(ctx, runs, func(seen journal.Outputs, seq uint64) bool {
		return seq <= s.Position().Seq && standsIn(s, seen, seq)
	})
}

// mayHaveDrifted reports whether s has an object that is not known to be as it was
// deployed, or lacks one that it declares.
func mayHaveDrifted(s *State) bool {
	for _, o := range s.objects {
		if o.Unverified {
			return true
		}
	}
	for key, declared := range s.input {
		_, exists := s.current[key]
		if !exists && declared.Rules.Hook == nil {
			return true
		}
	}
	return false
}

// lastCheckOfAll returns the latest run of s that left no drift, or a number before the
// history's first. A good run that worked on some sources did not look at the others.
func (h *History) lastCheckOfAll(ctx context.Context, s *State) (int, error) {
	number := min(s.LastGoodRun(), h.head.Run)
	for ; number >= h.firstRun; number-- {
		if err := h.loadRun(ctx, number, number-runPage+1, number); err != nil {
			return 0, err
		}
		run := h.known[number]
		if len(run.Sources) > 0 {
			continue
		}
		converged, err := h.converged(ctx, run)
		if err != nil || converged {
			return number, err
		}
	}
	return number, nil
}

// DriftFound lists, by key, the drift that refreshes found in the entries after
// one and through another, whether or not it was put right later.
func (h *History) DriftFound(ctx context.Context, after, through uint64) ([]Drift, error) {
	after = max(after, max(h.first, 1)-1)
	if after >= through {
		return nil, nil
	}
	first, err := h.entry(ctx, after+1)
	if err != nil {
		return nil, err
	}
	last, err := h.entry(ctx, through)
	if err != nil {
		return nil, err
	}
	runs, err := h.runsFrom(ctx, first.Run, last.Run)
	if err != nil {
		return nil, err
	}
	return h.sumDrift(ctx, runs, func(_ journal.Outputs, seq uint64) bool { return after < seq && seq <= through })
}

// sumDrift adds up those findings of the refreshes among runs that count.
func (h *History) sumDrift(ctx context.Context, runs []Run, counts func(seen journal.Outputs, seq uint64) bool) ([]Drift, error) {
	byKey := map[resource.Key]Drift{}
	for _, run := range runs {
		foundNothing := run.Result == journal.Succeeded && run.Counts.Succeeded == 0
		if run.Command != journal.RefreshRun || foundNothing || run.Number < h.firstRun {
			continue
		}
		for e, err := range journal.Entries(ctx, h.log, journal.Position{Seq: run.First - 1}) {
			if err != nil {
				return nil, err
			}
			seen, ok := e.Payload.(journal.Outputs)
			if ok && isDrift(seen) && counts(seen, e.Seq) {
				byKey[seen.Step.Key] = byKey[seen.Step.Key].with(e, seen)
			}
			if e.Seq == run.Last.Seq {
				break
			}
		}
	}
	return slices.DeleteFunc(inKeyOrder(byKey), func(d Drift) bool { return !d.Gone && len(d.Diff) == 0 }), nil
}

// isDrift reports whether an object was seen with other fields, or seen to be gone.
func isDrift(seen journal.Outputs) bool {
	dropped := slices.ContainsFunc(seen.Effects, func(e journal.Effect) bool { return e.Kind == journal.DropEffect })
	vanished := dropped && seen.Step.Hook == ""
	return len(seen.Diff) > 0 || vanished
}

// standsIn reports whether what a refresh saw at entry seq is drift that s still has.
// An object that reckon only reads is free to change.
func standsIn(s *State, seen journal.Outputs, seq uint64) bool {
	o, exists := s.Current(seen.Step.Key)
	if seen.Status == "" { // it was gone
		declared, wanted := s.Declared(seen.Step.Key)
		return wanted && !exists && declared.Rules.Hook == nil
	}
	writtenSince := s.changed[o.OID] > seq
	return exists && o.Unverified && !o.Rules.ReadOnly && !writtenSince
}

// with adds a later sighting to d. A field that is back as it was drops out.
func (d Drift) with(e journal.Entry, seen journal.Outputs) Drift {
	next := Drift{Key: seen.Step.Key, Run: e.Run, Seq: e.Seq, Time: e.Time, Gone: seen.Status == "", Diff: d.Diff}
	for _, change := range seen.Diff {
		i := slices.IndexFunc(next.Diff, func(earlier resource.FieldChange) bool { return continues(change, earlier) })
		if i >= 0 {
			change.Before = next.Diff[i].Before
			next.Diff = slices.Delete(next.Diff, i, i+1)
		}
		whole := !change.Secret && !change.Shortened
		if !whole || !bytes.Equal(change.Before, change.After) {
			next.Diff = append(next.Diff, change)
		}
	}
	return next
}

// elementPath matches the path of a list's element, and gives that of the list.
var elementPath = regexp.MustCompile(`^(.+)\[\d+\]$`)

// continues reports whether a later change is to what an earlier one changed. An element
// that comes or goes may be a set's, so it is known by its content and not by its index.
func continues(later, earlier resource.FieldChange) bool {
	element := elementPath.FindStringSubmatch(later.Path)
	comesOrGoes := later.Before == nil || later.After == nil
	if element == nil || !comesOrGoes {
		return later.Path == earlier.Path
	}
	sameList := elementPath.MatchString(earlier.Path) && elementPath.FindStringSubmatch(earlier.Path)[1] == element[1]
	takesBack := bytes.Equal(later.Before, earlier.After) && (later.Before != nil || bytes.Equal(later.After, earlier.Before))
	return sameList && takesBack
}
