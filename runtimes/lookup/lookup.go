// Package lookup is the runtime for values that are read and never made: secrets
// in a store, and the outputs of other stacks. Its resources are always
// Rules.ReadOnly. A lookup that fails is an error, never an absence.
//
//	Type    Inputs                                   Config                 Outputs
//	Secret  {ref: "ref://name/property?version=1"}   {store: {...}, dir}    {value}
//	Stack   {stack: "name"}                                                 that stack's outputs
package lookup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Options connect the runtime to its surroundings.
type Options struct {
	// StackOutputs returns the outputs of another stack, with its secrets marked,
	// or sealed if they cannot be opened.
	// Without it, a reference to another stack is an error.
	StackOutputs func(ctx context.Context, stack string) (resource.Body, error)
}

// New returns the factory of the runtime.
func New(opts Options) runtimes.Factory {
	return func(env runtimes.Env) (runtimes.Runtime, error) { return &runtime{opts: opts, env: env}, nil }
}

const (
	secretType = "Secret"
	stackType  = "Stack"

	parallelLookups = 8
)

type runtime struct {
	opts Options
	env  runtimes.Env
}

// Prepare checks each reference and its store, and contacts nothing.
func (r *runtime) Prepare(_ context.Context, drafts []*runtimes.Draft) error {
	for _, d := range drafts {
		d.Rules.ReadOnly = true
		ref, _ := resource.Reveal(d.Inputs["ref"]).(string)
		// A ref that is built from a reference can be checked only once that is resolved.
		if !strings.Contains(ref, "${reckon:") {
			_, d.Problem = r.reader(runtimes.Instance{Type: d.Type, Inputs: d.Inputs, Config: d.Config})
		}
	}
	return nil
}

// reader checks a lookup, and returns the function that carries it out.
func (r *runtime) reader(o runtimes.Instance) (readFunc, error) {
	inputs := resource.RevealBody(o.Inputs)
	switch o.Type {
	case secretType:
		text, _ := inputs["ref"].(string)
		return secretReader(text, resource.RevealBody(o.Config))
	case stackType:
		name, _ := inputs["stack"].(string)
		return r.stackReader(o.Key, name)
	}
	return nil, fmt.Errorf("there is no lookup of the type %q; use %s or %s", o.Type, secretType, stackType)
}

// readFunc carries out a lookup, and returns its outputs.
type readFunc func(context.Context) (resource.Body, error)

func secretReader(text string, config resource.Body) (readFunc, error) {
	ref, err := parseRef(text)
	if err != nil {
		return nil, err
	}
	from, err := openStore(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	return func(ctx context.Context) (resource.Body, error) {
		value, err := from.read(ctx, ref)
		if err != nil {
			return nil, fmt.Errorf("look up %s: %w", text, err)
		}
		return resource.Body{"value": resource.NewSecret(value)}, nil
	}, nil
}

func (r *runtime) stackReader(key resource.Key, stack string) (readFunc, error) {
	switch {
	case stack == "":
		return nil, errors.New("it names no stack")
	case stack == r.env.Stack:
		return nil, fmt.Errorf("the stack %s reads its own outputs; refer to the resource instead", stack)
	case r.opts.StackOutputs == nil:
		return nil, errors.New("this program cannot read other stacks")
	}
	return func(ctx context.Context) (resource.Body, error) {
		outputs, err := r.opts.StackOutputs(ctx, stack)
		if err != nil {
			return nil, fmt.Errorf("read the outputs of the stack %s: %w", stack, err)
		}
		return r.readable(key, stack, outputs), nil
	}, nil
}

// readable leaves out the outputs that are still sealed. This stack could not open
// them either, so a reference to one must fail rather than pass the sealed form on.
func (r *runtime) readable(key resource.Key, stack string, outputs resource.Body) resource.Body {
	open := resource.Body{}
	var sealed []string
	for name, v := range outputs {
		if resource.Contains[resource.Sealed](v) {
			sealed = append(sealed, name)
		} else {
			open[name] = v
		}
	}
	slices.Sort(sealed)
	if sealed != nil {
		r.env.Warn(key, fmt.Sprintf("the secret outputs %q of the stack %s cannot be read with this key; add it there with 'reckon keys'", sealed, stack))
	}
	return open
}

func (r *runtime) read(ctx context.Context, o runtimes.Instance) (runtimes.Live, error) {
	if resource.Contains[resource.Unknown](o.Inputs) {
		return runtimes.Live{Presence: runtimes.Absent}, nil
	}
	read, err := r.reader(o)
	if err != nil {
		return runtimes.Live{}, err
	}
	outputs, err := read(ctx)
	if err != nil {
		return runtimes.Live{}, err
	}
	return runtimes.Live{Presence: runtimes.Present, Outputs: outputs}, nil
}

// MissingFolder implements [runtimes.FolderUser].
func (*runtime) MissingFolder(o runtimes.Instance) string {
	from, _ := openStore(resource.RevealBody(o.Config)) // A lookup with no store needs no folder.
	files, isFolder := from.(*fileStore)
	if !isFolder {
		return ""
	}
	if _, err := os.Stat(files.folder()); errors.Is(err, fs.ErrNotExist) {
		return files.folder()
	}
	return ""
}

// Observe reads every value afresh, and reports all the lookups that failed.
func (r *runtime) Observe(ctx context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	seen := make([]runtimes.Live, len(probes))
	failures := make([]error, len(probes))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, probe := range probes {
		lookups.Go(func() error {
			seen[i], failures[i] = r.read(ctx, probe.Instance)
			return nil
		})
	}
	_ = lookups.Wait()
	return seen, errors.Join(failures...)
}

// Apply reads a value that could not be read while planning.
func (r *runtime) Apply(ctx context.Context, c runtimes.Change) (runtimes.Live, error) {
	live, err := r.read(ctx, c.New)
	if err != nil {
		return live, runtimes.Refused(err)
	}
	return live, nil
}

// Plan finds nothing to change.
func (*runtime) Plan(context.Context, runtimes.Change) (runtimes.Verdict, error) {
	return runtimes.Verdict{Action: runtimes.None}, nil
}

// Delete has nothing to remove.
func (*runtime) Delete(context.Context, runtimes.Instance) error { return nil }
