package sim

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// Kind is a type of resource. Each stands for one way in which real targets behave.
type Kind string

// The kinds.
const (
	// Named has a name that we choose, a stamp and a version, as in Kubernetes.
	// Its requests can land late, and it has to be waited for.
	Named Kind = "named"
	// Volume is like Named, and holds data.
	Volume Kind = "volume"
	// Generated is like Named, with a name that is made up for each create.
	Generated Kind = "generated"
	// Cloud gets its id from a server, and cannot be found without it.
	Cloud Kind = "cloud"
	// Database holds data and bears no stamp. Its id is its name, so the same id
	// can stand for another database on another server, or on another day.
	Database Kind = "database"
	// File overwrites what is at its path, and has its content for an id.
	File Kind = "file"
	// Command is an action that must run at most once.
	Command Kind = "command"
	// Data is only read.
	Data Kind = "data"
)

func (k Kind) runtime() string {
	switch k {
	case Named, Volume, Generated:
		return clusterRuntime
	case Command:
		return localRuntime
	default:
		return providerRuntime
	}
}

func (k Kind) inCluster() bool { return k.runtime() == clusterRuntime }

func (k Kind) onServer() bool { return k == Cloud || k == Database }

func (k Kind) hasChosenName() bool { return k == Named || k == Volume || k == Database || k == File }

func (k Kind) holdsData() bool { return k == Volume || k == Database }

// fixedFields lists the fields that only a replacement can change.
func (k Kind) fixedFields() []string {
	if k == Command || k == File {
		return allFields
	}
	return []string{"name", "shape"}
}

var allFields = []string{"name", "shape", "value", "password", "mounts"}

const (
	// secretText is in every secret of a scenario, and must be in nothing that is stored.
	secretText = "correct-horse"
	// badValue is refused by providers and commands, and never becomes ready in the cluster.
	badValue = "bad"
	// linkPrefix starts a second path to the same file.
	linkPrefix = "link/"
	// vaultID is the resource that looks up the servers' password.
	vaultID = "vault"
)

// Resource is one resource, as a person declares it.
type Resource struct {
	ID   string `yaml:"id,omitempty"`
	Kind Kind   `yaml:"kind"`
	// Source is empty in an input that is all one release.
	Source string `yaml:"source,omitempty"`
	// Value can be updated. Name and Shape cannot.
	Name   string `yaml:"name,omitempty"`
	Value  string `yaml:"value,omitempty"`
	Shape  string `yaml:"shape,omitempty"`
	Secret bool   `yaml:"secret,omitempty"`
	// Server is 0 or 1.
	Server int `yaml:"server,omitempty"`
	// Declared gives a database's name as its declared id.
	Declared bool     `yaml:"declared,omitempty"`
	Formerly []string `yaml:"formerly,omitempty"`
	// Mounts is the name of a Named thing that this one uses, as a workload uses
	// a ConfigMap. The runtime infers a dependency from it.
	Mounts string `yaml:"mounts,omitempty"`

	// These hold the ids of earlier resources. The first three add a reference to a field.
	NameFrom     string   `yaml:"nameFrom,omitempty"`
	ValueFrom    string   `yaml:"valueFrom,omitempty"`
	ShapeFrom    string   `yaml:"shapeFrom,omitempty"`
	After        []string `yaml:"after,omitempty"`
	AfterGroupOf string   `yaml:"afterGroupOf,omitempty"`
	Parent       string   `yaml:"parent,omitempty"`
	ReplaceWith  string   `yaml:"replaceWith,omitempty"`
	// Inside is a database that a Cloud thing depends on, and is lost with when that is
	// replaced, as a schema is.
	Inside string `yaml:"inside,omitempty"`

	Protect     bool `yaml:"protect,omitempty"`
	Retain      bool `yaml:"retain,omitempty"`
	CreateFirst bool `yaml:"createFirst,omitempty"`
	Repeatable  bool `yaml:"repeatable,omitempty"`
	NoWait      bool `yaml:"noWait,omitempty"`
	Early       bool `yaml:"early,omitempty"`

	// Hook lists moments, such as "pre-install".
	Hook            []string `yaml:"hook,omitempty"`
	DeleteOnSuccess bool     `yaml:"deleteOnSuccess,omitempty"`
	DeleteOnFailure bool     `yaml:"deleteOnFailure,omitempty"`
}

