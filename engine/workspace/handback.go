package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/helmrelease"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// handBack is what has to happen in the cluster before a plan that forgets is carried out.
type handBack struct {
	plan *engine.Plan
	// at is where the journal stood when the plan was made.
	at       journal.Position
	releases []helmrelease.Release
}

// PlanHandBack is like [Stack.PlanForgetAll], but applying the plan first gives each
// chart to Helm, as a release that Helm can list and upgrade. No Pod restarts.
//
// The stack forgets nothing until Helm has all of it, and each write is safe to repeat.
// So after a crash, a new plan finishes the job.
func (s *Stack) PlanHandBack(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	if options.Offline {
		return nil, errors.New("handing a chart to Helm takes access to its cluster")
	}
	p, err := s.PlanForgetAll(ctx, options)
	if err != nil {
		return nil, err
	}
	if len(p.Steps) == 0 {
		p.Warnings = append(p.Warnings, spec.Problem{Message: "the stack has nothing left to hand to Helm"})
		return p, nil
	}
	state, err := s.stateBeforeForgetting(ctx)
	if err != nil {
		return nil, err
	}
	releases, err := s.releasesIn(state, options.Sources)
	if err != nil {
		return nil, err
	}
	if err := s.handBack(ctx, releases, true); err != nil {
		return nil, err
	}
	describeHandBack(p, releases)
	s.pendingHandBack = handBack{plan: p, at: s.State().Position(), releases: releases}
	return p, nil
}

// stateBeforeForgetting returns the stack's state, or what that was before a run which
// was cut short began to forget. Such a run's first entry drops the stack's input.
func (s *Stack) stateBeforeForgetting(ctx context.Context) (*snapshot.State, error) {
	last := s.State().LastRun()
	if last.Command != journal.ForgetRun || last.Result == journal.Succeeded {
		return s.State(), nil
	}
	history, err := snapshot.OpenHistory(ctx, s.stored.Log, s.stored.Checkpoints)
	if err != nil {
		return nil, err
	}
	for {
		state, err := history.StateAt(ctx, snapshot.Point{Run: last.Number - 1})
		if err != nil {
			return nil, err
		}
		last = state.LastRun()
		if last.Command != journal.ForgetRun || last.Result == journal.Succeeded {
			return state, nil
		}
	}
}

// releasesIn returns the charts among the given sources, or all if none is given.
func (s *Stack) releasesIn(state *snapshot.State, sources []string) (releases []helmrelease.Release, err error) {
	keys, err := s.engine.Keyring()
	if err != nil {
		return nil, err
	}
	for _, chart := range state.Releases() {
		if len(sources) > 0 && !spec.Within(chart.Source, sources) {
			continue
		}
		release, err := releaseOf(state, keys, chart)
		if err != nil {
			return nil, fmt.Errorf("the chart %s cannot be handed to Helm: %w", chart.Chart.Name, err)
		}
		sameName := func(other helmrelease.Release) bool {
			return other.Name == release.Name && other.Namespace == release.Namespace
		}
		if slices.ContainsFunc(releases, sameName) {
			return nil, fmt.Errorf("several charts share the release name %s, and a release of Helm's has only one", release.Name)
		}
		releases = append(releases, release)
	}
	if len(releases) == 0 {
		return nil, ErrNoChart
	}
	return releases, nil
}

// releaseOf gathers what Helm needs to know of a chart.
func releaseOf(state *snapshot.State, keys resource.Keyring, chart snapshot.Release) (r helmrelease.Release, err error) {
	for _, op := range state.Pending() {
		if op.Object.Rules.Source == chart.Source {
			return r, fmt.Errorf("the last call on %s has no known outcome; settle that with an apply or a refresh", op.Object.Key)
		}
	}
	rollout, _ := state.Rollout()
	r = helmrelease.Release{
		Name:        bindingOf(rollout, "release", chart.Source),
		Namespace:   bindingOf(rollout, "namespace", chart.Source),
		Chart:       chart.Chart,
		Revision:    chart.Revision,
		Description: fmt.Sprintf("Handed back by reckon (journal %.8s, run %d)", state.Journal(), chart.Since),
	}
	r.Values, err = state.Values(chart.Source, keys)
	if err != nil {
		return r, err
	}
	r.Defaults, err = state.Defaults(chart.Source, keys)
	if err != nil {
		return r, err
	}
	r.Objects, err = objectsOf(state, keys, chart.Source)
	if err != nil {
		return r, err
	}
	r.Hooks, err = hooksOf(state, keys, chart.Source)
	return r, err
}

