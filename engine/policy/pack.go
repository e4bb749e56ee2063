// Package policy checks a plan against packs of rules written in CEL.
//
// A rule that cannot be evaluated counts as broken. One that depends on a value
// which is not known yet is decided when that value is.
//
// A rule's conditions see secrets in clear, so that nothing escapes a rule by
// being sealed. Its message sees them masked, and an error that arose among
// secrets is not quoted, so a violation never holds one.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"

	"github.com/reckon/reckon/engine/internal/expr"
	"github.com/reckon/reckon/engine/spec"
)

// Level says what breaking a rule leads to.
type Level string

// The levels.
const (
	// Advisory reports the violation and lets the run go on.
	Advisory Level = "advisory"
	// Mandatory stops the run.
	Mandatory Level = "mandatory"
	// Disabled leaves the rule out.
	Disabled Level = "disabled"
)

func (l Level) check() error {
	if l != Advisory && l != Mandatory && l != Disabled {
		return fmt.Errorf("there is no level %q; use advisory, mandatory or disabled", l)
	}
	return nil
}

// Pack is a compiled set of rules, with its settings. It never changes, and is
// safe for concurrent use.
type Pack struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Settings holds the value of each setting, defaults included.
	Settings map[string]any `json:"settings,omitempty"`
	Rules    []Rule         `json:"rules"`

	source string
}

// Rule is one rule of a pack.
type Rule struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Level       Level  `json:"level"`

	logic *logic
}

// packFile is the file that makes a folder a pack.
const packFile = "pack.yaml"

// format is the version of a pack's file, and of its stored form.
const format = 1

type packText struct {
	Format      int                    `yaml:"format"`
	Name        text                   `yaml:"name"`
	Version     text                   `yaml:"version"`
	Description string                 `yaml:"description"`
	Settings    map[string]settingText `yaml:"settings"`
	Rules       []ruleText             `yaml:"rules"`
}

// Load reads the pack in each folder, and gives it its part of configs. It
// reports every problem that it finds, as [spec.Problems].
func Load(dirs []string, configs map[string]Config) ([]*Pack, error) {
	var packs []*Pack
	var problems spec.Problems
	for _, dir := range dirs {
		f := &file{name: filepath.Join(dir, packFile), problems: &problems}
		if filepath.Base(dir) == packFile {
			f.name = dir
		}
		if source, ok := f.read(); ok {
			packs = append(packs, f.compile(source, configs))
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		if !slices.ContainsFunc(packs, func(p *Pack) bool { return p.Name == name }) {
			problems.Addf(configs[name].Pos, name, "no such pack was given; one that the stack requires keeps the settings it was required with")
		}
	}
	return packs, problems.Err()
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

const nameRule = "needs a name of up to 63 letters, digits, dots, dashes and underscores"

// compile returns a pack, which is of use only if f has no problems.
func (f *file) compile(source string, configs map[string]Config) *Pack {
	var t packText
	if !f.decode(source, &t) {
		return nil
	}
	config := configs[t.Name.value]
	p := &Pack{Name: t.Name.value, Version: t.Version.value, source: source}
	if !validName.MatchString(p.Name) {
		f.addf(t.Name.line, "", "the pack %s", nameRule)
	}
	if p.Version == "" || len(t.Rules) == 0 {
		f.addf(t.Name.line, p.Name, "a pack needs a version and at least one rule")
	}
	var fields expr.Fields
	p.Settings, fields = f.settings(p.Name, t.Settings, config)
	envs := map[string]*cel.Env{}
	for scope, variables := range scopes {
		var err error
		envs[scope], err = expr.NewEnv(variables, records(fields))
		if err != nil {
			f.addf(0, p.Name, "%v", err)
			return nil
		}
	}
	for _, r := range t.Rules {
		if r.Name.value == allRules || p.has(r.Name.value) {
			f.addf(r.Name.line, r.Name.value, "that name is taken; give the rule another")
		}
		rule := f.rule(r, envs)
		if rule.Level != Disabled {
			rule.Level = cmp.Or(config.Levels[allRules], rule.Level)
		}
		rule.Level = cmp.Or(config.Levels[rule.Name], rule.Level)
		p.Rules = append(p.Rules, rule)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Levels)) {
		if err := config.Levels[name].check(); err != nil {
			f.problems.Addf(config.Pos, p.Name, "%s: %v", name, err)
		} else if name != allRules && !p.has(name) {
			f.problems.Addf(config.Pos, p.Name, "the pack has no rule %q", name)
		}
	}
	return p
}

func (p *Pack) has(rule string) bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Name == rule })
}
