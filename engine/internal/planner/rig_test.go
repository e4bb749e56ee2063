package planner

import (
	"cmp"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// The passes are tested on stacks that are written in words. An object or a resource is
// its key, followed by any of these:
//
//	name=X  id=X  declares=X  formerly=X  needs=X  weight=N  source=X
//	protected  retained  deposed  unready  tainted  excluded  create-first
//
// and, for a resource, the action that it is taken to have been given.

// words is one object or resource, parsed.
type words struct {
	key    resource.Key
	values map[string]string
}

func parse(line string) words {
	fields := strings.Fields(line)
	w := words{key: resource.Key(fields[0]), values: map[string]string{}}
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(field, "=")
		w.values[name] = cmp.Or(value, "true")
	}
	return w
}

func (w words) has(name string) bool { return w.values[name] != "" }

func (w words) rules() resource.Rules {
	rules := resource.Rules{Protect: w.has("protected"), Retain: w.has("retained"), DeclaredID: w.values["declares"], Source: w.values["source"]}
	rules.Weight, _ = strconv.Atoi(w.values["weight"])
	return rules
}

// stateOf returns a state with the given objects, made in that order.
func stateOf(t *testing.T, lines ...string) *snapshot.State {
	t.Helper()
	state := snapshot.New()
	writer := journal.NewWriter(nil, journal.Position{})
	add := func(payload journal.Payload) uint64 {
		entry, err := writer.Add(journal.Entry{Run: 1, Payload: payload}, state.Apply)
		if err != nil {
			t.Fatal(err)
		}
		return entry.Seq
	}
	add(journal.RunStarted{})
	for _, line := range lines {
		w := parse(line)
		o := resource.Object{Key: w.key, Identity: w.values["name"], ID: w.values["id"], Rules: w.rules(), Status: resource.Ready}
		for _, status := range []resource.Status{resource.Unready, resource.Tainted} {
			if w.has(string(status)) {
				o.Status = status
			}
		}
		if needed, ok := state.Current(resource.Key(w.values["needs"])); ok {
			o.Edges = []resource.Edge{{OID: needed.OID, Key: needed.Key}}
		}
		begin := Begin(journal.Create, o)
		o.OID = resource.OID(add(begin))
		effects := Made(o)
		if w.has("deposed") {
			effects = Updated(o)
		}
		add(journal.Success{Op: uint64(o.OID), Step: begin.Step, Effects: effects})
	}
	return state
}

// itemsOf returns an item for each of the given resources, not yet matched.
func itemsOf(lines ...string) []*Item {
	var items []*Item
	for _, line := range lines {
		w := parse(line)
		r := &link.Resource{Declaration: resource.Declaration{Key: w.key, Rules: w.rules()}}
		if w.has("needs") {
			r.Needs = []resource.Need{{Key: resource.Key(w.values["needs"])}}
		}
		if w.has("formerly") {
			r.Formerly = []resource.Key{resource.Key(w.values["formerly"])}
		}
		it := NewItem(r)
		it.New.Identity = w.values["name"]
		it.Excluded = w.has("excluded")
		it.CreateFirst = w.has("create-first")
		it.Action = plan.Unchanged
		for _, action := range plan.Actions() {
			if w.has(string(action)) {
				it.Action = action
			}
		}
		items = append(items, it)
	}
	return items
}

func atOneAddress(*Item, resource.Object) bool { return true }

// matched returns items for the given resources, each with the object that it continues.
func matched(t *testing.T, state *snapshot.State, lines ...string) []*Item {
	t.Helper()
	items := itemsOf(lines...)
	if problems := NewMatcher(state, items, Matching{SameAddress: atOneAddress}).Match(items); problems != nil {
		t.Fatal(problems)
	}
	return items
}

// list splits a list of objects or resources at its commas.
func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}
