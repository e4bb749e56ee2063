package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// chartValues holds the values of charts by source, as a stack keeps them.
//
// They do not pass through the session's codec. Each is sealed whole, so the codec
// would mask all of them in whatever the run prints.
type chartValues map[string]resource.Body

// valuesOf returns the values of the parts that are charts. The input must have been
// compiled, so that the session knows which text has ended up in a secret.
func (s *session) valuesOf(parts []spec.Part) chartValues {
	values := chartValues{}
	for _, part := range parts {
		if len(part.Values) > 0 {
			marked, _ := s.markSecrets(part.Values, "").(resource.Body)
			values[part.Name] = snapshot.ValuesBody(marked)
		}
		if len(part.Defaults) > 0 {
			values[snapshot.DefaultsName(part.Name)] = snapshot.ValuesBody(part.Defaults)
		}
	}
	return values
}

var (
	credentialKey = regexp.MustCompile(`(?i)passw|passphrase|pass$|secret|token|credential|(private|api|access|encryption|signing).?key`)
	// pointerKey matches a key that only says where a credential is, such as secretName.
	pointerKey = regexp.MustCompile(`(?i)^existing|(name|ref|path|file|url)$`)
)

// markSecrets marks the values that hold a known secret, or whose key names a credential.
func (s *session) markSecrets(value any, key string) any {
	switch t := value.(type) {
	case map[string]any:
		marked := make(map[string]any, len(t))
		for name, child := range t {
			marked[name] = s.markSecrets(child, name)
		}
		return marked
	case []any:
		marked := make([]any, len(t))
		for i, child := range t {
			marked[i] = s.markSecrets(child, key)
		}
		return marked
	case nil, bool:
		return value
	case string:
		if s.reporter.Redact(t) != t {
			return resource.NewSecret(t)
		}
	}
	if value != "" && credentialKey.MatchString(key) && !pointerKey.MatchString(key) {
		return resource.NewSecret(value)
	}
	return value
}

// valuesIn returns the values that a state has.
func (s *session) valuesIn(state *snapshot.State) (chartValues, error) {
	values := chartValues{}
	for name, digest := range state.Settings() {
		source, ok := strings.CutPrefix(name, snapshot.ValuesPrefix)
		if !ok {
			continue
		}
		body, err := state.Body(digest, s.stack.ring)
		if err != nil {
			return nil, err
		}
		values[source] = body
	}
	return values, nil
}

// valueChanges returns the entries that record the values of the sources which the
// plan's rollout covers, as far as they have changed.
func (p *Plan) valueChanges() (changes []finding, _ error) {
	s := p.session
	rollout := p.goal.rollout
	values := p.goal.values
	if rollout == nil || p.Forbidden() {
		return nil, nil
	}
	stored := s.stack.state.Settings()
	wanted := map[string]resource.Digest{}
	for name := range stored {
		if source, ok := strings.CutPrefix(name, snapshot.ValuesPrefix); ok {
			wanted[source] = resource.Digest{}
		}
	}
	for source, body := range values {
		digest, err := resource.Sum(body, s.stack.ring)
		if err != nil {
			return nil, err
		}
		wanted[source] = digest
	}

	for _, source := range slices.Sorted(maps.Keys(wanted)) {
		setting := journal.Setting{Name: snapshot.ValuesPrefix + source, Value: wanted[source]}
		if rollout.Covers(source) && stored[setting.Name] != setting.Value {
			changes = append(changes, finding{payload: setting, bodies: bodies.Set{setting.Value: values[source]}})
		}
	}
	return changes, nil
}

func (s *session) encodeValues(values chartValues) (map[string][]byte, error) {
	encoded := map[string][]byte{}
	for source, body := range values {
		data, err := resource.Encode(body, s.stack.ring)
		if err != nil {
			return nil, err
		}
		encoded[source] = data
	}
	return encoded, nil
}

func (s *session) decodeValues(encoded map[string][]byte) (chartValues, error) {
	values := chartValues{}
	for source, data := range encoded {
		body, err := resource.Decode(data, s.stack.ring)
		if err != nil {
			return nil, err
		}
		values[source] = body
	}
	return values, nil
}
