package link

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// A source may declare one object several times, if all but one of these are hooks:
// the object is then one thing at one moment, and another at the next. The first
// declaration has the object's key. Each of the others is a variant, whose key has its
// number added, as in "configmap/gate#2".

// ObjectKey returns the key of the object that a declaration stands for.
func ObjectKey(d resource.Declaration) resource.Key {
	if !IsVariant(d.Rules) {
		return d.Key
	}
	return resource.Key(strings.TrimSuffix(string(d.Key), variantSuffix(d.Rules.Hook.Variant)))
}

// IsVariant reports whether a resource is a hook that shares its object with another.
func IsVariant(rules resource.Rules) bool { return rules.Hook != nil && rules.Hook.Variant != 0 }

func variantSuffix(number int) string { return fmt.Sprintf("#%d", number) }

// numberVariants gives each variant its number and its key. Any other drafts with the
// same key are left for the linker to merge or to refuse.
func numberVariants(drafts []*runtimes.Draft) {
	sharing := map[resource.Key][]*runtimes.Draft{}
	for _, d := range drafts {
		if d.Rules.Hook != nil {
			sharing[d.Key] = nil
		}
	}
	for _, d := range drafts {
		if group, hasHook := sharing[d.Key]; hasHook {
			sharing[d.Key] = append(group, d)
		}
	}

	for key, group := range sharing {
		ordinary := slices.IndexFunc(group, func(d *runtimes.Draft) bool { return d.Rules.Hook == nil })
		first := group[max(ordinary, 0)]
		number := 1
		for _, d := range group {
			if d.Rules.Hook == nil || d.Rules.Source != first.Rules.Source || resource.Equal(d.Inputs, first.Inputs) || d == first {
				continue
			}
			number++
			hook := *d.Rules.Hook
			hook.Variant = number
			d.Rules.Hook = &hook
			d.Key = key + resource.Key(variantSuffix(number))
		}
	}
}
