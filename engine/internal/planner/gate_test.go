package planner

import (
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// TestTheGateInEveryCombination goes through all combinations of the facts. For each,
// it checks the promises that the rows add up to, and that the first fitting row decided.
func TestTheGateInEveryCombination(t *testing.T) {
	switches := []func(*Facts){
		func(f *Facts) { f.NotOurs = "it is another's" },
		func(f *Facts) { f.SameAs = "twin" },
		func(f *Facts) { f.Wanted.Protected = true },
		func(f *Facts) { f.Wanted.Retained = true },
		func(f *Facts) { f.Standing.Protected = true },
		func(f *Facts) { f.Standing.Retained = true },
		func(f *Facts) { f.NeededBy = "user" },
		func(f *Facts) { f.OnlyRead = true },
		func(f *Facts) { f.Targeted = true },
		func(f *Facts) { f.Made = true },
		func(f *Facts) { f.Adopted = true },
		func(f *Facts) { f.Data.What = "a database" },
		func(f *Facts) { f.Data.Guarded = true },
		func(f *Facts) { f.Run.Rollback = true },
		func(f *Facts) { f.Run.Unreviewed = true },
		func(f *Facts) { f.Run.Resumed, f.Run.Unreviewed = true, true },
		func(f *Facts) { f.Approved = true },
		func(f *Facts) { f.LossApproved = true },
		func(f *Facts) { f.Run.Strict = true },
		func(f *Facts) { f.Run.AllowDelete = true },
	}
	decided := map[Rule]int{}
	for combination := range 1 << len(switches) {
		var facts Facts
		for i, turnOn := range switches {
			if combination&(1<<i) != 0 {
				turnOn(&facts)
			}
		}
		ruling := Gate(facts)
		decided[ruling.Rule]++
		if problem := brokenPromise(facts, ruling); problem != "" {
			t.Fatalf("%s: %+v gives %+v", problem, facts, ruling)
		}
	}
	for rule := range HoldsData + 1 {
		if decided[rule] == 0 {
			t.Errorf("row %d never decides", rule)
		}
	}
}

func brokenPromise(f Facts, ruling Ruling) string {
	retained := f.Wanted.Retained || (f.Run.Rollback && f.Standing.Retained)
	protected := f.Wanted.Protected || (f.Run.Rollback && f.Standing.Protected)
	adopted := f.Run.Unreviewed && f.Adopted
	neededLookup := f.OnlyRead && f.NeededBy != ""
	mustLetGo := f.NotOurs != "" || f.SameAs != "" || (retained || adopted) && !neededLookup

	guarded := f.Data.What != "" && (f.Data.Guarded || f.Run.Strict)
	mayGo := f.Made || f.Approved
	mayLoseData := !guarded || f.Run.AllowDelete || f.LossApproved
	unconsented := f.Run.Unreviewed && (!mayGo || !mayLoseData)
	mustStay := protected || f.NeededBy != "" || unconsented
	askedForInVain := (protected || (f.NeededBy != "" && f.Targeted)) && !neededLookup

	switch {
	case (ruling.Fate == LetGo) != mustLetGo:
		return "exactly what is another's, renamed, retained or only adopted is let go of"
	case mustLetGo:
		return ""
	case (ruling.Fate == Delete) == mustStay:
		return "exactly what is protected, needed or not consented to stays"
	case (ruling.Fate == Refuse) != (askedForInVain && !f.Run.Unreviewed):
		return "only a person is refused"
	case ruling.Fate == Delete && (ruling.Rule == HoldsData) != (f.Data.What != ""):
		return "data is marked"
	case ruling.Fate != Delete && ruling.Reason == "":
		return "whatever stays has a reason"
	}
	return ""
}

func TestTheUsersRuleHasTheLastWordOnData(t *testing.T) {
	database := runtimes.Data{What: "a database"}
	stated := func(holds bool) resource.Rules { return resource.Rules{HoldsData: &holds} }
	for name, c := range map[string]struct {
		reported runtimes.Data
		rules    []resource.Rules
		want     runtimes.Data
	}{
		"no rule":               {database, nil, database},
		"denied":                {database, []resource.Rules{stated(false)}, runtimes.Data{}},
		"claimed":               {runtimes.Data{}, []resource.Rules{stated(true)}, runtimes.Data{What: "data"}},
		"denied by a new input": {database, []resource.Rules{stated(true), stated(false)}, runtimes.Data{}},
		"claimed by the record": {runtimes.Data{}, []resource.Rules{stated(true), {}}, runtimes.Data{What: "data"}},
		"precious":              {runtimes.Data{}, []resource.Rules{{Precious: true}}, runtimes.Data{What: "data", Guarded: true}},
	} {
		if got := DataIn(c.reported, c.rules...); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
