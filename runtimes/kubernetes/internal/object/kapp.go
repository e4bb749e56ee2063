package object

import (
	"slices"

	"github.com/reckon/reckon/journal/resource"
)

var kappLabels = []string{KappApp, KappAssociation}

// kappSites are where kapp adds its labels inside a spec.
var kappSites = [][]string{
	{"spec", "selector", "matchLabels"},
	{"spec", "template", "metadata", "labels"},
	{"spec", "jobTemplate", "spec", "template", "metadata", "labels"},
}

// KeepKappLabels copies into want the labels that kapp put in the selectors and
// templates of live. Selectors cannot change, and a changed template restarts Pods.
func KeepKappLabels(want, live Object) Object {
	for _, site := range kappSites {
		want = copyKappLabels(want, live, site)
	}
	// A plain selector can change. Once its author changes it, it is theirs alone.
	selector := Map(want, "spec", "selector")
	if len(selector) > 0 &&
		resource.Equal(selector, Without(Map(live, "spec", "selector"), nil, kappLabels...)) {
		want = copyKappLabels(want, live, []string{"spec", "selector"})
	}
	claims := List(want, "spec", "volumeClaimTemplates")
	liveClaims := List(live, "spec", "volumeClaimTemplates")
	if len(claims) == 0 || len(claims) != len(liveClaims) {
		return want
	}
	claims = slices.Clone(claims)
	for i := range claims {
		claim := Map(claims[i])
		if claim != nil {
			claims[i] = copyKappLabels(claim, Map(liveClaims[i]), labels)
		}
	}
	return With(want, claims, "spec", "volumeClaimTemplates")
}

// SelectsByKappLabel reports whether the Pods of a live workload carry kapp's label.
func SelectsByKappLabel(live Object) bool {
	return String(live, "spec", "selector", "matchLabels", KappApp) != ""
}

func copyKappLabels(want, live Object, site []string) Object {
	for _, label := range kappLabels {
		path := append(slices.Clip(site), label)
		value := String(live, path...)
		if value != "" && Get(want, path...) == nil {
			want = With(want, value, path...)
		}
	}
	return want
}
