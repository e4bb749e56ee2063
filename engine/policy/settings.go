package policy

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/google/cel-go/cel"

	"github.com/reckon/reckon/engine/internal/expr"
	"github.com/reckon/reckon/engine/spec"
)

// Config is what the user of a pack chooses.
type Config struct {
	Settings map[string]any `yaml:"settings" json:"settings,omitempty"`
	// Levels changes the level of rules, by name. The name "all" stands for every
	// rule that is neither named here nor disabled by the pack.
	Levels map[string]Level `yaml:"levels" json:"levels,omitempty"`
	// Pos is where the choices were written, for errors.
	Pos spec.Pos `yaml:"-" json:"-"`
}

const allRules = "all"

// ReadConfig reads a YAML or JSON file that holds a [Config] for each pack, by name.
func ReadConfig(path string) (map[string]Config, error) {
	f := &file{name: path, problems: new(spec.Problems)}
	configs := map[string]Config{}
	if source, ok := f.read(); ok && f.decode(source, &configs) {
		for name, config := range configs {
			config.Pos = spec.Pos{File: path}
			configs[name] = config
		}
	}
	return configs, f.problems.Err()
}

type settingText struct {
	Type        text     `yaml:"type"`
	Description string   `yaml:"description"`
	Default     any      `yaml:"default"`
	Minimum     *float64 `yaml:"minimum"`
	Maximum     *float64 `yaml:"maximum"`
	Enum        []any    `yaml:"enum"`
}

var settingTypes = map[string]*cel.Type{
	"string": cel.StringType, "integer": cel.IntType, "number": cel.DoubleType,
	"boolean": cel.BoolType, "strings": cel.ListType(cel.StringType),
}

// settings returns the value and the type of each setting of a pack.
func (f *file) settings(pack string, declared map[string]settingText, config Config) (map[string]any, expr.Fields) {
	values := map[string]any{}
	fields := expr.Fields{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		s := declared[name]
		var known bool
		fields[name], known = settingTypes[s.Type.value]
		if !known {
			fields[name] = cel.DynType
			f.addf(s.Type.line, pack, "the setting %s needs a type: string, integer, number, boolean or strings", name)
			continue
		}
		value, given := config.Settings[name]
		pos := config.Pos
		if !given {
			value = s.Default
			pos = spec.Pos{File: f.name, Line: s.Type.line}
		}
		var err error
		values[name], err = s.admit(value)
		if err != nil {
			f.problems.Addf(pos, pack, "the setting %s %v", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Settings)) {
		if _, ok := declared[name]; !ok {
			f.problems.Addf(config.Pos, pack, "the pack has no setting %q; it has %v", name, slices.Sorted(maps.Keys(declared)))
		}
	}
	return values, fields
}

// admit returns value in the setting's own type, or says why it does not fit.
func (s settingText) admit(value any) (any, error) {
	if value == nil {
		return nil, errors.New("has no value; give it one in the policy config")
	}
	typed, ok := asType(s.Type.value, value)
	if !ok {
		return nil, fmt.Errorf("is %#v, which is not of type %s", value, s.Type.value)
	}
	n, isNumber := asNumber(typed)
	allowed := func(option any) bool {
		option, _ = asType(s.Type.value, option)
		return reflect.DeepEqual(option, typed)
	}
	switch {
	case isNumber && s.Minimum != nil && n < *s.Minimum:
		return nil, fmt.Errorf("is %v, and must be at least %v", typed, *s.Minimum)
	case isNumber && s.Maximum != nil && n > *s.Maximum:
		return nil, fmt.Errorf("is %v, and must be at most %v", typed, *s.Maximum)
	case len(s.Enum) > 0 && !slices.ContainsFunc(s.Enum, allowed):
		return nil, fmt.Errorf("is %v, and must be one of %v", typed, s.Enum)
	}
	return typed, nil
}

func asType(name string, value any) (typed any, ok bool) {
	switch v := value.(type) {
	case string:
		return v, name == "string"
	case bool:
		return v, name == "boolean"
	case []any:
		return v, name == "strings" && !slices.ContainsFunc(v, func(item any) bool { _, ok := item.(string); return !ok })
	case []string:
		list := make([]any, len(v))
		for i := range v {
			list[i] = v[i]
		}
		return list, name == "strings"
	case int:
		return asType(name, int64(v))
	case int64:
		if name == "integer" {
			return v, true
		}
	}
	n, ok := asNumber(value)
	return n, ok && name == "number"
}

func asNumber(value any) (float64, bool) {
	if n, ok := value.(int64); ok {
		return float64(n), true
	}
	n, ok := value.(float64)
	return n, ok && !math.IsNaN(n) && !math.IsInf(n, 0)
}
