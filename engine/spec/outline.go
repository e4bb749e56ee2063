package spec

import (
	"context"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
)

// Outliner is a [Source] that is made of parts. Each part is a release of its own:
// its hooks and its revision follow its own input. A source that is no Outliner
// starts a new revision of every part whenever its fingerprint changes.
type Outliner interface {
	Source
	// Outline describes the parts before they are rendered.
	Outline(ctx context.Context) (Outline, error)
}

// Outline is what is known of an input before it is rendered.
type Outline struct {
	Parts []Part
	// Chosen names the only sources that were read, and is empty if all were. The
	// input then has the others as the stack has them, for references to lead to.
	Chosen []string
	// Config holds the settings that were given for this run alone.
	Config map[string]any
}

// Part is the input of the resources that share one [resource.Rules.Source].
type Part struct {
	Name string
	// Fingerprint sums up the part's own input. It may cover secrets: it is stored
	// only as a MAC.
	Fingerprint []byte
	// Shared sums up what is applied to every part, such as patches. A change in
	// it is a change to those parts whose resources come out differently.
	Shared []byte
	// Chart is zero for a part that is no chart.
	Chart resource.Chart
	// Values are those that the chart is given, without its own defaults.
	Values resource.Body
	// Defaults are those of the chart's own values.yaml.
	Defaults resource.Body
}

// These sources hold what a loader adds to serve the others. None is a release.
const (
	// OutputsSource holds a project's outputs.
	OutputsSource = "outputs"
	// ExternalSource holds what is only read: outside objects that others wait for,
	// secrets in a store, and the outputs of other stacks.
	ExternalSource = "external"
)

// Within reports whether a [resource.Rules.Source] is one of the named sources, or a
// chart inside the folder of one.
func Within(source string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return source == name || strings.HasPrefix(source, name+"/")
	})
}

// Serves reports whether a resource is one that a loader added for the others, and
// that belongs to no release: the outputs, a lookup, or a namespace made on request.
func Serves(id string, rules resource.Rules) bool {
	switch rules.Source {
	case OutputsSource:
		return id == OutputsSource
	case ExternalSource:
		return rules.ReadOnly
	case "":
		return rules.Early && rules.Adopt && rules.Retain
	}
	return false
}
