package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/policy"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/internal/actor"
	"github.com/reckon/reckon/journal"
)

// PlanFiles works out how to converge on manifests, Specs, charts and
// kustomizations. With no paths and no chart, it reads the project's sources.
//
// Leave the stack, project, cluster and namespace of files empty, for the workspace
// to fill in. An empty release name means the one that the stack was deployed with.
func (s *Stack) PlanFiles(ctx context.Context, files load.Options, options engine.Options) (*engine.Plan, error) {
	workspaceOptions := s.workspace.options
	options.Actor = cmp.Or(options.Actor, workspaceOptions.Actor)
	if s.stored.Exclusive && options.Actor.Revision == "" {
		options.Actor.Revision = actor.Revision(ctx, workspaceOptions.inputPaths(files)...)
	}
	source, err := workspaceOptions.source(s.Name(), s.State(), files, options)
	if err != nil {
		return nil, err
	}
	p, err := s.Plan(ctx, source, options)
	hasSources := workspaceOptions.Project != nil && len(workspaceOptions.Project.Sources) > 0
	if err != nil && len(files.Paths) == 0 && files.Chart == "" && !hasSources {
		return nil, s.withUnfinished(ctx, err)
	}
	return p, err
}

// Plan works out how to converge on any source, such as a [spec.Input] that was
// built in Go. For files, use [Stack.PlanFiles].
func (s *Stack) Plan(ctx context.Context, source spec.Source, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.ApplyRun, options, func(ctx context.Context, options engine.Options) (*engine.Plan, error) {
		return s.engine.Plan(ctx, source, options)
	})
}

// PlanDestroy works out how to remove everything, or what the options target.
func (s *Stack) PlanDestroy(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.DestroyRun, options, s.engine.PlanDestroy)
}

// PlanRefresh compares every recorded object with its target.
func (s *Stack) PlanRefresh(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.RefreshRun, options, s.engine.PlanRefresh)
}

// PlanTest works out how to run the test hooks of the stack's latest input.
func (s *Stack) PlanTest(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.TestRun, options, s.engine.PlanTest)
}

// PlanForget works out how to let go of what the options target, without deleting it.
func (s *Stack) PlanForget(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.ForgetRun, options, s.engine.PlanForget)
}

// PlanForgetAll is like [Stack.PlanForget] for the whole stack.
func (s *Stack) PlanForgetAll(ctx context.Context, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.ForgetRun, options, s.engine.PlanForgetAll)
}

// PlanImport works out how to take objects that exist into the stack, as they are.
func (s *Stack) PlanImport(ctx context.Context, imports []engine.Import, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.ImportRun, options, func(ctx context.Context, options engine.Options) (*engine.Plan, error) {
		return s.engine.PlanImport(ctx, imports, options)
	})
}

// LoadPlan plans again from a saved plan, as [engine.Stack.LoadPlan] does.
func (s *Stack) LoadPlan(ctx context.Context, saved []byte, options engine.Options) (*engine.Plan, error) {
	return s.plan(ctx, journal.ApplyRun, options, func(ctx context.Context, options engine.Options) (*engine.Plan, error) {
		return s.engine.LoadPlan(ctx, saved, options)
	})
}

// SavePlan returns a plan as a file, with its secrets sealed. It refuses one that
// policy forbids, since whoever loads the file may not have that policy. To save the
// first plan of a stack without its lock, call [Workspace.EnsureKey] before opening it.
func (s *Stack) SavePlan(p *engine.Plan) ([]byte, error) {
	if p.Forbidden() {
		return nil, ErrForbidden
	}
	return p.Save()
}

// planner is a method of the engine that makes a plan.
type planner func(context.Context, engine.Options) (*engine.Plan, error)

// plan adds what the workspace knows to the options, and makes a plan with them.
// Every plan is made through it.
func (s *Stack) plan(ctx context.Context, command journal.RunKind, options engine.Options, makePlan planner) (*engine.Plan, error) {
	// Even a plan that fails ends the one before it.
	s.latestPlan = nil
	s.resumed = nil
	options = s.complete(options)
	options.Runtime = runOptionsOf(s.workspace.options.clusterOf(s.Name(), s.State()))
	packs, err := s.workspace.options.policies()
	if err != nil {
		return nil, s.refuse(command, options.Actor, err)
	}
	options.Policies = append(packs, options.Policies...)
	s.pendingHandBack = handBack{}
	p, err := makePlan(ctx, options)
	if err != nil {
		return p, s.refuse(command, options.Actor, err)
	}
	// This is decided now, since a caller may sort or filter the steps to show them.
	s.latestPlan = p
	s.plannedBy = options.Actor
	s.missingConsent = checkConsent(p, options)
	return p, nil
}

// complete fills in the options that the workspace or the project has defaults for.
func (s *Stack) complete(options engine.Options) engine.Options {
	options.Actor = s.actor(options.Actor)
	project := s.workspace.options.Project
	if project == nil {
		return options
	}
	settings := project.For(s.Name())
	options.Guard = cmp.Or(options.Guard, engine.Guard(settings.Guard))
	options.StampTags = cmp.Or(options.StampTags, settings.StampTags)
	if options.Setting == nil {
		options.Setting = func(key string) (any, error) { return settings.Get(key, s.workspace.options.settingsKey) }
	}
	return options
}

// policies loads the packs of the project and of the options.
func (o Options) policies() ([]*policy.Pack, error) {
	var dirs []string
	if o.Project != nil {
		for _, dir := range o.Project.PolicyPacks {
			dirs = append(dirs, o.Project.Path(dir))
		}
	}
	return LoadPolicies(append(dirs, o.PolicyPacks...), o.PolicyConfig)
}

// LoadPolicies reads the packs in some folders, with the settings and levels that
// configFile gives them. An empty configFile leaves them as they are.
func LoadPolicies(dirs []string, configFile string) ([]*policy.Pack, error) {
	if slices.Contains(dirs, "") {
		return nil, errors.New("the name of a policy pack's folder is empty")
	}
	if configFile == "" {
		return policy.Load(dirs, nil)
	}
	configs, err := policy.ReadConfig(configFile)
	if err != nil {
		return nil, err
	}
	return policy.Load(dirs, configs)
}

// actor returns who a run is recorded as. If given is zero, that is the workspace's actor.
func (s *Stack) actor(given journal.Actor) journal.Actor {
	return actor.Complete(cmp.Or(given, s.workspace.options.Actor))
}
