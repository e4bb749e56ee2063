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
			if value = strings.TrimSpace(value); slices.Contains(keeper.values, value) {
				return keeper.key + ": " + value
			}
		}
	}
	return ""
}
