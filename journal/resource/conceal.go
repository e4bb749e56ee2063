package resource

import (
	"maps"
	"slices"
)

// Conceal carries secrecy from sources over to b, which a target derived from
// them: a value becomes secret if it stands where a source has a secret, or if
// it contains one.
func Conceal(b Body, sources ...Body) Body {
	var secrets Redactor
	var concealed any = b
	for _, source := range sources {
		if Contains[Secret](source) {
			secrets.Learn(source)
			concealed = concealLike(concealed, source)
		}
	}
	body, _ := concealed.(Body)
	return secrets.Conceal(body)
}

// concealLike returns v with each part marked secret that is secret at the same
// place in source.
func concealLike(v, source any) any {
	if _, ok := v.(missing); ok {
		return v
	}
	switch source := source.(type) {
	case Secret, Sealed:
		return NewSecret(v)
	case map[string]any:
		if fields, ok := v.(map[string]any); ok && fields != nil {
			return concealMapLike(fields, source)
		}
	case []any:
		if list, ok := v.([]any); ok {
			return concealListLike(list, source)
		}
	}
	return v
}

func concealMapLike(fields, source map[string]any) map[string]any {
	fields = maps.Clone(fields)
	for key, child := range fields {
		fields[key] = concealLike(child, source[key])
	}
	return fields
}

// concealListLike pairs elements by name where they have one, and else by index.
func concealListLike(list, source []any) []any {
	list = slices.Clone(list)
	named := byName(source)
	for i, child := range list {
		if counterpart, ok := named[nameSegment(child)]; ok {
			list[i] = concealLike(child, counterpart)
		} else if i < len(source) {
			list[i] = concealLike(child, source[i])
		}
	}
	return list
}
