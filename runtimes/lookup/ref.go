package lookup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// ref is "ref://name[/more...][/property][?version=v]". Of two or more segments,
// the last is the property.
type ref struct{ name, property, version string }

func parseRef(text string) (ref, error) {
	fault := func(why string) (ref, error) {
		return ref{}, fmt.Errorf("%q %s; write ref://name, or ref://name/property?version=1", text, why)
	}
	rest, ok := strings.CutPrefix(text, "ref://")
	if !ok {
		return fault("is not a secret reference")
	}
	path, rawQuery, _ := strings.Cut(rest, "?")
	query, err := url.ParseQuery(rawQuery)
	r := ref{version: query.Get("version")}
	query.Del("version")
	if err != nil || len(query) > 0 {
		return fault("has a parameter other than version")
	}
	path, err = url.PathUnescape(path)
	if err != nil {
		return fault("has a bad % escape")
	}
	segments := strings.Split(path, "/")
	if slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return fault(`has a part that is empty, "." or ".."`)
	}
	if len(segments) > 1 {
		last := len(segments) - 1
		r.property = segments[last]
		segments = segments[:last]
	}
	r.name = strings.Join(segments, "/")
	return r, nil
}

// fromText returns the referenced part of a secret that is one text: all of it,
// or a property of the JSON object that it holds.
func (r ref) fromText(text string) (string, error) {
	if r.property == "" {
		return text, nil
	}
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		// The decoder's error is left out, since it would quote the secret.
		return "", fmt.Errorf("%s is not a JSON object, so it has no property %q", r.name, r.property)
	}
	return r.fromFields(fields)
}

// fromFields returns the referenced part of a secret that has fields. Anything but
// a string comes as JSON.
func (r ref) fromFields(fields map[string]any) (string, error) {
	var v any = fields
	if r.property != "" {
		var found bool
		v, found = resource.Lookup(fields, strings.Split(r.property, "."))
		if !found || v == nil {
			return "", fmt.Errorf("%s has no property %q; it has %q", r.name, r.property, slices.Sorted(maps.Keys(fields)))
		}
	}
	if text, ok := v.(string); ok {
		return text, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return "", errors.New("its value cannot be written as JSON")
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}