// bindingOf returns a source's own binding, or else the stack's. A chart inside a
// source's folder has that source's.
func bindingOf(rollout journal.Rollout, name, source string) string {
	outer, _, _ := strings.Cut(source, "/")
	return cmp.Or(rollout.Bindings[name+"/"+source], rollout.Bindings[name+"/"+outer], rollout.Bindings[name])
}

// objectsOf returns the objects that Helm would track, as they were last written.
func objectsOf(state *snapshot.State, keys resource.Keyring, source string) (objects []helmrelease.Object, err error) {
	for _, o := range state.Objects() {
		// Helm installs what is in a chart's folder crds, and then never touches it.
		declaration, declared := state.Declared(o.Key)
		inCRDFolder := declared && !declaration.Rendered
		if o.Rules.Source != source || o.Runtime != spec.Kubernetes || o.Rules.ReadOnly || inCRDFolder {
			continue
		}
		if !o.Config.IsZero() {
			return nil, fmt.Errorf("%s names a cluster of its own, and a release of Helm's lies in one; forget it first", o.Key)
		}
		// An object that was adopted and never written has no inputs of its own.
		manifest, err := state.Body(cmp.Or(o.Inputs, declaration.Inputs), keys)
		if err != nil {
			return nil, err
		}
		if manifest != nil && !helmrelease.IsHook(manifest) {
			objects = append(objects, helmrelease.Object{Object: o, Manifest: manifest})
		}
	}
	return objects, nil
}

// hooksOf returns the hooks that "helm test", "helm rollback" and "helm uninstall" may
// run. Helm could not fill in a reference, so a hook that has one is left out.
func hooksOf(state *snapshot.State, keys resource.Keyring, source string) (hooks []resource.Body, err error) {
	for _, d := range state.Input() {
		if d.Rules.Source != source || d.Rules.Hook == nil {
			continue
		}
		manifest, err := state.Body(d.Inputs, keys)
		if err != nil {
			return nil, err
		}
		if helmrelease.IsHook(manifest) && !resource.Contains[resource.Reference](manifest) {
			hooks = append(hooks, manifest)
		}
	}
	return hooks, nil
}

// describeHandBack says in a plan what Helm gets, and what it does not.
func describeHandBack(p *engine.Plan, releases []helmrelease.Release) {
	releaseNames := map[resource.Key]string{}
	var notes []string
	for _, r := range releases {
		hasSecrets := resource.Contains[resource.Secret](r.Values)
		for _, o := range r.Objects {
			releaseNames[o.Key] = r.Name
			hasSecrets = hasSecrets || resource.Contains[resource.Secret](o.Manifest)
			if o.Rules.Protect {
				message := "Helm does not know that it is protected; give it the annotation helm.sh/resource-policy: keep"
				p.Warnings = append(p.Warnings, spec.Problem{Resource: string(o.Key), Message: message})
			}
		}
		if hasSecrets {
			message := fmt.Sprintf("Helm's record of %s will hold its secrets unsealed, in a Secret in the namespace %s", r.Name, r.Namespace)
			p.Warnings = append(p.Warnings, spec.Problem{Message: message})
		}
		notes = append(notes, fmt.Sprintf("Helm now has the release %s in the namespace %s, with the chart %s %s.", r.Name, r.Namespace, r.Chart.Name, r.Chart.Version))
	}
	p.Notes = strings.Join(notes, "\n") + "\nTake what Helm has out of the input before the next apply."

	for i, step := range p.Steps {
		note := "left as it is, outside any release"
		if name, toHelm := releaseNames[step.Key]; toHelm {
			note = "to the Helm release " + name
		}
		p.Steps[i].Note = cmp.Or(step.Note, note)
	}
}

func (s *Stack) handBack(ctx context.Context, releases []helmrelease.Release, dryRun bool) error {
	return s.withHelmKeeper(func(keeper helmrelease.Keeper) error {
		for _, r := range releases {
			if err := keeper.HandBack(ctx, r, dryRun); err != nil {
				return fmt.Errorf("hand the release %s to Helm: %w", r.Name, err)
			}
		}
		return nil
	})
}

// beforeApplying makes the calls that have to come before a plan's run, if it has any.
func (s *Stack) beforeApplying(ctx context.Context, p *engine.Plan) error {
	pending := s.pendingHandBack
	if pending.plan != p {
		return nil
	}
	if pending.at != s.State().Position() {
		return fmt.Errorf("%w, since the stack has run again; make a new one", engine.ErrStale)
	}
	if !s.stored.Exclusive {
		return fmt.Errorf("stack %s was opened without its lock: %w", s.Name(), journal.ErrReadOnly)
	}
	if err := s.handBack(ctx, pending.releases, false); err != nil {
		return fmt.Errorf("%w; the stack has forgotten nothing, and the same command will finish the job", err)
	}
	return nil
}
