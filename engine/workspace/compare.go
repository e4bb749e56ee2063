package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Comparison is how another stack differs from one. Each change reads from the one
// to the other, so a "create" is an object that only the other has.
type Comparison struct {
	Charts  []engine.ChartChange `json:"charts"`
	Values  []ValuesChange       `json:"values"`
	Objects []snapshot.Change    `json:"changes"`
}

// ValuesChange is how the values of one source differ.
type ValuesChange struct {
	Source string                 `json:"source"`
	Diff   []resource.FieldChange `json:"diff"`
}

// Differs reports whether anything does.
func (c Comparison) Differs() bool { return len(c.Charts)+len(c.Values)+len(c.Objects) > 0 }

// CompareOptions say what [Compare] looks at.
type CompareOptions struct {
	// Sources, if not empty, limits it to these sources.
	Sources []string
	// Reveal puts secret values in the result in clear. Otherwise it only says that they differ.
	Reveal bool
}

// Compare sets the latest states of two stacks side by side. It takes the keys of both,
// since each seals the same secret in its own way.
//
// Objects are paired although each stack has its own namespace and release name. Hooks
// come and go, and are left out.
func Compare(ctx context.Context, one, other *Journal, options CompareOptions) (Comparison, error) {
	a, err := contentsOf(ctx, one, options)
	if err != nil {
		return Comparison{}, fmt.Errorf("stack %s: %w", one.Name(), err)
	}
	b, err := contentsOf(ctx, other, options)
	if err != nil {
		return Comparison{}, fmt.Errorf("stack %s: %w", other.Name(), err)
	}
	for _, name := range options.Sources {
		if !a.state.HasSource(name) && !b.state.HasSource(name) {
			return Comparison{}, fmt.Errorf("neither %s nor %s has a source %q", one.Name(), other.Name(), name)
		}
	}
	// What is secret in one stack is masked in the other too.
	diff := func(x, y resource.Body) []resource.FieldChange {
		if options.Reveal {
			return resource.Diff(resource.RevealBody(x), resource.RevealBody(y))
		}
		return resource.Diff(resource.Conceal(x, y), resource.Conceal(y, x))
	}

	c := Comparison{Charts: []engine.ChartChange{}, Values: []ValuesChange{}, Objects: []snapshot.Change{}}
	c.Charts = append(c.Charts, engine.ChartChanges(a.releases, b.releases)...)
	for _, source := range slices.Sorted(maps.Keys(a.values)) {
		theirs, inBoth := b.values[source]
		changes := diff(a.values[source], theirs)
		if inBoth && len(changes) > 0 {
			c.Values = append(c.Values, ValuesChange{source, changes})
		}
	}
	for _, pair := range pairObjects(a.objects, b.objects) {
		x := pair[0]
		y := pair[1]
		change := snapshot.Change{Key: cmp.Or(x.Key, y.Key), Type: cmp.Or(x.Type, y.Type), Action: "update"}
		switch {
		case x.Key == "":
			change.Action = "create"
		case y.Key == "":
			change.Action = "delete"
		default:
			change.Diff = diff(x.inputs, y.inputs)
		}
		if change.Action != "update" || len(change.Diff) > 0 {
			c.Objects = append(c.Objects, change)
		}
	}
	return c, nil
}

// contents is what a stack holds, opened.
type contents struct {
	state    *snapshot.State
	releases []snapshot.Release
	values   map[string]resource.Body
	objects  []comparedObject
}

type comparedObject struct {
	resource.Object
	inputs resource.Body
	// names are those under which it may be paired, from the most exact to the least.
	names [3]string
}

func contentsOf(ctx context.Context, j *Journal, options CompareOptions) (c contents, err error) {
	history, err := j.History(ctx)
	if err != nil {
		return c, err
	}
	c.state, err = history.StateAt(ctx, snapshot.Point{})
	if err != nil {
		return c, err
	}
	keys, err := j.Keyring(ctx)
	if err != nil {
		return c, err
	}
	covers := func(source string) bool { return len(options.Sources) == 0 || spec.Within(source, options.Sources) }

	c.values = map[string]resource.Body{}
	for _, release := range c.state.Releases() {
		if !covers(release.Source) {
			continue
		}
		c.releases = append(c.releases, release)
		c.values[release.Source], err = c.state.Values(release.Source, keys)
		if err != nil {
			return c, err
		}
	}

	rollout, _ := c.state.Rollout()
	for _, o := range c.state.Objects() {
		if !covers(o.Rules.Source) || o.Rules.Hook != nil || c.state.Deposed(o) {
			continue
		}
		inputs, err := c.state.Body(o.Inputs, keys)
		if err != nil {
			return c, err
		}
		c.objects = append(c.objects, withoutBindings(o, inputs, rollout.Bindings))
	}
	return c, nil
}

// withoutBindings takes the stack's own namespace and release name out of an object's names.
func withoutBindings(o resource.Object, inputs resource.Body, bindings map[string]string) comparedObject {
	key := string(o.Key)
	compared := comparedObject{Object: o, inputs: inputs, names: [3]string{key, key, key}}
	if o.Runtime != spec.Kubernetes {
		return compared
	}
	source, _, _ := strings.Cut(o.Rules.Source, "/")
	namespace := cmp.Or(bindings["namespace/"+source], bindings["namespace"])
	release := cmp.Or(bindings["release/"+source], bindings["release"])

	kind, name, _ := strings.Cut(key, "/")
	metadata, _ := inputs["metadata"].(resource.Body)
	metadata = maps.Clone(metadata)
	if kind == "namespace" && name == namespace {
		name = "(namespace)"
		delete(metadata, "name")
	} else if rest, inNamespace := strings.CutPrefix(name, namespace+"/"); inNamespace {
		name = rest
		delete(metadata, "namespace")
	}
	if metadata != nil {
		compared.inputs = maps.Clone(inputs)
		compared.inputs["metadata"] = metadata
	}
	compared.names[1] = kind + "/" + name
	compared.names[2] = compared.names[1]
	if release != "" {
		compared.names[2] = kind + "/" + strings.Replace(name, release, "(release)", 1)
	}
	return compared
}

// pairObjects returns each object with its counterpart, or with the zero object.
func pairObjects(ours, theirs []comparedObject) (pairs [][2]comparedObject) {
	taken := make([]bool, len(theirs))
	for exactness := range len(comparedObject{}.names) {
		free := map[string]int{}
		for i, o := range theirs {
			if !taken[i] {
				free[o.names[exactness]] = i
			}
		}
		var unpaired []comparedObject
		for _, o := range ours {
			i, found := free[o.names[exactness]]
			if !found || taken[i] {
				unpaired = append(unpaired, o)
				continue
			}
			taken[i] = true
			pairs = append(pairs, [2]comparedObject{o, theirs[i]})
		}
		ours = unpaired
	}

	for _, o := range ours {
		pairs = append(pairs, [2]comparedObject{o, {}})
	}
	for i, o := range theirs {
		if !taken[i] {
			pairs = append(pairs, [2]comparedObject{{}, o})
		}
	}
	slices.SortFunc(pairs, func(a, b [2]comparedObject) int {
		return cmp.Compare(cmp.Or(a[0].Key, a[1].Key), cmp.Or(b[0].Key, b[1].Key))
	})
	return pairs
}
