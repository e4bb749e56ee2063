package link

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal/resource"
)

// replaceWith turns the ids in a resource's rule of that name into keys.
func (l *linker) replaceWith(rules resource.Rules, scope string) (keys []resource.Key, faults []error) {
	if len(rules.ReplaceWith) == 0 {
		return nil, nil
	}
	if why := neverReplaced(rules); why != "" {
		return nil, []error{fmt.Errorf("has reckon/replace-with, and is never replaced, since it is %s; remove the rule", why)}
	}
	if rules.SkipReplace {
		return nil, []error{errors.New("has both reckon/replace-with and reckon/skip-replace; remove one of the two")}
	}
	for _, id := range rules.ReplaceWith {
		key, err := l.lookup(l.within(scope, string(id)))
		if err != nil {
			faults = append(faults, fmt.Errorf("is to be replaced with %w; declare it, or remove it from reckon/replace-with", err))
			continue
		}
		if why := neverReplaced(l.byKey[key].Rules); why != "" {
			faults = append(faults, fmt.Errorf("is to be replaced with %s, which is %s; name a resource that is made and kept", key, why))
			continue
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.Compact(keys), faults
}

// neverReplaced says what kind of resource has no replacements, or "" for one that has.
func neverReplaced(rules resource.Rules) string {
	switch {
	case rules.Hook != nil:
		return "a hook"
	case rules.ReadOnly:
		return "only read"
	}
	return ""
}
