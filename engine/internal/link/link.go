// Package link turns loaded resources into declarations: names become keys, text
// becomes references, and every dependency is checked. It does no I/O, and reports
// all the problems that it finds together.
package link

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/graph"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Resource is a declaration with its bodies. Link leaves the digests to its caller.
type Resource struct {
	resource.Declaration
	Body, ConfigBody resource.Body
	// Refers lists the keys that its bodies refer to.
	Refers []resource.Key
	Pos    spec.Pos
}

// ambiguous stands in the table of names for a name that several resources have.
const ambiguous resource.Key = "\x00"

// maxSuggestions bounds the work spent on "did you mean" in a badly broken input.
const maxSuggestions = 20

type linker struct {
	// names holds the key for each id, key and other name of a resource.
	names map[string]resource.Key
	byKey map[resource.Key]*Resource
	// drafts holds the draft that each of those was made from.
	drafts map[resource.Key]*runtimes.Draft
	// short finds a key by a short form of it. It is made when first needed.
	short    keys.Index
	problems spec.Problems
	// suggested counts the suggestions that have been asked for.
	suggested int
}

// Link joins each loaded resource to its prepared draft, which has the same index.
func Link(loaded []spec.Resource, drafts []*runtimes.Draft) ([]*Resource, error) {
	l := &linker{names: map[string]resource.Key{}, byKey: make(map[resource.Key]*Resource, len(loaded))}
	l.drafts = make(map[resource.Key]*runtimes.Draft, len(loaded))
	numberVariants(drafts)
	resources := make([]*Resource, 0, len(loaded))
	// origins holds the index in loaded of each of resources.
	origins := make([]int, 0, len(loaded))
	for i, d := range drafts {
		r := l.declare(loaded[i], d)
		if r != nil {
			resources = append(resources, r)
			origins = append(origins, i)
		}
	}
	// A key always names its own resource, even if it is another's id too.
	for _, r := range resources {
		l.names[string(r.Key)] = r.Key
	}
	for i, r := range resources {
		l.connect(r, loaded[origins[i]], drafts[origins[i]])
	}
	if len(l.problems) > 0 {
		return resources, l.problems.Err()
	}
	g, cycle := Graph(resources)
	if cycle != nil {
		l.reportCycle(resources, cycle)
		return resources, l.problems.Err()
	}
	ordered := make([]*Resource, len(resources))
	for i, n := range g.Sorted {
		ordered[i] = resources[n]
	}
	dropInferredCycles(resources, g)
	l.inheritProtection(ordered)
	l.checkSizes(ordered)
	return resources, l.problems.Err()
}

// declare gives a resource its key and names. It returns nil for one that has no key,
// or that repeats another.
func (l *linker) declare(in spec.Resource, d *runtimes.Draft) *Resource {
	if d.Problem != nil {
		l.problems.Addf(in.Pos, in.ID, "%v", d.Problem)
	}
	if d.Key == "" {
		l.problems.Addf(in.Pos, "", "a resource has no id; give it one")
		return nil
	}
	names := append([]string{in.ID}, d.Names...)
	if IsVariant(d.Rules) {
		names = nil // they stand for the object's first declaration
	}
	for _, name := range names {
		key, taken := l.names[name]
		if taken && key != d.Key {
			l.names[name] = ambiguous
		} else {
			l.names[name] = d.Key
		}
	}
	if first, twice := l.byKey[d.Key]; twice {
		same := first.Runtime == in.Runtime && first.Type == d.Type && len(in.DependsOn) == 0 &&
			resource.Equal(first.Body, d.Inputs) && resource.Equal(first.ConfigBody, d.Config)
		if !same {
			l.problems.Addf(in.Pos, string(d.Key), "is also declared, differently, at %s; remove or rename one of them", cmp.Or(first.Pos.String(), "another place"))
		}
		return nil
	}
	r := &Resource{
		Declaration: resource.Declaration{Key: d.Key, Runtime: in.Runtime, Type: d.Type, Rules: d.Rules, Rendered: in.Rendered},
		Body:        d.Inputs, ConfigBody: d.Config, Pos: in.Pos,
	}
	for _, id := range in.Formerly {
		if in.Scope != "" {
			r.Formerly = append(r.Formerly, resource.Key(in.Scope+"/"+id))
		}
		r.Formerly = append(r.Formerly, resource.Key(id))
	}
	l.byKey[r.Key] = r
	l.drafts[r.Key] = d
	return r
}

