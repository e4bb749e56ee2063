package undo

import (
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// This file holds what every rollback does, whether it was asked for or not.

// KeepProtection gives each resource of an earlier input the protection and retention
// that its object has now, so that going back lifts neither. pins is from [Trace.Pins].
func KeepProtection(now *snapshot.State, resources []*link.Resource, pins map[resource.Key]resource.OID) {
	for _, r := range resources {
		o, pinned := now.Object(pins[r.Key])
		if !pinned {
			o, _ = now.Current(r.Key)
			o.Key = r.Key
		}
		if r.Rules.ReadOnly || o.Rules.ReadOnly {
			continue
		}
		standing := planner.StandingProtection(now, o)
		r.Rules.Protect = r.Rules.Protect || standing.Protected
		r.Rules.Retain = r.Rules.Retain || standing.Retained
	}
}

// Irreversible lists what going back to past leaves as it is, or cannot bring back.
// Hooks count only in the sources for which goesBack reports true.
func Irreversible(past, now *snapshot.State, steps []plan.Step, goesBack func(source string) bool) (warnings spec.Problems) {
	run := past.LastRun().Number
	for _, o := range now.Objects() {
		if _, had := past.Object(o.OID); !had && o.Rules.Irreversible {
			warnings.Addf(spec.Pos{}, string(o.Key), "ran after run %d, and what it did is not undone", run)
		}
	}
	then, _ := past.Rollout()
	latest, _ := now.Rollout()
	hooksRanSince := latest.Number != then.Number && latest.Restores == 0
	for _, d := range now.Input() {
		if hooksRanSince && d.Rules.Hook != nil && goesBack(d.Rules.Source) {
			warnings.Addf(spec.Pos{}, string(d.Key), "is a hook, and whatever it did after run %d is not undone", run)
		}
	}
	for _, step := range steps {
		o, had := past.Current(step.Key)
		madeAnew := step.Action == plan.Create || step.Action == plan.Replace
		switch {
		case !had || !madeAnew:
		case o.Rules.Irreversible:
			warnings.Addf(spec.Pos{}, string(step.Key), "runs again, as it was declared in run %d", run)
		case o.Rules.Precious || o.Identity == "":
			warnings.Addf(spec.Pos{}, string(step.Key), "is made anew: the data and generated values that it had in run %d do not come back", run)
		}
	}
	return warnings
}
