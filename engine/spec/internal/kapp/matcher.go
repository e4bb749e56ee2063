package kapp

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
)

// matcher is one of a Config's resourceMatchers. h has its namespace filled in.
type matcher func(o *manifest.Object, h manifest.Head) bool

func always(*manifest.Object, manifest.Head) bool { return true }

func (c *Config) matchers(list document.Node) (all []matcher) {
	for _, item := range list.Items() {
		all = append(all, c.matcher(item))
	}
	return all
}

func (c *Config) anyOf(list document.Node) matcher {
	all := c.matchers(list)
	return func(o *manifest.Object, h manifest.Head) bool {
		return slices.ContainsFunc(all, func(m matcher) bool { return m(o, h) })
	}
}

func (c *Config) matcher(n document.Node) matcher {
	names := slices.Sorted(maps.Keys(manifest.Map(n.Value)))
	if len(names) != 1 {
		c.Problems.Addf(n.Pos(), "", "a resource matcher must be a map with one key, such as apiVersionKindMatcher")
		return always
	}
	args := n.Get(names[0])
	arg := func(key string) string { return manifest.Text(args.Value, key) }
	texts := func(key string) (list []string) {
		c.Problems = append(c.Problems, args.Get(key).Decode(&list)...)
		return list
	}
	switch names[0] {
	case "allMatcher":
		return always
	case "anyMatcher":
		return c.anyOf(args.Get("matchers"))
	case "andMatcher":
		all := c.matchers(args.Get("matchers"))
		return func(o *manifest.Object, h manifest.Head) bool {
			return !slices.ContainsFunc(all, func(m matcher) bool { return !m(o, h) })
		}
	case "notMatcher":
		inner := c.matcher(args.Get("matcher"))
		return func(o *manifest.Object, h manifest.Head) bool { return !inner(o, h) }
	case "apiGroupKindMatcher":
		return func(_ *manifest.Object, h manifest.Head) bool {
			return h.Group() == arg("apiGroup") && h.Kind == arg("kind")
		}
	case "apiVersionKindMatcher":
		return func(_ *manifest.Object, h manifest.Head) bool {
			return h.APIVersion == arg("apiVersion") && h.Kind == arg("kind")
		}
	case "kindNamespaceNameMatcher":
		return func(_ *manifest.Object, h manifest.Head) bool {
			return h.Kind == arg("kind") && h.Namespace == arg("namespace") && h.Name == arg("name")
		}
	case "hasAnnotationMatcher":
		keys := texts("keys")
		return func(o *manifest.Object, _ manifest.Head) bool {
			return !slices.ContainsFunc(keys, func(key string) bool { return manifest.Annotations(o.Inputs)[key] == nil })
		}
	case "hasNamespaceMatcher":
		among := texts("names")
		return func(_ *manifest.Object, h manifest.Head) bool {
			return h.Namespace != "" && (len(among) == 0 || slices.Contains(among, h.Namespace))
		}
	case "customResourceMatcher":
		return func(_ *manifest.Object, h manifest.Head) bool { return isCustom(h) }
	}
	c.Warnings.Addf(n.Pos(), "", "%s in kapp's Config is not honoured: it matches nothing", names[0])
	return func(*manifest.Object, manifest.Head) bool { return false }
}

func isCustom(h manifest.Head) bool {
	group := h.Group()
	return strings.Contains(group, ".") && !scheme.Scheme.IsGroupRegistered(group) && !h.ClusterScoped()
}