// connect parses the references of r and gathers its needs.
func (l *linker) connect(r *Resource, in spec.Resource, d *runtimes.Draft) {
	complain := func(format string, args ...any) { l.problems.Addf(in.Pos, in.ID, format, args...) }
	needs := l.inferredNeeds(d)
	for _, dependency := range in.DependsOn {
		key, err := l.lookup(l.within(in.Scope, dependency.ID))
		if err != nil {
			complain("depends on %v; declare it, or remove it from dependsOn", err)
			continue
		}
		needs = append(needs, resource.Need{Key: key, Present: dependency.Present})
	}
	if r.Rules.Parent != "" {
		parent, err := l.lookup(l.within(in.Scope, string(r.Rules.Parent)))
		if err != nil {
			complain("has the parent %v; declare it, or remove the parent", err)
		} else {
			needs = append(needs, resource.Need{Key: parent, Present: true})
		}
		r.Rules.Parent = parent
	}
	leaders, faults := l.replaceWith(r.Rules, in.Scope)
	for _, fault := range faults {
		complain("%v", fault)
	}
	for _, leader := range leaders {
		needs = append(needs, resource.Need{Key: leader})
	}
	r.Rules.ReplaceWith = leaders
	names := func(expression string) (resource.Part, error) {
		part, err := l.part(expression, in.Scope)
		if err == nil {
			r.Refers = append(r.Refers, part.Key)
			needs = append(needs, resource.Need{Key: part.Key})
		}
		return part, err
	}
	for _, body := range []*resource.Body{&r.Body, &r.ConfigBody} {
		parsed, err := Parse(*body, names)
		if err != nil {
			complain("%v", err)
		}
		*body = parsed
	}
	r.Needs = merge(needs)
}

// inferredNeeds returns what a runtime has inferred of a draft's needs on other resources.
func (l *linker) inferredNeeds(d *runtimes.Draft) []resource.Need {
	var needs []resource.Need
	for _, need := range d.Needs {
		if need.Key != d.Key && l.byKey[need.Key] != nil {
			need.Inferred = true
			needs = append(needs, need)
		}
	}
	return needs
}

// merge sorts needs, and makes one of those on the same key.
func merge(needs []resource.Need) (merged []resource.Need) {
	slices.SortFunc(needs, func(a, b resource.Need) int { return cmp.Compare(a.Key, b.Key) })
	for _, n := range needs {
		last := len(merged) - 1
		if last >= 0 && merged[last].Key == n.Key {
			merged[last].Present = merged[last].Present && n.Present
			merged[last].Inferred = merged[last].Inferred && n.Inferred
		} else {
			merged = append(merged, n)
		}
	}
	return merged
}

// within returns the full name of what a resource of the given scope calls by a name.
func (l *linker) within(scope, name string) string {
	if scope == "" {
		return name
	}
	if _, ok := l.names[scope+"/"+name]; ok {
		return scope + "/" + name
	}
	return name
}

// lookup returns the key that a name stands for. Its error goes on from words such as
// "depends on".
func (l *linker) lookup(name string) (resource.Key, error) {
	key, ok := l.names[name]
	switch {
	case !ok:
		return l.lookupShort(name)
	case key == ambiguous:
		return "", fmt.Errorf("%q, which names more than one resource", name)
	default:
		return key, nil
	}
}

// lookupShort accepts the short keys that commands do.
func (l *linker) lookupShort(name string) (resource.Key, error) {
	if l.short == nil {
		l.short = keys.NewIndex(maps.Keys(l.byKey))
	}
	found := l.short.Find(name)
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%q, which is not declared%s", name, l.suggest(name))
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("%q, which names more than one resource, such as %s and %s", name, found[0], found[1])
	}
}

