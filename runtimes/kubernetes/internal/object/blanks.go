package object

import (
	"maps"
	"slices"

	"github.com/reckon/reckon/journal/resource"
)

// KeepBlanks returns inputs with an empty string for each null that the live object
// already has as one. Helm and kubectl create store a null that way. Taking the entry
// away would change a selector, which cannot be changed, or remove a key that a Pod reads.
//
// A null that the earlier inputs did not have asks for a removal, and stays a null. An
// object that is being adopted has no earlier inputs.
func KeepBlanks(inputs, earlier, live resource.Body) resource.Body {
	if earlier == nil {
		earlier = inputs
	}
	live = resource.RevealBody(live)
	if KindOf(inputs) == Secret {
		live = With(live, live["data"], "stringData")
	}
	return Map(keepBlanks(resource.RevealBody(inputs), resource.RevealBody(earlier), live))
}

func keepBlanks(now, earlier, live any) any {
	switch now := now.(type) {
	case map[string]any:
		kept := maps.Clone(now)
		for key, value := range now {
			before, stated := Map(earlier)[key]
			stillNull := value == nil && stated && before == nil
			if stillNull && Get(live, key) == "" {
				kept[key] = ""
			} else {
				kept[key] = keepBlanks(value, before, Get(live, key))
			}
		}
		return kept
	case []any:
		kept := slices.Clone(now)
		for i := range min(len(now), len(List(earlier)), len(List(live))) {
			kept[i] = keepBlanks(now[i], List(earlier)[i], List(live)[i])
		}
		return kept
	}
	return now
}
