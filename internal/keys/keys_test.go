package keys

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
)

var among = []resource.Key{"deployment.apps/shop/web", "service/shop/web", "east:service/shop/web", "namespace/shop", "migrate", "a.b"}

func TestAKeyCanBeTypedTheShortWay(t *testing.T) {
	for pattern, want := range map[string]string{
		"deploy/web": "[deployment.apps/shop/web]", "Deployment/shop/web": "[deployment.apps/shop/web]", "ns/shop": "[namespace/shop]",
		"svc/web": "[service/shop/web east:service/shop/web]", "service/shop/web": "[service/shop/web]", "east:*": "[east:service/shop/web]",
		"mi?rate": "[migrate]", "a.*": "[a.b]",
	} {
		if got, err := Match(pattern, among); fmt.Sprint(got) != want {
			t.Errorf("%s matches %v, %v", pattern, got, err)
		}
	}
}

func TestAMissNamesTheNearestKey(t *testing.T) {
	if _, err := Match("deploy/wbe", among); err == nil || !strings.Contains(err.Error(), "(nearest: deployment.apps/shop/web)") {
		t.Errorf("got %v", err)
	}
}

func TestOneRefusesAPatternThatNamesSeveral(t *testing.T) {
	if _, err := One("svc/web", among); err == nil || !strings.Contains(err.Error(), "matches 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzAKeyMatchesItself(f *testing.F) {
	f.Add("c:job.batch/ns/a*", "[")
	f.Fuzz(func(t *testing.T, key, other string) {
		all := []resource.Key{resource.Key(key)}
		_, _ = Match(other, all)
		if got, err := Match(key, all); !slices.Equal(got, all) {
			t.Fatalf("%q matches %q, %v", key, got, err)
		}
	})
}
