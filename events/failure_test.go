package events

import (
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func TestTheFilterOfFailuresKeepsWhatWentWrong(t *testing.T) {
	subscription := Subscription{Failures: true, From: Start{Run: 3}}
	for _, c := range []struct {
		data Data
		run  int
		kept bool
	}{
		{StepFailed{Error: "refused"}, 3, true},
		{StepFailed{Error: "refused"}, 2, false},
		{StepFailed{Recovered: true}, 3, false},
		{StepFailed{Recovered: true, InDoubt: true}, 3, true},
		{Outputs{Failed: true}, 3, true},
		{Outputs{Status: resource.InDoubt}, 3, true},
		{Outputs{Status: resource.Ready}, 3, false},
		{PolicyViolation{Violation: journal.Violation{Mandatory: true}}, 3, true},
		{PolicyViolation{}, 3, false},
		{RunFinished{Result: journal.Failed}, 3, true},
		{RunFinished{Result: journal.InDoubt}, 3, true},
		{RunFinished{Result: journal.Cancelled}, 3, true},
		{RunFinished{Result: journal.Succeeded}, 3, false},
		{RunRefused{}, 0, true},
		{RunDied{}, 3, true},
		{StepFinished{}, 3, false},
		{OutputLine{}, 3, false},
	} {
		e := Event{Stack: "shop", Run: c.run, Data: c.data}
		if subscription.Wants(e) != c.kept {
			t.Errorf("%T%+v of run %d: want kept = %v", c.data, c.data, c.run, c.kept)
		}
		isListenedFor := slices.Contains(subscription.subjects(""), "*."+c.data.Type())
		if c.kept && !isListenedFor {
			t.Errorf("the subscription does not listen for %s", c.data.Type())
		}
	}
}

func TestEveryWitnessOfADeathGivesItTheSameID(t *testing.T) {
	first := Event{Journal: "j1", Run: 4, Time: time.Unix(1, 0), Data: RunDied{}}
	second := Event{Journal: "j1", Run: 4, Time: time.Unix(2, 0), Data: RunDied{}}
	later := Event{Journal: "j1", Run: 5, Time: time.Unix(2, 0), Data: RunDied{}}
	if first.ID() != second.ID() || first.ID() == later.ID() {
		t.Errorf("the ids are %s, %s and %s", first.ID(), second.ID(), later.ID())
	}
}
