package object

import (
	"slices"
	"strings"
)

// keepers are the annotations by which other tools are told to leave an object in
// place, with the values that say so.
var keepers = []struct {
	key    string
	values []string
}{
	{"helm.sh/resource-policy", []string{"keep"}},
	{"werf.io/resource-policy", []string{"keep", "skip-delete"}},
	{"kapp.k14s.io/delete-strategy", []string{"orphan"}},
}

// KeptBy returns an annotation of live, as "key: value", that asks for it not to be
// deleted, or "". One that manifest states as well does not count.
func KeptBy(live, manifest Object) string {
	for _, keeper := range keepers {
		stated := Annotation(live, keeper.key)
		if stated == Annotation(manifest, keeper.key) {
			continue
		}
		for value := range strings.SplitSeq(strings.ToLower(stated), ",") {
			value = strings.TrimSpace(value)
			if slices.Contains(keeper.values, value) {
				return keeper.key + ": " + value
			}
		}
	}
	return keptByArgo(live)
}

// keptByArgo returns Argo CD's annotation that asks for live not to be deleted, or "".
// It counts even if the manifest states it, since the first release of reckon made no
// rule of it. A hook is deleted whatever its sync options say.
func keptByArgo(live Object) string {
	const key = "argocd.argoproj.io/sync-options"
	if Annotation(live, "argocd.argoproj.io/hook") != "" || Annotation(live, "helm.sh/hook") != "" {
		return ""
	}
	for option := range strings.SplitSeq(Annotation(live, key), ",") {
		option = strings.TrimSpace(option)
		if option == "Prune=false" || option == "Delete=false" {
			return key + ": " + option
		}
	}
	return ""
}
