package snapshot

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Release is a source that is a chart.
type Release struct {
	Source   string         `msgpack:"source" json:"source"`
	Chart    resource.Chart `msgpack:"chart" json:"chart"`
	Revision int            `msgpack:"revision" json:"revision"`
	// Since is the first run that worked on this revision.
	Since int `msgpack:"since" json:"sinceRun"`
}

// Releases lists the charts of the latest input, by source.
func (s *State) Releases() []Release { return ReleasesOf(s.head.Rollout) }

// ReleasesOf lists the charts of a rollout, by source.
func ReleasesOf(rollout journal.Rollout) (releases []Release) {
	for _, name := range slices.Sorted(maps.Keys(rollout.Sources)) {
		if source := rollout.Sources[name]; source.Chart != nil {
			releases = append(releases, Release{Source: name, Chart: *source.Chart, Revision: rollout.Releases[name].Revision, Since: source.Since})
		}
	}
	return releases
}

// SameInput reports whether two states of a stack have the same input, in the sources
// for which covers reports true.
func (s *State) SameInput(other *State, covers func(source string) bool) bool {
	for name, source := range s.head.Rollout.Sources {
		theirs := other.head.Rollout.Sources[name].Fingerprint
		bothKnown := source.Fingerprint != "" && theirs != ""
		if covers(name) && bothKnown && source.Fingerprint != theirs {
			return false
		}
	}
	within := func(a, b *State) bool {
		for key, d := range a.input {
			theirs, declared := b.input[key]
			sameContent := declared && d.Inputs == theirs.Inputs && d.Config == theirs.Config
			same := d.Equal(theirs) || sameContent && a.sharesUnrecordedRevision(b, d.Rules.Source)
			if covers(d.Rules.Source) && !same {
				return false
			}
		}
		return true
	}
	return within(s, other) && within(other, s)
}

// sharesUnrecordedRevision reports whether two states have a source at the same revision,
// and only one of them has a record of its input. Two versions of reckon wrote those,
// and may have derived different rules from the same files.
func (s *State) sharesUnrecordedRevision(other *State, source string) bool {
	ours := s.head.Rollout.Sources[source]
	theirs := other.head.Rollout.Sources[source]
	onlyOneRecorded := (ours.Fingerprint == "") != (theirs.Fingerprint == "")
	return onlyOneRecorded && cmp.Or(ours.Since, s.head.Rollout.Number) == cmp.Or(theirs.Since, other.head.Rollout.Number)
}

// A chart's values are a setting of its stack, whose body is
//
//	{values: all of them as one secret, secret: [path as a list of segments, ...]}
//
// All are sealed, since nobody can tell what a template makes of one. The paths say
// which stay masked for a reader who has the key.

// ValuesPrefix stands before a source's name in that of the setting with its values.
const ValuesPrefix = "values/"

// ValuesBody returns a chart's values as a stack keeps them.
func ValuesBody(values resource.Body) resource.Body {
	return resource.Body{"values": resource.NewSecret(values), "secret": secretPaths(values, nil)}
}

func secretPaths(v any, at []any) []any {
	paths := []any{}
	switch t := v.(type) {
	case resource.Secret:
		paths = append(paths, at)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(t)) {
			paths = append(paths, secretPaths(t[key], append(slices.Clip(at), key))...)
		}
	case []any:
		for i, item := range t {
			paths = append(paths, secretPaths(item, append(slices.Clip(at), strconv.Itoa(i)))...)
		}
	}
	return paths
}

// Values returns the values that a source's chart was given, without the chart's own
// defaults. Those that are secret are marked as such.
func (s *State) Values(source string, keys resource.Keyring) (resource.Body, error) {
	digest, ok := s.settings[ValuesPrefix+source]
	if !ok {
		return resource.Body{}, nil
	}
	if keys == nil {
		return nil, errors.New("a chart's values are sealed, and reading them takes the stack's key")
	}
	body, err := s.Body(digest, keys)
	if err != nil {
		return nil, err
	}
	values := resource.Reveal(body["values"])
	paths, _ := body["secret"].([]any)
	for _, path := range paths {
		segments, _ := path.([]any)
		values = markSecret(values, segments)
	}
	marked, _ := values.(resource.Body)
	return marked, nil
}

// DefaultsName returns the name under which a chart's own defaults are kept, in the same
// form as its values. It lies within the source, so whatever covers that covers them.
func DefaultsName(source string) string { return source + "/values.yaml" }

// Defaults returns the values of the values.yaml in a source's chart.
func (s *State) Defaults(source string, keys resource.Keyring) (resource.Body, error) {
	return s.Values(DefaultsName(source), keys)
}

// markSecret changes v, which has just been decoded.
func markSecret(v any, path []any) any {
	if len(path) == 0 {
		return resource.NewSecret(v)
	}
	segment, _ := path[0].(string)
	switch t := v.(type) {
	case map[string]any:
		t[segment] = markSecret(t[segment], path[1:])
	case []any:
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(t) {
			t[i] = markSecret(t[i], path[1:])
		}
	}
	return v
}

// HasSource reports whether the stack's input or its objects have a source of this name.
func (s *State) HasSource(name string) bool {
	return len(s.KeysOfSource(name)) > 0
}

// KeysOfSource lists the keys of a source's resources and objects, in order. A chart
// inside the source's folder counts as part of it.
func (s *State) KeysOfSource(name string) (keys []resource.Key) {
	belongs := func(rules resource.Rules) bool {
		return rules.Source == name || strings.HasPrefix(rules.Source, name+"/")
	}
	for key, d := range s.input {
		if belongs(d.Rules) {
			keys = append(keys, key)
		}
	}
	for _, o := range s.objects {
		if belongs(o.Rules) {
			keys = append(keys, o.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
