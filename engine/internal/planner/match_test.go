package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/journal/resource"
)

func TestWhichObjectAResourceContinues(t *testing.T) {
	for name, c := range map[string]struct{ objects, input, want string }{
		"its key":                             {"a, b", "a, c", "a=a c="},
		"its name, under any key":             {"a name=x", "b name=x", "b=a"},
		"its name before its key":             {"a name=x, b name=y", "a name=y, b name=x", "a=b b=a"},
		"not its key, under another name":     {"a name=x", "a name=y", "a="},
		"a deposed object, by its name":       {"a name=x deposed, a name=y", "b name=x", "b=a"},
		"a former key":                        {"a", "b formerly=a", "b=a"},
		"not a former key that is in use":     {"a", "a, b formerly=a", "a=a b="},
		"its own key before a former one":     {"a, b", "b formerly=a", "b=b"},
		"the object with its declared id":     {"a id=x", "b declares=x", "b=a"},
		"the object that declared its id":     {"a id=7 declares=x", "b declares=x", "b=a"},
		"not a declared id that is in use":    {"a id=x", "a, b declares=x", "a=a b="},
		"declared ids that have been swapped": {"a id=x, b id=y", "a declares=y, b declares=x", "a=b b=a"},
		"not an equal id alone":               {"a id=x", "b", "b="},
	} {
		var got []string
		for _, it := range matched(t, stateOf(t, list(c.objects)...), list(c.input)...) {
			got = append(got, fmt.Sprintf("%s=%s", it.Key, it.Object.Key))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestADeclaredIDAtAnotherAddressIsAnotherThing(t *testing.T) {
	items := itemsOf("b declares=x")
	elsewhere := func(*Item, resource.Object) bool { return false }
	problems := NewMatcher(stateOf(t, "a id=x"), items, Matching{SameAddress: elsewhere}).Match(items)
	if problems != nil || items[0].Object.OID != 0 {
		t.Errorf("b continues %s", items[0].Object.Key)
	}
}

func TestAPinnedObjectGoesBackToItsKey(t *testing.T) {
	state := stateOf(t, "b", "a")
	renamed, _ := state.Current("b")
	items := itemsOf("b", "a")
	problems := NewMatcher(state, items, Matching{Pins: map[resource.Key]resource.OID{"a": renamed.OID}}).Match(items)
	if problems != nil || items[0].Object.OID != 0 || items[1].Object.OID != renamed.OID {
		t.Errorf("b continues %q, and a continues %q", items[0].Object.Key, items[1].Object.Key)
	}
}

func TestTwoResourcesCannotHaveOneName(t *testing.T) {
	items := itemsOf("a name=x", "b name=x")
	problems := NewMatcher(stateOf(t), items, Matching{}).Match(items)
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "is x, and so is a") {
		t.Errorf("got %v", problems)
	}
}

func TestAResourceIsPlannedAfterWhatItRefersTo(t *testing.T) {
	items := itemsOf("c needs=b", "b needs=a", "a", "d needs=a")
	items[0].Want.Refers = []resource.Key{"b"}
	items[1].Want.Refers = []resource.Key{"a"}
	var got []string
	for _, wave := range Waves(items) {
		for _, it := range wave {
			got = append(got, string(it.Key))
		}
		got = append(got, "|")
	}
	if want := "a d | b | c |"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhichKeysATargetCovers(t *testing.T) {
	state := stateOf(t, "db", "app needs=db", "old needs=db")
	var resources []*link.Resource
	for _, it := range itemsOf("db", "app needs=db", "cache") {
		resources = append(resources, it.Want)
	}
	for want, targets := range map[string]Targets{
		"app cache db old": {},
		"db":               {Include: []string{"db"}},
		"app db old":       {Include: []string{"db"}, Dependents: true},
		"cache":            {Exclude: []string{"db"}, Dependents: true},
		"app cache":        {Include: []string{"*a*", "old"}, Exclude: []string{"old"}},
	} {
		selection, err := Select(targets, state, resources)
		covered := slices.DeleteFunc([]string{"app", "cache", "db", "old"}, func(key string) bool { return !selection.Covers(resource.Key(key)) })
		if err != nil || strings.Join(covered, " ") != want {
			t.Errorf("%+v covers %q, not %q: %v", targets, covered, want, err)
		}
	}
}
