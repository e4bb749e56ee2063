// Package spec is the desired state that the engine converges on, and the
// interface of whatever produces it. The loaders are in the packages below it, so
// that a program which builds its input in Go links none of them.
//
// Other tools' annotations end at a loader: from here on there are only
// [resource.Rules]. There is one form of reference, "${reckon:<id>.<path>}", and
// "$${reckon:" stands for the literal text "${reckon:".
package spec

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/journal/resource"
)

// The names of the runtimes that come with reckon.
const (
	Kubernetes = "kubernetes"
	Terraform  = "terraform"
	Local      = "local"
	Lookup     = "lookup"
)

// Source produces an input.
type Source interface {
	// Fingerprint sums up the input before it is rendered. Equal fingerprints
	// mean the same rollout. It may cover secrets: it is stored only as a MAC.
	Fingerprint(ctx context.Context) ([]byte, error)
	// Load reads and renders the input. Faults in it are returned as [Problems].
	Load(ctx context.Context, env Env) (*Input, error)
}

// Env is what a source may know of the stack. Its functions are never nil.
type Env struct {
	Stack string
	Now   time.Time
	// Release returns where the named source will stand in this rollout, and
	// whether the stack has had that source before.
	Release func(source string) (r resource.Release, known bool)
	// Previous returns the stack's latest input, with keys as ids and references
	// written out as text.
	Previous func() ([]Resource, error)

	// Unchanged lists the sources that go on with the revision that they have.
	Unchanged []string
	// Idle lists those of them that are in place, in a rollout that is about other
	// sources. Their notes have been shown before.
	Idle []string
	// Contrast asks for a second load, in which whatever does not follow from the
	// input comes out differently: see [Input.Unsteady].
	Contrast bool
}

// Input is a stack's desired state.
type Input struct {
	Resources []Resource
	// Bindings are choices that a stack remembers, such as "namespace". A run
	// with other ones is refused unless it says that it means to move.
	Bindings map[string]string
	// Releases overrides what [Env.Release] gave, as when a release is adopted.
	Releases map[string]resource.Release
	Warnings []Problem
	// Notes is text to show after a successful run.
	Notes string

	// Unsteady lists the sources that a second load may give differently, because
	// they draw on chance, on the clock or on their own live objects. While such a
	// source is unchanged, each value that differs between two loads stays as the
	// journal has it.
	Unsteady []string
}

// Resource is one thing that should exist.
type Resource struct {
	// ID is how the rest of the input names it.
	ID string
	// Scope, if it is set, has each id that the resource names looked for as "SCOPE/ID" first.
	Scope   string
	Runtime string
	Type    string
	// Inputs is what the object should be. Config says how to reach its target,
	// and never causes a change. Strings in both may hold references.
	Inputs, Config resource.Body
	DependsOn      []Dependency
	// Rules.Parent and Rules.ReplaceWith hold ids here.
	Rules resource.Rules
	// Formerly lists ids that it had before.
	Formerly []string
	// Rendered is as in [resource.Declaration].
	Rendered bool
	Pos      Pos
}

// Dependency names a resource that must be ready first.
type Dependency struct {
	ID string
	// Present waits only until it exists.
	Present bool
}

// Pos is a place in the input.
type Pos struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Fingerprint makes an Input a [Source] of itself.
func (in *Input) Fingerprint(context.Context) ([]byte, error) { return fingerprint(in) }

// Load makes an Input a [Source] of itself.
func (in *Input) Load(context.Context, Env) (*Input, error) { return in, nil }
