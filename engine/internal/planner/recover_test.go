package planner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// TestTheRecoveryTable folds the answer to every pending verb under every presence.
func TestTheRecoveryTable(t *testing.T) {
	presences := []runtimes.Presence{runtimes.Absent, runtimes.Present, runtimes.Foreign, runtimes.Terminating, runtimes.CannotTell}
	for verb, row := range map[journal.Verb][]string{
		journal.Create: {"failure watched", "success unready new watched", "failure watched", "success tainted new watched", "failure pending"},
		journal.Update: {"failure", "failure unready old", "failure", "failure tainted old", "failure ready old trusted pending"},
		journal.Delete: {"success", "failure ready old", "success", "failure tainted old", "failure ready old trusted pending"},
		journal.Record: {"failure ready old trusted", "failure ready old trusted", "failure ready old trusted", "failure ready old trusted", "failure ready old trusted"},
	} {
		for i, presence := range presences {
			if got := settled(t, verb, presence); got != row[i] {
				t.Errorf("a pending %s with presence %d ends as %q, not %q", verb, presence, got, row[i])
			}
		}
	}
}

func settled(t *testing.T, verb journal.Verb, presence runtimes.Presence) string {
	t.Helper()
	state, w := snapshot.New(), journal.NewWriter(nil, journal.Position{})
	add := func(p journal.Payload) uint64 {
		e, err := w.Add(journal.Entry{Run: 1, Payload: p}, state.Apply)
		if err != nil {
			t.Fatal(err)
		}
		return e.Seq
	}
	add(journal.RunStarted{})
	o := resource.Object{Key: "a", Identity: "a", Type: "old", Version: "1", Status: resource.Ready}
	if verb != journal.Create {
		o.OID = resource.OID(add(journal.Begin{Step: Label(journal.Create, o), Object: o}))
		add(journal.Success{Op: uint64(o.OID), Step: Label(journal.Create, o), Effects: Made(o)})
	}
	o.Type = "new"
	op, _ := state.Op(add(journal.Begin{Step: Label(verb, o), Object: o}))
	answer := Recover(state, op, Observation{Live: runtimes.Live{Presence: presence, Late: true}}, "cause")
	add(answer)

	words := []string{answer.Kind()}
	if o, ok := state.Current("a"); ok {
		words = append(words, fmt.Sprint(o.Status, " ", o.Type))
	}
	current, _ := state.Current("a")
	for i, is := range []bool{current.Version != "", len(state.Watched()) > 0, len(state.Pending()) > 0} {
		if is {
			words = append(words, []string{"trusted", "watched", "pending"}[i])
		}
	}
	return strings.Join(words, " ")
}
