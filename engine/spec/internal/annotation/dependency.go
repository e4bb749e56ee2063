package annotation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// dependency is one of Nelm's edges to whatever a selector matches.
type dependency struct {
	annotation        string
	selector          map[string]string
	present, onDelete bool
}

func properties(h manifest.Head) map[string]string {
	return map[string]string{"name": h.Name, "namespace": h.Namespace, "kind": h.Kind, "group": h.Group(), "version": h.Version()}
}

// parseSelector reads "state=ready,kind=Job,name=migrate".
func parseSelector(value string) (state string, selector map[string]string, err error) {
	selector = map[string]string{}
	known := properties(manifest.Head{})
	known["state"] = ""
	for _, pair := range list(value) {
		key, v, _ := strings.Cut(pair, "=")
		if _, err := choose(key, known); err != nil {
			return "", nil, err
		}
		selector[strings.TrimSpace(key)] = strings.TrimSpace(v)
	}
	state = selector["state"]
	delete(selector, "state")
	if len(selector) == 0 {
		return "", nil, errors.New("it selects nothing; add name, namespace, kind, group or version")
	}
	return state, selector, nil
}

func deployDependency(s *subject, value, id string) error {
	state, selector, err := parseSelector(value)
	if err != nil {
		return err
	}
	present, err := choose(state, map[string]bool{"ready": false, "present": true})
	if err != nil {
		return fmt.Errorf("state: %w", err)
	}
	s.dependencies = append(s.dependencies, dependency{annotation: "werf.io/deploy-dependency-" + id, selector: selector, present: present})
	return nil
}

func deleteDependency(s *subject, value, id string) error {
	state, selector, err := parseSelector(value)
	if err != nil {
		return err
	}
	if state != "absent" {
		return errors.New("it needs state=absent")
	}
	s.dependencies = append(s.dependencies, dependency{annotation: "werf.io/delete-dependency-" + id, selector: selector, onDelete: true})
	return nil
}

func parseHead(value string) (manifest.Head, error) {
	p := strings.Split(strings.TrimSpace(value), ":")
	switch {
	case slices.Contains(p, ""):
	case len(p) == 3:
		return manifest.Head{APIVersion: p[0], Kind: p[1], Name: p[2]}, nil
	case len(p) == 4:
		return manifest.Head{APIVersion: p[0], Kind: p[1], Namespace: p[2], Name: p[3]}, nil
	}
	return manifest.Head{}, fmt.Errorf("%q is not of the form apiVersion:kind[:namespace]:name", value)
}

func olderDependency(s *subject, value, id string) error {
	h, err := parseHead(value)
	if err != nil {
		return err
	}
	selector := properties(h)
	maps.DeleteFunc(selector, func(_, v string) bool { return v == "" })
	s.dependencies = append(s.dependencies, dependency{annotation: id + ".dependency.werf.io", selector: selector, present: true})
	return nil
}

func (s *subject) awaits(id string, h manifest.Head) {
	if s.external == nil {
		s.external = map[string]manifest.Head{}
	}
	s.external[id] = h
}

func externalDependency(s *subject, value, id string) error {
	h, err := parseHead(value)
	if err == nil {
		s.awaits(id, h)
	}
	return err
}

// externalResource reads "kind[.version.group]/name", where a built-in kind may be
// in lower case or in the plural.
func externalResource(s *subject, value, id string) error {
	typ, name, _ := strings.Cut(strings.TrimSpace(value), "/")
	kind, qualifier, _ := strings.Cut(typ, ".")
	if kind == "" || name == "" {
		return fmt.Errorf("%q is not of the form kind[.version.group]/name", value)
	}
	for _, gv := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		if !slices.Contains([]string{"", gv.Group, gv.Version, gv.Version + "." + gv.Group}, qualifier) || qualifier == "" && strings.Contains(gv.Version, "a") {
			continue // an alpha or beta version counts only when it is named
		}
		for known := range scheme.Scheme.KnownTypes(gv) {
			plural, _ := meta.UnsafeGuessKindToResource(gv.WithKind(known))
			if strings.EqualFold(kind, known) || kind == plural.Resource {
				s.awaits(id, manifest.Head{APIVersion: gv.String(), Kind: known, Name: name})
				return nil
			}
		}
	}
	version, group, qualified := strings.Cut(qualifier, ".")
	if !qualified || kind == strings.ToLower(kind) {
		return fmt.Errorf("%q is not a built-in kind; write it as Kind.version.group, such as Certificate.v1.cert-manager.io", typ)
	}
	s.awaits(id, manifest.Head{APIVersion: group + "/" + version, Kind: kind, Name: name})
	return nil
}

