package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
)

// planned takes a stack through pruning, the guard and ordering. Keys in leftOut are
// outside the run's targets.
func planned(t *testing.T, objects, input string, leftOut ...resource.Key) (*Schedule, error) {
	t.Helper()
	state := stateOf(t, list(objects)...)
	items := Prune(state, matched(t, state, list(input)...), func(o resource.Object) bool { return !slices.Contains(leftOut, o.Key) })
	guard := NewGuard(state, Consent{})
	items, problems := guard.Rule(items)
	problems = append(problems, CheckExcluded(state, items)...)
	if problems != nil {
		return nil, problems
	}
	guard.Mark(items)
	return Order(state, items, Ordering{})
}

func TestWhatIsPruned(t *testing.T) {
	for name, c := range map[string]struct {
		objects, input string
		leftOut        []resource.Key
		want           string
	}{
		"what the input does not name":    {"a, b", "a", nil, "unchanged a, delete b"},
		"what is left over":               {"a deposed, a", "a", nil, "unchanged a, delete a"},
		"an old name, by its successor":   {"a name=x", "a name=y create", nil, "replace a"},
		"not what is retained":            {"a retained", "", nil, "forget a"},
		"not what is protected":           {"a protected", "", nil, "is protected, and this run would delete it"},
		"not what the input protects":     {"a", "a protected replace", nil, "is protected, and this run would replace it"},
		"what the input stops protecting": {"a protected", "a replace", nil, "replace a"},
		"not what is outside the targets": {"a, b", "", []resource.Key{"b"}, "delete a"},
		"not what would strand another":   {"a, b needs=a", "", []resource.Key{"b"}, "would delete it and strand b"},
		"an old name later, if needed":    {"a name=x, b needs=a", "a name=y create, b excluded", nil, "create a"},
		"nothing that needs the unmade":   {"", "a excluded, b needs=a create", nil, "needs a, which is not in place"},
	} {
		schedule, err := planned(t, c.objects, c.input, c.leftOut...)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %q, want %q", name, err, c.want)
			}
			continue
		}
		var got []string
		for _, step := range schedule.Steps() {
			got = append(got, fmt.Sprint(step.Action, " ", step.Key))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatWaitsForWhat(t *testing.T) {
	const (
		needs   = "is skipped without"
		follows = "only follows"
		ignores = "does not wait for"
	)
	for _, c := range []struct{ objects, input, later, relation, earlier string }{
		{"", "a create, b needs=a create", "apply b", needs, "await a"},
		{"", "a create, b create", "apply b", ignores, "apply a"},
		{"", "a create weight=1, b create weight=2", "apply b", needs, "await a"},
		{"", "a create weight=1 source=x, b create weight=2 source=y", "apply b", ignores, "apply a"},
		{"a, b needs=a", "", "remove a", needs, "remove b"},
		{"a, b needs=a", "b update", "remove a", needs, "await b"},
		{"a, b", "b update", "remove a", follows, "await b"},
		{"a", "a replace", "apply a", needs, "remove a"},
		{"a", "a replace create-first", "remove a", needs, "await a"},
		{"a, b needs=a", "a replace create-first, b needs=a update", "remove a", needs, "await b"},
		// An object with no name may be the very reason why the create of another fails.
		{"a", "b create", "remove a", needs, "apply b"},
		{"a name=x", "b name=y create", "remove a", follows, "apply b"},
		// Nor does an object go when a doubt keeps what may be its successor from being tried.
		{"a name=x", "c name=z in-doubt, b name=y needs=c create", "remove a", needs, "apply b"},
		{"a name=x", "c name=z in-doubt source=s, b name=y needs=c create source=s", "remove a", follows, "apply b"},
	} {
		schedule, err := planned(t, c.objects, c.input)
		if err != nil {
			t.Fatal(err)
		}
		got := ignores
		if leadsTo(schedule, c.earlier, c.later, false) {
			got = needs
		} else if leadsTo(schedule, c.earlier, c.later, true) {
			got = follows
		}
		if got != c.relation {
			t.Errorf("from %q to %q: %s %s %s, but should be: %s", c.objects, c.input, c.later, got, c.earlier, c.relation)
		}
	}
}

// leadsTo reports whether there is a path between two nodes, such as "remove a".
func leadsTo(s *Schedule, from, to string, throughOrderOnly bool) bool {
	phases := map[Phase]string{Apply: "apply", Await: "await", Remove: "remove"}
	is := func(index int, name string) bool {
		node := s.Nodes[index]
		return node.Item != nil && phases[node.Phase]+" "+string(node.Item.Key) == name
	}
	reached := map[int]bool{}
	for _, index := range s.Sorted {
		if reached[index] && is(index, to) {
			return true
		}
		for _, edge := range s.Out[index] {
			if (reached[index] || is(index, from)) && (throughOrderOnly || !edge.OrderOnly) {
				reached[edge.To] = true
			}
		}
	}
	return false
}

func TestACycleIsRefusedWithItsPath(t *testing.T) {
	_, err := planned(t, "", "a create weight=1 needs=b, b create weight=2")
	if err == nil || !strings.Contains(err.Error(), "the start of weight 2 of the main stage -> b") {
		t.Errorf("got %v", err)
	}
}

func TestAMassDeleteIsMoreThanHalfOfTenOrMore(t *testing.T) {
	for _, c := range []struct {
		objects, kept int
		want          bool
	}{{9, 0, false}, {10, 5, false}, {10, 4, true}, {11, 5, true}} {
		var keys []string
		for i := range c.objects {
			keys = append(keys, fmt.Sprint("thing-", i))
		}
		state := stateOf(t, keys...)
		items := Prune(state, matched(t, state, keys[:c.kept]...), func(resource.Object) bool { return true })
		if _, _, got := MassDelete(state, items); got != c.want {
			t.Errorf("keeping %d of %d: got %v", c.kept, c.objects, got)
		}
	}
}
