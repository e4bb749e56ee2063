package resource

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path leads into a body. A segment is a map key, a list index, or "name=x" for
// the list element with that name.
type Path []string

var (
	plainSegment   = regexp.MustCompile(`^[A-Za-z_*][\w*-]*$`)
	bracketSegment = regexp.MustCompile(`^(\d+|name=[\w.-]+)$`)
)

// String writes p as in `spec.ports[0].port` or `metadata.labels["a.b/c"]`.
func (p Path) String() string {
	var b strings.Builder
	for i, s := range p {
		switch {
		case plainSegment.MatchString(s):
			if i > 0 {
				b.WriteByte('.')
			}
			b.WriteString(s)
		case bracketSegment.MatchString(s):
			b.WriteString("[" + s + "]")
		default:
			b.WriteString("[" + strconv.Quote(s) + "]")
		}
	}
	return b.String()
}

// ParsePath reads what [Path.String] writes.
func ParsePath(text string) (Path, error) {
	var p Path
	rest := text
	for {
		segment, after, err := cutSegment(rest)
		if err != nil {
			return nil, fmt.Errorf(`path %q: %w; write it like spec.ports[0].port or data["tls.crt"]`, text, err)
		}
		p = append(p, segment)
		if after == "" {
			return p, nil
		}
		rest = strings.TrimPrefix(after, ".")
	}
}

// cutSegment returns the first segment of a written path, and what follows it.
func cutSegment(s string) (segment, rest string, err error) {
	inner, bracketed := strings.CutPrefix(s, "[")
	switch {
	case bracketed && strings.HasPrefix(inner, `"`):
		quoted, err := strconv.QuotedPrefix(inner)
		rest, closed := strings.CutPrefix(inner[len(quoted):], "]")
		if err != nil || !closed {
			return "", "", errors.New("a quoted key is not closed")
		}
		segment, err = strconv.Unquote(quoted)
		return segment, rest, err
	case bracketed:
		var closed bool
		segment, rest, closed = strings.Cut(inner, "]")
		if !closed {
			return "", "", errors.New("a bracket is not closed")
		}
	default:
		segment = s
		i := strings.IndexAny(s, ".[")
		if i >= 0 {
			segment = s[:i]
			rest = s[i:]
		}
	}
	if segment == "" {
		return "", "", errors.New("a part is empty")
	}
	return segment, rest, nil
}

// Lookup returns the value at p. Whatever lies inside a secret is secret, and
// whatever lies inside an unknown is unknown. A map key with dots is also found
// when p spells it as several segments.
func Lookup(v any, p Path) (any, bool) {
	if len(p) == 0 {
		return v, true
	}
	switch t := v.(type) {
	case Unknown, Sealed:
		return t, true
	case Secret:
		if inner, ok := Lookup(t.value, p); ok {
			return NewSecret(inner), true
		}
	case map[string]any:
		for n := 1; n <= len(p); n++ {
			child, ok := t[strings.Join(p[:n], ".")]
			if !ok {
				continue
			}
			if found, ok := Lookup(child, p[n:]); ok {
				return found, true
			}
		}
	case []any:
		for i, child := range t {
			if selects(p[0], i, child) {
				return Lookup(child, p[1:])
			}
		}
	}
	return nil, false
}

// selects reports whether a segment names the element that is at index in its list.
func selects(segment string, index int, element any) bool {
	if name, ok := strings.CutPrefix(segment, "name="); ok {
		return nameOf(element) == name
	}
	return segment == strconv.Itoa(index)
}

func nameOf(element any) string {
	m, _ := element.(map[string]any)
	name, _ := m["name"].(string)
	return name
}

// nameSegment returns the path segment that selects a list element by its name.
func nameSegment(element any) string { return "name=" + nameOf(element) }
