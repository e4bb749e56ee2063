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
		var out map[string]any
		for k, child := range t {
			if next, changed := Rewrite(child, f); changed {
				if out == nil {
					out = maps.Clone(t)
				}
				out[k] = next
			}
		}
		if out != nil {
			return out, true
		}
	case []any:
		var out []any
		for i, child := range t {
			if next, changed := Rewrite(child, f); changed {
				if out == nil {
					out = slices.Clone(t)
				}
				out[i] = next
			}
		}
		if out != nil {
			return out, true
		}
	default:
		if next, changed := f(v); changed {
			return next, true
		}
	}
	return v, false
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
		if _, ok := leaf.(T); ok {
			found = true
		} else if s, ok := leaf.(Secret); ok && Contains[T](s.value) {
			found = true
		}
	})
	return found
}