func (l *linker) suggest(name string) string {
	l.suggested++
	if l.suggested > maxSuggestions {
		return ""
	}
	var names []resource.Key
	for known := range maps.Keys(l.names) {
		names = append(names, resource.Key(known))
	}
	return keys.Suggest(name, names)
}

// part splits an expression after the longest name that it starts with, so ids
// may contain dots.
func (l *linker) part(expression, scope string) (resource.Part, error) {
	for end := len(expression); end > 0; end = strings.LastIndexAny(expression[:end], ".[") {
		name := l.within(scope, expression[:end])
		if _, ok := l.names[name]; !ok {
			continue
		}
		key, err := l.lookup(name)
		if err != nil {
			return resource.Part{}, fmt.Errorf("refers to %w; use its key", err)
		}
		if l.byKey[key].Rules.Hook != nil {
			return resource.Part{}, fmt.Errorf("refers to the hook %s, which does not last; refer to an ordinary resource", key)
		}
		if end == len(expression) {
			return resource.Part{}, fmt.Errorf("${reckon:%s} names no field; write ${reckon:%[1]s.<path>}", expression)
		}
		path, err := resource.ParsePath(strings.TrimPrefix(expression[end:], "."))
		if err != nil {
			return resource.Part{}, err
		}
		return resource.Part{Key: key, Path: path}, l.checkPath(expression, key, path)
	}
	id, _, _ := strings.Cut(expression, ".")
	return resource.Part{}, fmt.Errorf(`${reckon:%s} refers to no declared resource%s; declare it, or write "$${reckon:" for the literal text`, expression, l.suggest(id))
}

// checkPath refuses a reference to a field that its resource can never have.
func (l *linker) checkPath(expression string, key resource.Key, path resource.Path) error {
	source := l.drafts[key]
	_, inInputs := resource.Lookup(source.Inputs, path)
	if inInputs || source.CheckPath == nil {
		return nil
	}
	if err := source.CheckPath(path); err != nil {
		return fmt.Errorf("${reckon:%s} refers to a %s, which %w", expression, source.Type, err)
	}
	return nil
}

// reportCycle names the resources of a cycle, each before the one that it needs.
func (l *linker) reportCycle(resources []*Resource, cycle []int) {
	var path []string
	for _, n := range slices.Backward(cycle) {
		path = append(path, string(resources[n].Key))
	}
	first := resources[cycle[0]]
	l.problems.Addf(first.Pos, string(first.Key), "is in a dependency cycle: %s; remove one of these dependencies", strings.Join(path, " -> "))
}

// dropInferredCycles removes the inferred needs that g left out to avoid a cycle.
func dropInferredCycles(resources []*Resource, g *graph.Graph) {
	type dependency struct{ of, on resource.Key }
	kept := map[dependency]bool{}
	for _, edges := range g.Out {
		for _, e := range edges {
			if e.Strength != graph.Hard {
				kept[dependency{of: resources[e.To].Key, on: resources[e.From].Key}] = true
			}
		}
	}
	for _, r := range resources {
		r.Needs = slices.DeleteFunc(r.Needs, func(need resource.Need) bool {
			return need.Inferred && !kept[dependency{of: r.Key, on: need.Key}]
		})
	}
}

// inheritProtection hands protection down. ordered has each parent before its members.
func (l *linker) inheritProtection(ordered []*Resource) {
	for _, r := range ordered {
		parent := l.byKey[r.Rules.Parent]
		if parent != nil && parent.Rules.Protect {
			r.Rules.Protect = true
		}
	}
}

// Graph orders resources by their needs, with a node for each index.
func Graph(resources []*Resource) (g *graph.Graph, cycle []int) {
	index := make(map[resource.Key]int, len(resources))
	for i, r := range resources {
		index[r.Key] = i
	}
	var edges []graph.Edge
	for i, r := range resources {
		for _, need := range r.Needs {
			if from, ok := index[need.Key]; ok {
				edges = append(edges, graph.Edge{From: from, To: i, Strength: Strength(need)})
			}
		}
	}
	return graph.New(len(resources), edges)
}

// Strength says how firmly a need orders its two resources.
func Strength(need resource.Need) graph.Strength {
	if need.Inferred {
		return graph.Inferred
	}
	return graph.Hard
}
