package resource

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Body is the content of a resource.
type Body = map[string]any

// What stands in for a value that cannot be shown.
const (
	SecretMask  = "(secret)"
	UnknownMask = "(known after apply)"
)

// Secret is a value that must never be stored or shown in clear.
type Secret struct{ value any }

// NewSecret marks v as secret. An unknown value stays unknown.
func NewSecret(v any) any {
	switch v.(type) {
	case Secret, Sealed, Unknown:
		return v
	}
	return Secret{Reveal(v)}
}

// Format prints the mask, whatever the verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, SecretMask) }

// MarshalJSON gives the mask.
func (Secret) MarshalJSON() ([]byte, error) { return json.Marshal(SecretMask) }

// Sealed is a secret in its stored form. Without the key, all that it tells is
// whether it equals another.
type Sealed struct {
	// Key numbers the data key that Box was encrypted with.
	Key uint32 `msgpack:"key"`
	// MAC is a keyed digest of the value. It survives key rotation.
	MAC []byte `msgpack:"mac"`
	Box []byte `msgpack:"box"`
}

func (Sealed) String() string { return SecretMask }

// MarshalJSON gives the mask.
func (Sealed) MarshalJSON() ([]byte, error) { return json.Marshal(SecretMask) }

// Unknown is a value that is known only once another step has run.
type Unknown struct{}

func (Unknown) String() string { return UnknownMask }

// MarshalJSON gives the mask.
func (Unknown) MarshalJSON() ([]byte, error) { return json.Marshal(UnknownMask) }

// Reference is a value that comes from other resources. With one part it keeps
// the type of what it names; with more it is a string.
type Reference struct {
	Parts []Part `msgpack:"parts"`
}

// Part is a piece of a reference: literal text, or a path in another resource.
type Part struct {
	Text string `msgpack:"text,omitempty"`
	Key  Key    `msgpack:"key,omitempty"`
	Path Path   `msgpack:"path,omitempty"`
}

func (r Reference) String() string {
	var b strings.Builder
	for _, p := range r.Parts {
		if p.Key == "" {
			b.WriteString(p.Text)
		} else {
			fmt.Fprintf(&b, "${reckon:%s.%s}", p.Key, p.Path)
		}
	}
	return b.String()
}

// MarshalJSON gives the reference as it would be typed.
func (r Reference) MarshalJSON() ([]byte, error) { return json.Marshal(r.String()) }

// Rewrite returns v with every leaf for which f reports true replaced. A leaf is
// anything but a map or a list, so f sees a Secret whole. What is not changed is
// shared with v.
func Rewrite(v any, f func(leaf any) (any, bool)) (any, bool) {
	switch t := v.(type) {
	case map[string]any:
		rewritten := rewriteMap(t, f)
		if rewritten != nil {
			return rewritten, true
		}
	case []any:
		rewritten := rewriteList(t, f)
		if rewritten != nil {
			return rewritten, true
		}
	default:
		if rewritten, changed := f(v); changed {
			return rewritten, true
		}
	}
	return v, false
}

// rewriteMap returns a rewritten copy of fields, or nil if nothing in it changes.
func rewriteMap(fields map[string]any, f func(leaf any) (any, bool)) map[string]any {
	var rewritten map[string]any
	for key, child := range fields {
		next, changed := Rewrite(child, f)
		if !changed {
			continue
		}
		if rewritten == nil {
			rewritten = maps.Clone(fields)
		}
		rewritten[key] = next
	}
	return rewritten
}

// rewriteList returns a rewritten copy of list, or nil if nothing in it changes.
func rewriteList(list []any, f func(leaf any) (any, bool)) []any {
	var rewritten []any
	for i, child := range list {
		next, changed := Rewrite(child, f)
		if !changed {
			continue
		}
		if rewritten == nil {
			rewritten = slices.Clone(list)
		}
		rewritten[i] = next
	}
	return rewritten
}

// Walk calls f for every leaf of v, in no fixed order.
func Walk(v any, f func(leaf any)) {
	switch t := v.(type) {
	case map[string]any:
		for _, child := range t {
			Walk(child, f)
		}
	case []any:
		for _, child := range t {
			Walk(child, f)
		}
	default:
		f(v)
	}
}

// Reveal returns v with every Secret replaced by its value. It is for the last
// moment before a call to a target.
func Reveal(v any) any {
	out, _ := Rewrite(v, func(leaf any) (any, bool) {
		s, ok := leaf.(Secret)
		return s.value, ok
	})
	return out
}

// RevealBody is [Reveal] for a whole body.
func RevealBody(b Body) Body {
	out, _ := Reveal(b).(Body)
	return out
}

// Contains reports whether v holds a node of kind T, inside a secret or not.
func Contains[T Secret | Sealed | Unknown | Reference](v any) (found bool) {
	Walk(v, func(leaf any) {
		_, matches := leaf.(T)
		secret, isSecret := leaf.(Secret)
		if matches || (isSecret && Contains[T](secret.value)) {
			found = true
		}
	})
	return found
}
