package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// This file holds the calls that change no target.

// Query asks a runtime about one object, and then holds the answer.
type Query struct {
	Runtime string
	Probe   runtimes.Probe
	// Sources holds bodies, beside those of the probe, whose secrets the answer may repeat.
	Sources []resource.Body
	Answer  planner.Observation
}

// NewQuery returns a query about an instance of the named runtime.
func NewQuery(runtime string, instance runtimes.Instance, why runtimes.Why) *Query {
	return &Query{Runtime: runtime, Probe: runtimes.Probe{Instance: instance, Why: why}}
}

// Observe answers queries, with one call for each runtime.
func (g *Gateway) Observe(ctx context.Context, queries ...*Query) error {
	batches := map[string][]*Query{}
	for _, query := range queries {
		batches[query.Runtime] = append(batches[query.Runtime], query)
	}
	names := slices.Sorted(maps.Keys(batches))
	errs := parallel.Each(len(names), len(names), func(i int) error {
		return g.observeBatch(ctx, names[i], batches[names[i]])
	})
	return cmp.Or(errs...)
}

func (g *Gateway) observeBatch(ctx context.Context, name string, queries []*Query) error {
	runtime, err := g.open(name)
	if err != nil {
		return err
	}
	probes := make([]runtimes.Probe, len(queries))
	for i, query := range queries {
		probes[i] = query.Probe
	}
	var answers []runtimes.Live
	_, err = g.retry(ctx, name, probes[0].Key, func() (err error) {
		answers, err = runtime.Observe(ctx, probes)
		return err
	})
	if err != nil {
		return err
	}
	if len(answers) != len(probes) {
		return fmt.Errorf("the %s runtime gave %d answers to %d probes", name, len(answers), len(probes))
	}
	for i, query := range queries {
		sources := append(slices.Clip(query.Sources), query.Probe.Inputs, query.Probe.Outputs)
		query.Answer, err = g.codec.Observation(answers[i], sources...)
		if err != nil {
			return err
		}
	}
	return nil
}

// Plan asks a runtime what a change takes.
func (g *Gateway) Plan(ctx context.Context, name string, change runtimes.Change) (runtimes.Verdict, error) {
	var verdict runtimes.Verdict
	runtime, err := g.open(name)
	if err != nil {
		return verdict, err
	}
	_, err = g.retry(ctx, name, change.New.Key, func() (err error) {
		verdict, err = runtime.Plan(ctx, change)
		return err
	})
	if verdict.Outputs != nil {
		verdict.Outputs = resource.Conceal(verdict.Outputs, sourcesOf(change)...)
	}
	if verdict.Adds != nil {
		verdict.Adds = resource.Conceal(verdict.Adds, sourcesOf(change)...)
	}
	g.codec.Learn(verdict.Outputs, verdict.Before, verdict.After)
	verdict.Note = g.reporter.Redact(verdict.Note)
	return verdict, err
}

// Rank returns a wanted resource's place among the kinds of its runtime, if those have an order.
func (g *Gateway) Rank(name string, wanted runtimes.Instance) (rank runtimes.Rank) {
	if ranker, ok := optional[runtimes.Ranker](g, name); ok {
		g.ask(name, wanted.Key, func() { rank = ranker.Rank(wanted) })
	}
	return rank
}

// NeedsFolders reports whether some of a runtime's resources are bound to one machine.
func (g *Gateway) NeedsFolders(name string) bool {
	_, ok := optional[runtimes.FolderUser](g, name)
	return ok
}

// MissingFolder returns a folder that a resource needs and that this machine lacks, or "".
func (g *Gateway) MissingFolder(name string, o runtimes.Instance) (folder string) {
	if user, ok := optional[runtimes.FolderUser](g, name); ok {
		g.ask(name, o.Key, func() { folder = user.MissingFolder(o) })
	}
	return folder
}

// Entangled reports whether the dependents of an object can change its outputs.
func (g *Gateway) Entangled(name string, o runtimes.Instance) (entangled bool) {
	if entangler, ok := optional[runtimes.Entangler](g, name); ok {
		g.ask(name, o.Key, func() { entangled = entangler.Entangled(o) })
	}
	return entangled
}

// ChecksCreates reports whether a runtime has anything to say in CheckCreate.
func (g *Gateway) ChecksCreates(name string) bool {
	_, ok := optional[runtimes.CreateChecker](g, name)
	return ok
}

// CheckCreate asks a runtime whether it finds fault with an object that is yet to be made.
func (g *Gateway) CheckCreate(ctx context.Context, name string, change runtimes.Change) (note string, err error) {
	checker, ok := optional[runtimes.CreateChecker](g, name)
	if !ok {
		return "", nil
	}
	_, err = g.retry(ctx, name, change.New.Key, func() (err error) {
		note, err = checker.CheckCreate(ctx, change)
		return err
	})
	return g.reporter.Redact(note), err
}

// sourcesOf returns the bodies from which the result of a change may derive. A
// target can keep a secret that the input dropped long ago, so the old outputs are
// among them. They are nested under a key of their own, so that their secrets are
// recognized by content and not by position.
func sourcesOf(change runtimes.Change) []resource.Body {
	if change.Old == nil {
		return []resource.Body{change.New.Inputs}
	}
	return []resource.Body{change.New.Inputs, change.Old.Inputs, {"(old outputs)": change.Old.Outputs}}
}

// Prepare has a runtime check and complete its share of the input.
func (g *Gateway) Prepare(ctx context.Context, name string, drafts []*runtimes.Draft) error {
	preparer, ok := optional[runtimes.Preparer](g, name)
	if !ok {
		return nil
	}
	return g.protect(name, func() error { return preparer.Prepare(ctx, drafts) })
}

// Identify returns the unique name of a wanted resource, if it has one.
func (g *Gateway) Identify(name string, wanted runtimes.Instance) (identity string, err error) {
	identifier, ok := optional[runtimes.Identifier](g, name)
	if !ok {
		return "", nil
	}
	err = g.protect(name, func() error {
		identity = identifier.Identify(wanted)
		return nil
	})
	return identity, err
}

// Import finds the object that o.ID names. It is an error if there is none.
func (g *Gateway) Import(ctx context.Context, name string, o runtimes.Instance) (runtimes.Imported, error) {
	var found runtimes.Imported
	runtime, err := g.open(name)
	if err != nil {
		return found, err
	}
	importer, ok := runtime.(runtimes.Importer)
	if !ok {
		return found, fmt.Errorf("the %s runtime cannot import", name)
	}
	g.codec.Learn(o.Inputs, o.Config, o.Outputs)
	err = g.protect(name, func() (err error) {
		found, err = importer.Import(ctx, o)
		return err
	})
	if err == nil && found.Presence == runtimes.Absent {
		return found, fmt.Errorf("%q was not found; check the id", o.ID)
	}
	return found, err
}

// Describe gathers what the runtimes in use know of the run.
func (g *Gateway) Describe(ctx context.Context) runtimes.Description {
	all := runtimes.Description{Versions: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(g.opened)) {
		describer, ok := g.opened[name].(runtimes.Describer)
		if !ok {
			continue
		}
		g.ask(name, "", func() {
			description := describer.Describe(ctx)
			all.Authenticated = cmp.Or(all.Authenticated, description.Authenticated)
			maps.Copy(all.Versions, description.Versions)
		})
	}
	return all
}
