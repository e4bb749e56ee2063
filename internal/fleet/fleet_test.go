package fleet_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon/internal/fleet"
)

// arrange reads members that are written like "web:db,net", and arranges them.
func arrange(members, waves string) ([]fleet.Member, error) {
	var given []fleet.Member
	for text := range strings.FieldsSeq(members) {
		name, needs, _ := strings.Cut(text, ":")
		given = append(given, fleet.Member{Name: name, Needs: strings.Split(needs, ",")})
	}
	if waves == "" {
		return fleet.Arrange(given, nil)
	}
	parsed, err := fleet.ParseWaves(waves)
	if err != nil {
		return nil, err
	}
	return fleet.Arrange(given, parsed)
}

func TestStacksFollowWhatTheyReadAndFillTheWaves(t *testing.T) {
	for _, c := range []struct{ members, waves, want string }{
		{"c b a", "", "c1 b1 a1"},
		{"web:db,other db:net net", "", "net1 db1 web1"},
		{"web:web,net net", "1", "net1 web2"},
		{"a b c d e", "1,10%,100%", "a1 b2 c2 d2 e2"},
		{"a b c d e", "1, 50%", "a1 b2 c2 d3 e3"},
		{"a b", "5,9", "a1 b1"},
		{"a:b b:c c:b", "", "circle, so none can go first: b -> c -> b;"},
		{"a", "2,2", "the wave 2 adds no stack"},
		{"a", "1,,3", `"" is neither`},
		{"a", "0", `"0" is neither`},
		{"a", "101%", `"101%" is neither`},
	} {
		members, err := arrange(c.members, c.waves)
		var places []string
		for _, member := range members {
			places = append(places, fmt.Sprint(member.Name, member.Wave))
		}
		isRight := strings.Join(places, " ") == c.want || (err != nil && strings.Contains(err.Error(), c.want))
		if !isRight {
			t.Errorf("%q in waves %q: got %v, %v; want %s", c.members, c.waves, places, err, c.want)
		}
	}
}

func TestAFailureHoldsBackItsReadersAndLaterWaves(t *testing.T) {
	members, err := arrange("canary net db:net web:db cdn late", "1,5")
	if err != nil {
		t.Fatal(err)
	}
	for _, atOnce := range []int{1, 2, 8} {
		var mu sync.Mutex
		var started []string
		held := fleet.Walk(members, atOnce, func(member fleet.Member) fleet.Verdict {
			mu.Lock()
			defer mu.Unlock()
			started = append(started, member.Name)
			if member.Name == "db" {
				return fleet.Failed
			}
			return fleet.Proceed
		})
		want := map[string]string{
			"web":  "it reads the outputs of db, which did not succeed",
			"late": "wave 2 did not succeed",
		}
		inOrder := started[0] == "canary" && slices.Index(started, "net") < slices.Index(started, "db")
		if !maps.Equal(held, want) || len(started) != 4 || !inOrder {
			t.Errorf("%d at once: started %v, and held %v", atOnce, started, held)
		}
	}
}

func TestNothingStartsAfterAHalt(t *testing.T) {
	members, err := arrange("a b c", "2")
	if err != nil {
		t.Fatal(err)
	}
	held := fleet.Walk(members, 1, func(fleet.Member) fleet.Verdict { return fleet.Halt })
	want := map[string]string{"b": "the command was stopped", "c": "the command was stopped"}
	if !maps.Equal(held, want) {
		t.Errorf("held %v", held)
	}
}
