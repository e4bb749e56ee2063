package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// deployer loads one input after another, each with the one before as its past.
func deployer(t *testing.T) func(text string, after time.Duration) loaded {
	t.Helper()
	env := firstRun()
	return func(text string, after time.Duration) loaded {
		t.Helper()
		o := paths("-")
		o.Stdin, env.Now = strings.NewReader(text), noon.Add(after)
		in := loadIn(t, env, o)
		env.Previous = func() ([]spec.Resource, error) { return in.Resources, nil }
		return in
	}
}

func TestAVersionedObjectGetsANewNameWhenItChanges(t *testing.T) {
	const text = `{apiVersion: v1, kind: Secret, stringData: {v: "%d"}, metadata: {name: s, annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/num-versions: "2"}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  annotations: {kapp.k14s.io/versioned-explicit-ref: "{apiVersion: v1, kind: Secret, name: s}"}
spec: {volumes: [{name: s, secret: {secretName: s}}, {configMap: {name: s}}]}
`
	deploy := deployer(t)
	for _, step := range []struct {
		value int
		names string
	}{{1, "s-ver-1 p"}, {1, "s-ver-1 p"}, {2, "s-ver-2 p s-ver-1"}, {2, "s-ver-2 p s-ver-1"}, {1, "s-ver-3 p s-ver-2"}} {
		in := deploy(fmt.Sprintf(text, step.value), 0)
		var names []string
		for _, r := range in.Resources {
			names = append(names, r.Inputs["metadata"].(resource.Body)["name"].(string))
		}
		is(t, strings.Join(names, " "), `"`+step.names+`"`)
		pod := in.get("v1:Pod:p").Inputs
		is(t, pod["spec"], `{"volumes":[{"name":"s","secret":{"secretName":"`+names[0]+`"}},{"configMap":{"name":"s"}}]}`)
		if !strings.Contains(fmt.Sprint(pod["metadata"]), "name: "+names[0]) {
			t.Errorf("the explicit reference is stale: %v", pod["metadata"])
		}
	}
}

func TestANonceChangesEachTimeAndARenewalOnceItIsDue(t *testing.T) {
	text := configMap(`a, annotations: {kapp.k14s.io/nonce: ""}`) + "---\n" + configMap("b, annotations: {kapp.k14s.io/renew-duration: 1h}")
	deploy := deployer(t)
	first, soon, late := deploy(text, 0), deploy(text, time.Minute), deploy(text, time.Hour)
	same := func(a, b loaded, i int) bool { return resource.Equal(a.Resources[i].Inputs, b.Resources[i].Inputs) }
	if same(first, soon, 0) || !same(first, soon, 1) || same(soon, late, 1) || !first.Resources[0].Rendered {
		t.Errorf("got %v, then %v, then %v", first.Resources, soon.Resources, late.Resources)
	}
}

func TestKappsDefaultOrderIsOnlyForInputsWrittenForIt(t *testing.T) {
	const pod = "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}}\n"
	deploy := deployer(t)
	if r := deploy(configMap("a")+pod, 0).Resources[1].Rules; !r.IsZero() {
		t.Errorf("got %+v", r)
	}
	in := deploy(configMap("a, annotations: {kapp.k14s.io/change-group: x}")+pod, 0)
	const group = "change-groups.kapp.k14s.io/pod-related"
	if !slices.Contains(in.Resources[0].Rules.Groups, group) || !slices.Contains(in.Resources[1].Rules.Order, resource.OrderRule{Group: group, Soft: true}) {
		t.Errorf("got %+v", in.Resources)
	}
}

func TestAKappConfigIsReadAndNotDeployed(t *testing.T) {
	in := deployer(t)(`apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules: []
additionalLabels: {team: x}
waitRules:
  - conditionMatchers: [{type: Done, status: "True", success: true}]
    resourceMatchers: [{andMatcher: {matchers: [{customResourceMatcher: {}}, {hasNamespaceMatcher: {}}]}}]
changeGroupBindings:
  - {name: "all-{kind}", resourceMatchers: [{notMatcher: {matcher: {apiGroupKindMatcher: {apiGroup: "", kind: ConfigMap}}}}]}
---
{apiVersion: example.com/v1, kind: Thing, metadata: {name: t}}
---
`+configMap("a"), 0)
	in.has("example.com/v1:Thing:t", "v1:ConfigMap:a")
	thing, other := in.Resources[0], in.Resources[1]
	is(t, thing.Inputs["metadata"], `{"labels":{"team":"x"},"name":"t"}`)
	if !strings.Contains(thing.Rules.Readiness.Ready, `c.type == "Done"`) || thing.Rules.Groups[0] != "all-Thing" || other.Rules.Readiness != nil || slices.Contains(other.Rules.Groups, "all-ConfigMap") {
		t.Errorf("got %+v and %+v", thing.Rules, other.Rules)
	}
	if len(in.Warnings) != 1 || !strings.HasPrefix(in.Warnings[0].Error(), "standard input:3: rebaseRules") {
		t.Errorf("got %v", in.Warnings)
	}
}
