package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// A required pack is a setting of its stack, whose body is
//
//	{format: 1, source: the text of pack.yaml, settings: {name: value}, levels: {rule: level}}
const settingPrefix = "policy/"

// SettingName returns the name under which a stack keeps a pack that it requires.
func SettingName(pack string) string { return settingPrefix + pack }

// Body returns the pack, with its settings and levels, as a stack keeps it.
func (p *Pack) Body() resource.Body {
	levels := resource.Body{}
	for _, r := range p.Rules {
		levels[r.Name] = string(r.Level)
	}
	return resource.Body{"format": int64(format), "source": p.source, "settings": p.Settings, "levels": levels}
}

// Required returns the packs that a stack requires, by name.
func Required(state *snapshot.State) ([]*Pack, error) {
	var packs []*Pack
	settings := state.Settings()
	for _, setting := range slices.Sorted(maps.Keys(settings)) {
		name, ok := strings.CutPrefix(setting, settingPrefix)
		if !ok {
			continue
		}
		body, err := state.Body(settings[setting], nil)
		if err != nil {
			return nil, err
		}
		p, err := fromBody(name, body)
		if err != nil {
			return nil, fmt.Errorf("the stack requires the policy pack %s, which cannot be used: %w", name, err)
		}
		packs = append(packs, p)
	}
	return packs, nil
}

func fromBody(name string, body resource.Body) (*Pack, error) {
	if body["format"] != int64(format) {
		return nil, fmt.Errorf("it has format %v, and this build reads format %d; upgrade reckon", body["format"], format)
	}
	source, _ := body["source"].(string)
	levels, _ := body["levels"].(resource.Body)
	config := Config{Levels: map[string]Level{}}
	config.Settings, _ = body["settings"].(resource.Body)
	for rule, level := range levels {
		config.Levels[rule] = Level(fmt.Sprint(level))
	}
	f := &file{name: packFile, problems: new(spec.Problems)}
	p := f.compile(source, map[string]Config{name: config})
	return p, f.problems.Err()
}

// Decode reads the encoded [Pack.Body] of the pack with a name.
func Decode(name string, data []byte) (*Pack, error) {
	body, err := resource.Decode(data, nil)
	if err != nil {
		return nil, err
	}
	p, err := fromBody(name, body)
	if err != nil {
		return nil, fmt.Errorf("the policy pack %s cannot be used: %w", name, err)
	}
	return p, nil
}
