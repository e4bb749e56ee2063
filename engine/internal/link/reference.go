package link

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

const opening = "${reckon:"

// rewrite applies f to every leaf of b, inside secrets too. Of several errors it returns
// the one whose message sorts first, so that the order of a map does not show.
func rewrite(b resource.Body, f func(leaf any) (any, bool, error)) (resource.Body, error) {
	var first error
	var visit func(leaf any) (any, bool)
	visit = func(leaf any) (any, bool) {
		if _, ok := leaf.(resource.Secret); ok {
			inner, changed := resource.Rewrite(resource.Reveal(leaf), visit)
			return resource.NewSecret(inner), changed
		}
		next, changed, err := f(leaf)
		if err == nil {
			return next, changed
		}
		if first == nil || err.Error() < first.Error() {
			first = err
		}
		return nil, false
	}
	out, _ := resource.Rewrite(b, visit)
	body, _ := out.(resource.Body)
	return body, first
}

// Names turns the text between the braces of a reference into a key and a path.
type Names func(expression string) (resource.Part, error)

// Parse returns b with its references parsed and its escapes undone.
func Parse(b resource.Body, names Names) (resource.Body, error) {
	return rewrite(b, func(leaf any) (any, bool, error) {
		text, ok := leaf.(string)
		if !ok || !strings.Contains(text, opening) {
			return nil, false, nil
		}
		v, err := parse(text, names)
		return v, true, err
	})
}

func parse(text string, names Names) (any, error) {
	var ref resource.Reference
	var literal string
	for {
		before, rest, found := strings.Cut(text, opening)
		literal += before
		if !found {
			break
		}
		if strings.HasSuffix(before, "$") {
			// This is an escape, whose first "$" is already in the literal.
			literal += opening[1:]
			text = rest
			continue
		}
		expression, after, closed := strings.Cut(rest, "}")
		if !closed {
			return nil, errors.New(`a reference that starts with "${reckon:" has no closing brace; close it, or write "$${reckon:" for the literal text`)
		}
		part, err := names(expression)
		if err != nil {
			return nil, err
		}
		if literal != "" {
			ref.Parts = append(ref.Parts, resource.Part{Text: literal})
		}
		ref.Parts = append(ref.Parts, part)
		literal = ""
		text = after
	}
	if len(ref.Parts) == 0 {
		return literal, nil
	}
	if literal != "" {
		ref.Parts = append(ref.Parts, resource.Part{Text: literal})
	}
	return ref, nil
}

// Text is the inverse of [Parse].
func Text(b resource.Body) resource.Body {
	escape := func(s string) string { return strings.ReplaceAll(s, opening, "$"+opening) }
	out, _ := rewrite(b, func(leaf any) (any, bool, error) {
		switch t := leaf.(type) {
		case string:
			return escape(t), strings.Contains(t, opening), nil
		case resource.Reference:
			var escaped resource.Reference
			for _, p := range t.Parts {
				p.Text = escape(p.Text)
				escaped.Parts = append(escaped.Parts, p)
			}
			return escaped.String(), true, nil
		}
		return nil, false, nil
	})
	return out
}

// Referenced lists the keys that the bodies refer to, in no fixed order.
func Referenced(bodies ...resource.Body) (keys []resource.Key) {
	for _, b := range bodies {
		resource.Walk(resource.Reveal(b), func(leaf any) {
			ref, _ := leaf.(resource.Reference)
			for _, p := range ref.Parts {
				if p.Key != "" {
					keys = append(keys, p.Key)
				}
			}
		})
	}
	return keys
}

// Values gives the value that one part of a reference names.
type Values func(resource.Part) (any, error)

// Resolve returns b with values in place of its references. Text made from a
// secret is secret, and text made from an unknown value is unknown. It fails as soon
// as the values pass the limit for one resource.
func Resolve(b resource.Body, values Values) (resource.Body, error) {
	values = limited(values)
	return rewrite(b, func(leaf any) (any, bool, error) {
		ref, ok := leaf.(resource.Reference)
		if !ok {
			return nil, false, nil
		}
		if len(ref.Parts) == 1 {
			v, err := values(ref.Parts[0])
			return v, true, err
		}
		v, err := interpolate(ref, values)
		return v, true, err
	})
}

// limited returns values that fail once they have given more than one resource may take.
func limited(values Values) Values {
	var given size
	var tooLarge error
	return func(p resource.Part) (any, error) {
		if tooLarge != nil {
			return nil, tooLarge
		}
		v, err := values(p)
		if err != nil {
			return nil, err
		}
		given = given.plus(sizeOf(v))
		tooLarge = given.checkResource()
		return v, tooLarge
	}
}

func interpolate(ref resource.Reference, values Values) (any, error) {
	var text strings.Builder
	var secret, unknown bool
	for _, p := range ref.Parts {
		if p.Key == "" {
			text.WriteString(p.Text)
			continue
		}
		v, err := values(p)
		if err != nil {
			return nil, err
		}
		secret = secret || resource.Contains[resource.Secret](v)
		unknown = unknown || resource.Contains[resource.Unknown](v)
		switch t := resource.Reveal(v).(type) {
		case string:
			text.WriteString(t)
		case nil:
			return nil, fmt.Errorf("%s of %s is null, and cannot be part of a string", p.Path, p.Key)
		default:
			encoded, err := json.Marshal(t)
			if err != nil {
				return nil, fmt.Errorf("%s of %s cannot be part of a string: %w", p.Path, p.Key, err)
			}
			text.Write(encoded)
		}
	}
	switch {
	case unknown:
		return resource.Unknown{}, nil
	case secret:
		return resource.NewSecret(text.String()), nil
	}
	return text.String(), nil
}

// Fits reports whether a value is what resolving a template could give, for some values of
// its references.
func Fits(value, template any) bool {
	value = resource.Reveal(value)
	switch template := resource.Reveal(template).(type) {
	case map[string]any:
		fields, isMap := value.(map[string]any)
		return isMap && maps.EqualFunc(fields, template, Fits)
	case []any:
		elements, isList := value.([]any)
		return isList && slices.EqualFunc(elements, template, Fits)
	case resource.Reference:
		text, isText := value.(string)
		return len(template.Parts) == 1 || isText && patternOf(template).MatchString(text)
	default:
		return resource.Equal(value, template)
	}
}

func patternOf(ref resource.Reference) *regexp.Regexp {
	var pattern strings.Builder
	for _, part := range ref.Parts {
		if part.Key == "" {
			pattern.WriteString(regexp.QuoteMeta(strings.ToValidUTF8(part.Text, "")))
		} else {
			pattern.WriteString(".*")
		}
	}
	return regexp.MustCompile("(?s)^" + pattern.String() + "$")
}
