package planner

import (
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/journal/resource"
)

// Steady returns the resources of an unchanged source, given two loads of it and what
// the journal has. A value on which the loads agree follows from the input, and is
// taken. One on which they differ came from chance, from the clock or from the
// source's own live objects, and stays as it was recorded.
//
// The caller must make the digests of the result anew.
func Steady(first, second, recorded []*link.Resource) (steady []*link.Resource) {
	inSecond := byKey(second)
	inJournal := byKey(recorded)
	taken := map[resource.Key]bool{}
	for _, r := range first {
		other, inBoth := inSecond[r.Key]
		if !inBoth {
			continue
		}
		if before, ok := inJournal[r.Key]; ok && r.Inputs != other.Inputs {
			merged := *r
			merged.Body, _ = steadyValue(r.Body, other.Body, before.Body).(resource.Body)
			merged.Refers = link.Referenced(merged.Body, merged.ConfigBody)
			r = &merged
		}
		steady = append(steady, r)
		taken[r.Key] = true
	}

	// If the loads differ even in which resources there are, none may be dropped.
	if len(steady) == len(first) && len(steady) == len(second) {
		return steady
	}
	for _, r := range recorded {
		if !taken[r.Key] {
			steady = append(steady, r)
		}
	}
	// What leads to a name that was made up anew has to lead to the recorded one.
	for i, r := range steady {
		if before, ok := inJournal[r.Key]; ok && taken[r.Key] {
			withOldEdges := *r
			withOldEdges.Needs = before.Needs
			withOldEdges.Rules.Weight = before.Rules.Weight
			steady[i] = &withOldEdges
		}
	}
	return steady
}

func byKey(resources []*link.Resource) map[resource.Key]*link.Resource {
	index := make(map[resource.Key]*link.Resource, len(resources))
	for _, r := range resources {
		index[r.Key] = r
	}
	return index
}

func steadyValue(first, second, recorded any) any {
	if resource.Equal(first, second) {
		return first
	}
	switch a := first.(type) {
	case map[string]any:
		b, secondIsMap := second.(map[string]any)
		old, recordedIsMap := recorded.(map[string]any)
		if secondIsMap && recordedIsMap {
			return steadyMap(a, b, old)
		}
	case []any:
		b, _ := second.([]any)
		old, _ := recorded.([]any)
		if len(a) == len(b) && len(a) == len(old) {
			items := slices.Clone(a)
			for i := range items {
				items[i] = steadyValue(a[i], b[i], old[i])
			}
			return items
		}
	}
	return recorded
}

func steadyMap(first, second, recorded map[string]any) map[string]any {
	steady := map[string]any{}
	for key, value := range first {
		other, inBoth := second[key]
		old, wasRecorded := recorded[key]
		switch {
		case inBoth && wasRecorded:
			steady[key] = steadyValue(value, other, old)
		case inBoth:
			steady[key] = value
		}
	}
	if len(steady) == len(first) && len(steady) == len(second) {
		return steady
	}
	for key, old := range recorded {
		if _, taken := steady[key]; !taken {
			steady[key] = old
		}
	}
	return steady
}