func externalNamespace(s *subject, value, id string) error {
	h, ok := s.external[id]
	if !ok {
		return fmt.Errorf("it needs %s.external-dependency.werf.io/resource beside it", id)
	}
	h.Namespace = strings.TrimSpace(value)
	s.awaits(id, h)
	return nil
}

// connect turns selectors into edges, and adds the outside objects to wait for.
func connect(subjects []*subject, namespace string, result *Result) {
	var ids map[manifest.Head]string
	for _, s := range subjects {
		for _, d := range s.dependencies {
			if !s.link(d, subjects, namespace) {
				result.Warnings.Addf(s.Pos, s.ID, "%s is not honoured: it matches nothing in the same stage of the same source", d.annotation)
			}
		}
		if ids == nil && len(s.external) > 0 {
			ids = map[manifest.Head]string{}
			for _, other := range subjects {
				ids[other.head.In(namespace)] = other.ID
			}
		}
		for _, id := range slices.Sorted(maps.Keys(s.external)) {
			h := s.external[id].In(cmp.Or(s.head.Namespace, namespace))
			if ids[h] == "" {
				ids[h] = h.ID()
				result.Objects = append(result.Objects, &manifest.Object{Node: s.Node, Resource: spec.Resource{
					ID: h.ID(), Runtime: spec.Kubernetes, Inputs: h.Body(), Config: s.Config, Pos: s.Pos,
					// It stands in a source of its own, so that no stage waits for it.
					Rules: resource.Rules{ReadOnly: true, Source: spec.ExternalSource},
				}})
			}
			s.DependsOn = append(slices.Clip(s.DependsOn), spec.Dependency{ID: ids[h]})
		}
	}
}

func (s *subject) link(d dependency, subjects []*subject, namespace string) (matched bool) {
	for _, other := range subjects {
		if other == s || other.Runtime != spec.Kubernetes || other.Rules.Source != s.Rules.Source || !d.matches(other.head.In(namespace)) {
			continue
		}
		if d.onDelete {
			matched = true
			if !slices.Contains(other.Rules.Groups, other.ID) {
				other.Rules.Groups = append(slices.Clip(other.Rules.Groups), other.ID)
			}
			s.Rules.Order = append(slices.Clip(s.Rules.Order), resource.OrderRule{Group: other.ID, OnDelete: true, GroupDeletes: true})
			continue
		}
		if !slices.ContainsFunc(s.stages(), func(stage resource.Stage) bool { return slices.Contains(other.stages(), stage) }) {
			continue
		}
		matched = true
		s.DependsOn = append(slices.Clip(s.DependsOn), spec.Dependency{ID: other.ID, Present: d.present})
		if !d.present { // what another waits for must really become ready
			other.Rules.NoWait = false
			other.Rules.IgnoreUnready = false
		}
		s.follow(other, subjects)
	}
	return matched
}

// follow raises the weight of s, and of all that depends on it, to that of other.
// In Nelm a dependency overrides a weight; here the two must agree.
func (s *subject) follow(other *subject, subjects []*subject) {
	if s.Rules.Weight >= other.Rules.Weight {
		return
	}
	s.Rules.Weight = other.Rules.Weight
	for _, dependent := range subjects {
		if len(dependent.dependencies) > 0 && slices.ContainsFunc(dependent.DependsOn, func(d spec.Dependency) bool { return d.ID == s.ID }) {
			dependent.follow(s, subjects)
		}
	}
}

func (s *subject) stages() (stages []resource.Stage) {
	if s.Rules.Hook == nil {
		return []resource.Stage{s.Rules.Stage}
	}
	for _, m := range s.Rules.Hook.Moments {
		stages = append(stages, m.Stage)
	}
	return stages
}

func (d dependency) matches(h manifest.Head) bool {
	have := properties(h)
	for key, want := range d.selector {
		if have[key] != want {
			return false
		}
	}
	return true
}