// MarshalYAML writes a resource on one line.
func (r Resource) MarshalYAML() (any, error) {
	type fields Resource
	var node yaml.Node
	err := node.Encode(fields(r))
	node.Style = yaml.FlowStyle
	return &node, err
}

func (r Resource) isHook() bool { return len(r.Hook) > 0 }

// references lists the resources that r takes a value from.
func (r Resource) references() []string { return nonEmpty(r.NameFrom, r.ValueFrom, r.ShapeFrom) }

// waitsFor lists the resources that must be ready before r is written.
func (r Resource) waitsFor() []string {
	return slices.Concat(r.references(), r.After, nonEmpty(r.ReplaceWith, r.Inside))
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// fields returns r's inputs, with each reference as value gives it.
func (r Resource) fields(value func(id string) string) fields {
	with := func(text, from string) string {
		if from == "" {
			return text
		}
		return text + "<" + value(from) + ">"
	}
	f := fields{"value": with(r.Value, r.ValueFrom), "shape": with(r.Shape, r.ShapeFrom)}
	if r.Kind.hasChosenName() {
		f["name"] = with(r.Name, r.NameFrom)
	}
	if r.Secret {
		f["password"] = secretText + r.Value
	}
	if r.Mounts != "" {
		f["mounts"] = r.Mounts
	}
	return f
}

// Input is the resources of one stack.
type Input []Resource

func (in Input) find(id string) (Resource, bool) {
	i := slices.IndexFunc(in, func(r Resource) bool { return r.ID == id })
	if i < 0 {
		return Resource{}, false
	}
	return in[i], true
}

// mounted returns the resource that declares what r mounts.
func (in Input) mounted(r Resource) (Resource, bool) {
	for _, other := range in {
		hasTheName := other.Kind == Named && other.Name == r.Mounts && other.NameFrom == ""
		if hasTheName && other.ID != r.ID && !other.isHook() {
			return other, true
		}
	}
	return Resource{}, false
}

// inherits reports whether r, or a parent of it, has a rule.
func (in Input) inherits(r Resource, rule func(Resource) bool) bool {
	parent, ok := in.find(r.Parent)
	return rule(r) || ok && in.inherits(parent, rule)
}

// valid returns the input without what reckon would refuse outright: a dependency
// on a later resource, or a field that its kind does not have. So an input can be
// edited, or shrunk, with no care for that.
func (in Input) valid() Input {
	var out Input
	for _, r := range in {
		unusable := func(id string) bool {
			other, earlier := out.find(id)
			return !earlier || other.isHook() || r.isHook()
		}
		for _, id := range []*string{&r.NameFrom, &r.ValueFrom, &r.ShapeFrom} {
			source, _ := out.find(*id)
			if unusable(*id) || source.Kind == Command || source.Kind == File {
				*id = ""
			}
		}
		for _, id := range []*string{&r.AfterGroupOf, &r.Parent, &r.ReplaceWith, &r.Inside} {
			if unusable(*id) {
				*id = ""
			}
		}
		if leader, _ := out.find(r.ReplaceWith); leader.Kind == Data || r.Kind == Data {
			r.ReplaceWith = ""
		}
		if outer, _ := out.find(r.Inside); outer.Kind != Database || r.Kind != Cloud {
			r.Inside = ""
		}
		r.After = slices.DeleteFunc(slices.Clone(r.After), unusable)
		out = append(out, r.fitted())
	}
	return out
}

// fitted returns r without the fields that mean nothing for its kind.
func (r Resource) fitted() Resource {
	if !r.Kind.hasChosenName() {
		r.Name = ""
	}
	if r.Kind != Named {
		r.NameFrom = ""
	}
	if r.Kind != Named || r.isHook() {
		r.Mounts = ""
	}
	if !r.Kind.onServer() {
		r.Server = 0
	}
	if r.Kind != Database {
		r.Declared = false
	}
	if r.Kind == Database || r.Kind == File {
		r.CreateFirst = false
		r.Repeatable = r.Kind == File
	}
	if r.Kind == Data {
		r.Protect = false
		r.Retain = false
		r.CreateFirst = false
		r.Repeatable = false
	}
	return r
}

// spec returns the input as a loader would. password is the servers', or a reference to it.
func (in Input) spec(password any, weighted bool) *spec.Input {
	out := &spec.Input{}
	for i, r := range in {
		loaded := r.spec(password)
		if weighted {
			loaded.Rules.Weight = i / 2
		}
		out.Resources = append(out.Resources, loaded)
	}
	return out
}

func (r Resource) spec(password any) spec.Resource {
	reference := func(id string) string { return "${reckon:" + id + ".uid}" }
	loaded := spec.Resource{
		ID: r.ID, Runtime: r.Kind.runtime(), Type: string(r.Kind), Formerly: r.Formerly,
		Inputs: r.fields(reference).body(), Rules: r.rules(),
	}
	if r.Kind.onServer() {
		loaded.Config = settingsFor(r.Server, password)
	}
	for _, id := range slices.Concat(r.After, nonEmpty(r.Inside)) {
		loaded.DependsOn = append(loaded.DependsOn, spec.Dependency{ID: id})
	}
	return loaded
}

func (r Resource) rules() resource.Rules {
	rules := resource.Rules{
		Protect: r.Protect, Retain: r.Retain, CreateFirst: r.CreateFirst, Repeatable: r.Repeatable, NoWait: r.NoWait, Early: r.Early,
		ReadOnly: r.Kind == Data, Parent: resource.Key(r.Parent), Groups: []string{r.ID}, Source: r.Source,
	}
	if r.Declared {
		rules.DeclaredID = r.Name
	}
	if r.ReplaceWith != "" {
		rules.ReplaceWith = []resource.Key{resource.Key(r.ReplaceWith)}
	}
	if r.AfterGroupOf != "" {
		rules.Order = []resource.OrderRule{
			{Group: r.AfterGroupOf},
			{Group: r.AfterGroupOf, OnDelete: true, Before: true, GroupDeletes: true},
		}
	}
	if r.isHook() {
		rules.Hook = &resource.Hook{DeleteOnSuccess: r.DeleteOnSuccess, DeleteOnFailure: r.DeleteOnFailure}
	}
	for _, text := range r.Hook {
		stage, occasion, _ := strings.Cut(text, "-")
		moment := resource.Moment{Stage: resource.Post, Occasion: resource.Occasion(occasion)}
		if stage == "pre" {
			moment.Stage = resource.Pre
		}
		rules.Hook.Moments = append(rules.Hook.Moments, moment)
	}
	return rules
}

// fields is the content of a thing.
type fields map[string]string

// fieldsOf returns the fields of a body, with its secrets revealed.
func fieldsOf(body resource.Body) fields {
	f := fields{}
	for name, value := range resource.RevealBody(body) {
		f[name] = fmt.Sprint(value)
	}
	return f
}

func (f fields) body() resource.Body {
	body := resource.Body{}
	for name, value := range f {
		body[name] = value
	}
	if password, ok := f["password"]; ok {
		body["password"] = resource.NewSecret(password)
	}
	return body
}

// agree reports whether f and other are equal in the named fields.
func (f fields) agree(other fields, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return f[name] != other[name] })
}

func (f fields) isBad() bool { return strings.HasPrefix(f["value"], badValue) }

// refersTo reports whether any field holds t's uid.
func (f fields) refersTo(t *thing) bool {
	return strings.Contains(f["name"]+f["value"]+f["shape"], "<"+t.uid+">")
}
