package object

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

var secretFields = []string{"data", "stringData"}

// isPublic reports whether a key of a Secret holds what the cluster fills in and
// shows to anyone. As a secret, a namespace's name would be masked in every message.
func isPublic(o Object, key string) bool {
	return (key == "namespace" || key == "ca.crt") && String(o, "type") == "kubernetes.io/service-account-token"
}

// MarkSecret marks each value of a Secret. Its keys stay readable, so that a diff
// can say which of them changed. Any other kind is returned as it is.
func MarkSecret(o Object) Object {
	if KindOf(o) != Secret {
		return o
	}
	o = maps.Clone(o)
	for _, field := range secretFields {
		switch values := o[field].(type) {
		case nil:
		case map[string]any:
			marked := make(map[string]any, len(values))
			for key, value := range values {
				marked[key] = value
				if !isPublic(o, key) {
					marked[key] = resource.NewSecret(value)
				}
			}
			o[field] = marked
		default:
			o[field] = resource.NewSecret(values)
		}
	}
	return o
}

// CheckSecret finds the faults in a Secret that a server would report by quoting
// the value. A value that holds a reference is not known yet, and passes.
func CheckSecret(o Object) error {
	for _, field := range secretFields {
		values := Map(o, field)
		v := Get(o, field)
		if v != nil && values == nil && !HasReference(v) {
			return fmt.Errorf("%s must be a map of keys to strings", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			at := resource.Path{field, key}
			value := Get(values, key)
			text, isText := value.(string)
			if value != nil && !isText {
				return fmt.Errorf("%s is not a string; put it in quotes", at)
			}
			if _, err := base64.StdEncoding.DecodeString(text); err != nil && field == "data" && !HasReference(text) {
				return fmt.Errorf("%s is not base64; encode it, or move it to stringData", at)
			}
		}
	}
	return nil
}

// HasReference reports whether any text in v refers to another resource.
func HasReference(v any) (found bool) {
	resource.Walk(resource.Reveal(v), func(leaf any) {
		text, _ := leaf.(string)
		found = found || strings.Contains(text, "${reckon:")
	})
	return found
}

// foldStringData moves stringData into data. The server keeps no stringData, so a
// key that was applied there could never be removed again.
func foldStringData(o Object) Object {
	for key, value := range Map(o, "stringData") {
		if _, unknown := value.(resource.Unknown); !unknown {
			value = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
		}
		o = With(o, value, "data", key)
	}
	return Without(o, nil, "stringData")
}
