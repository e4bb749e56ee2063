package annotation

import (
	"errors"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// Prefix starts each of reckon's own annotations and Spec extensions.
const Prefix = "reckon/"

// ownRule is one of our annotations, which can also be written back.
type ownRule struct {
	name string
	read func(s *subject, value, wildcard string) error
	// write returns the extension's value for a resource, or nil for none.
	write func(s *subject) any
}

// plain is a rule that is one field of a resource.
func plain[T comparable](name string, parse func(string) (T, error), field func(*subject) *T) ownRule {
	return ownRule{name, into(parse, field), func(s *subject) any {
		var zero T
		v := *field(s)
		if v != zero {
			if d, ok := any(v).(time.Duration); ok {
				return d.String()
			}
			return v
		}
		return nil
	}}
}

func flag(name string, field func(*resource.Rules) *bool) ownRule {
	return plain(name, parseBool, func(s *subject) *bool { return field(&s.Rules) })
}

func listed(items []string) any {
	if len(items) == 0 {
		return nil
	}
	return items
}

// paths is a rule that adds to a list of field paths.
func paths(name string, field func(*resource.Rules) *[]string) ownRule {
	return ownRule{name, func(s *subject, value, _ string) error {
		for _, path := range list(value) {
			if _, err := resource.ParsePath(path); err != nil {
				return err
			}
			*field(&s.Rules) = append(slices.Clip(*field(&s.Rules)), path)
		}
		return nil
	}, func(s *subject) any { return listed(*field(&s.Rules)) }}
}

// target is a rule that says which cluster an object is in.
func target(name, key string) ownRule {
	return ownRule{name, func(s *subject, value, _ string) error {
		if s.Runtime != spec.Kubernetes {
			return errors.New("it is only for Kubernetes objects; remove it")
		}
		s.Config = manifest.Set(s.Config, value, key)
		return nil
	}, func(s *subject) any {
		if s.Runtime != spec.Kubernetes {
			return nil
		}
		return s.Config[key]
	}}
}

func parseReplace(value string) (resource.ReplacePolicy, error) {
	return choose(value, map[string]resource.ReplacePolicy{
		"": "", "if-immutable": resource.ReplaceIfImmutable, "if-invalid": resource.ReplaceIfInvalid, "on-change": resource.ReplaceOnChange,
	})
}

func parsePropagation(value string) (string, error) {
	return choose(value, map[string]string{"Foreground": "Foreground", "Background": "Background", "Orphan": "Orphan"})
}

// parseOptionalBool reads a rule for which false says something other than leaving it out.
func parseOptionalBool(value string) (*bool, error) {
	on, err := parseBool(value)
	return &on, err
}

func parseID(value string) (resource.Key, error) { return resource.Key(value), nil }

func parseIDs(value string) (ids []resource.Key, _ error) {
	for _, id := range list(value) {
		ids = append(ids, resource.Key(id))
	}
	return ids, nil
}

var ownRules = []ownRule{
	flag("protect", func(r *resource.Rules) *bool { return &r.Protect }),
	flag("retain", func(r *resource.Rules) *bool { return &r.Retain }),
	flag("adopt", func(r *resource.Rules) *bool { return &r.Adopt }),
	flag("read-only", func(r *resource.Rules) *bool { return &r.ReadOnly }),
	flag("repeatable", func(r *resource.Rules) *bool { return &r.Repeatable }),
	flag("create-first", func(r *resource.Rules) *bool { return &r.CreateFirst }),
	flag("skip-create", func(r *resource.Rules) *bool { return &r.SkipCreate }),
	flag("skip-update", func(r *resource.Rules) *bool { return &r.SkipUpdate }),
	flag("skip-replace", func(r *resource.Rules) *bool { return &r.SkipReplace }),
	flag("no-wait", func(r *resource.Rules) *bool { return &r.NoWait }),
	flag("ignore-unready", func(r *resource.Rules) *bool { return &r.IgnoreUnready }),
	{"holds-data", into(parseOptionalBool, func(s *subject) **bool { return &s.Rules.HoldsData }), func(s *subject) any {
		if s.Rules.HoldsData == nil {
			return nil
		}
		return *s.Rules.HoldsData
	}},
	plain("declared-id", parseText, func(s *subject) *string { return &s.Rules.DeclaredID }),
	plain("parent", parseID, func(s *subject) *resource.Key { return &s.Rules.Parent }),
	plain("replace", parseReplace, func(s *subject) *resource.ReplacePolicy { return &s.Rules.Replace }),
	plain("weight", parseInt, func(s *subject) *int { return &s.Rules.Weight }),
	plain("timeout", parseDuration, func(s *subject) *time.Duration { return &s.Rules.Timeout }),
	plain("propagation", parsePropagation, func(s *subject) *string { return &s.Rules.Propagation }),
	plain("ready-when", parseText, func(s *subject) *string { return &s.readiness().Ready }),
	plain("failed-when", parseText, func(s *subject) *string { return &s.readiness().Failed }),
	paths("ignore-fields", func(r *resource.Rules) *[]string { return &r.IgnoreFields }),
	paths("create-only-fields", func(r *resource.Rules) *[]string { return &r.CreateOnlyFields }),
	paths("force-fields", func(r *resource.Rules) *[]string { return &r.ForceFields }),
	{"formerly", into(parseList, func(s *subject) *[]string { return &s.Formerly }), func(s *subject) any { return listed(s.Formerly) }},
	{"replace-with", into(parseIDs, func(s *subject) *[]resource.Key { return &s.Rules.ReplaceWith }), func(s *subject) any {
		if len(s.Rules.ReplaceWith) == 0 {
			return nil
		}
		return s.Rules.ReplaceWith
	}},
	{"depends-on", func(s *subject, value, _ string) error {
		for _, id := range list(value) {
			s.DependsOn = append(slices.Clip(s.DependsOn), spec.Dependency{ID: id})
		}
		return nil
	}, nil},
	{"secret-fields", func(s *subject, value, _ string) error {
		for _, text := range list(value) {
			path, err := resource.ParsePath(text)
			if err != nil {
				return err
			}
			s.SecretPaths = append(s.SecretPaths, path)
		}
		return nil
	}, nil},
	target("cluster", "cluster"),
	target("kubeconfig", "kubeconfig"),
	target("kubeconfig-content", "kubeconfigContent"),
	target("context", "context"),
}

var ownRows = func() (rows []row) {
	for _, r := range ownRules {
		rows = append(rows, row{Prefix + r.name, r.read})
	}
	// The runtime writes this one, so a manifest copied from a cluster has it.
	return append(rows, row{key: Prefix + "stamp"})
}()

// OwnKeys lists reckon's own annotations.
func OwnKeys() (keys []string) {
	for _, r := range ownRules {
		keys = append(keys, Prefix+r.name)
	}
	return keys
}

// Extensions states the rules of r as a Spec entry does.
func Extensions(r spec.Resource) map[string]any {
	s := &subject{Object: &manifest.Object{Resource: r}}
	extensions := map[string]any{}
	for _, rule := range ownRules {
		if rule.write == nil {
			continue
		}
		v := rule.write(s)
		if v != nil {
			extensions[Prefix+rule.name] = v
		}
	}
	return extensions
}
