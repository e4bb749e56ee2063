package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/internal/recorder"
	"github.com/reckon/reckon/engine/internal/survey"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Import names an object to take into the stack.
type Import struct {
	// Resource gives the id, runtime, type, configuration, dependencies and rules.
	// A runtime that decides the id and type itself does not need those.
	Resource spec.Resource
	// ID is what the target calls the object.
	ID string
	// Outputs and Private are the state that another tool recorded, if there is one.
	Outputs, Private resource.Body
}

// PlanImport finds objects that exist. Applying the plan records them as they
// are, and changes no target. One that the stack already has is left unchanged.
func (s *Stack) PlanImport(ctx context.Context, imports []Import, options Options) (*Plan, error) {
	return s.plan(options, func(sess *session) (*Plan, error) { return sess.planImport(ctx, imports) })
}

func (s *session) planImport(ctx context.Context, imports []Import) (*Plan, error) {
	p := &Plan{goal: goal{command: journal.ImportRun}}
	surveyor, err := s.recover(ctx, p)
	if err != nil {
		return nil, err
	}
	found, err := s.find(ctx, imports)
	if err != nil {
		return nil, err
	}
	for i, im := range imports {
		r := im.Resource
		r.ID = cmp.Or(r.ID, string(found[i].Key))
		r.Type = cmp.Or(found[i].Type, r.Type)
		r.Inputs = link.Text(found[i].Inputs)
		p.Imported = append(p.Imported, r)
	}
	// The runtimes give each resource its key and its rules.
	drafts, err := s.prepare(ctx, p.Imported)
	if err != nil {
		return nil, err
	}
	inUse := map[survey.Connection]bool{}
	for i, draft := range drafts {
		config, err := s.codec.Digest(draft.Config)
		if err != nil {
			return nil, err
		}
		inUse[survey.Connection{Runtime: p.Imported[i].Runtime, Config: config}] = true
	}
	if err := surveyor.CheckLocations(ctx, inUse); err != nil {
		return nil, err
	}
	return p, s.addImportSteps(ctx, p, surveyor, drafts, found)
}

func (s *session) find(ctx context.Context, imports []Import) ([]runtimes.Imported, error) {
	found := make([]runtimes.Imported, len(imports))
	errs := parallel.Each(len(imports), s.options.parallel(), func(i int) (err error) {
		r := imports[i].Resource
		found[i], err = s.gateway.Import(ctx, r.Runtime, runtimes.Instance{
			Key:     resource.Key(r.ID),
			Type:    r.Type,
			ID:      imports[i].ID,
			Config:  r.Config,
			Inputs:  r.Inputs,
			Outputs: imports[i].Outputs,
			Private: imports[i].Private,
			Rules:   r.Rules,
		})
		return err
	})
	var problems spec.Problems
	for i, err := range errs {
		if err != nil {
			r := imports[i].Resource
			problems.Addf(r.Pos, cmp.Or(r.ID, imports[i].ID), "%v", err)
		}
	}
	return found, problems.Err()
}

// addImportSteps gives the plan a step for each of its imported resources.
func (s *session) addImportSteps(ctx context.Context, p *Plan, surveyor *survey.Surveyor, drafts []*runtimes.Draft, found []runtimes.Imported) error {
	keyOf := map[string]resource.Key{}
	for i, draft := range drafts {
		keyOf[p.Imported[i].ID] = draft.Key
	}
	var problems spec.Problems
	var objects []resource.Object
	set := bodies.Set{}
	importer := planner.NewImporter(surveyor.State())
	byID := map[string][]resource.Object{}
	for _, o := range surveyor.State().Objects() {
		byID[o.ID] = append(byID[o.ID], o)
	}
	for i, draft := range drafts {
		r := p.Imported[i]
		o, err := s.importedObject(r.Runtime, draft, found[i], set)
		if err != nil {
			problems.Addf(r.Pos, r.ID, "%v", err)
			continue
		}
		for _, dependency := range r.DependsOn {
			o.Edges = append(o.Edges, resource.Edge{Key: cmp.Or(keyOf[dependency.ID], resource.Key(dependency.ID))})
		}
		live := planner.Observation{Live: found[i].Live}
		instance := live.OntoInstance(runtimes.Instance{Key: o.Key, Type: o.Type, Config: draft.Config, Inputs: set[o.Inputs], Rules: o.Rules})
		namesakes, err := surveyor.Namesakes(ctx, o, instance, byID[o.ID])
		if err != nil {
			return err
		}
		step, err := importer.Step(o, namesakes)
		if err != nil {
			problems.Addf(r.Pos, r.ID, "%v", err)
			continue
		}
		step.Inputs = set[o.Inputs]
		p.Steps = append(p.Steps, step)
		if step.Action == plan.Import {
			objects = append(objects, o)
		}
	}
	p.record = func(r *recorder.Recorder) {
		for _, o := range objects {
			r.Step(planner.Begin(journal.Import, o), set, planner.Made)
		}
	}
	return problems.Err()
}

// importedObject returns the record of an object that was found, and adds its bodies
// to the set.
func (s *session) importedObject(runtime string, draft *runtimes.Draft, found runtimes.Imported, set bodies.Set) (resource.Object, error) {
	o := resource.Object{Key: draft.Key, Runtime: runtime, Type: draft.Type, Rules: draft.Rules, Status: resource.Ready}
	if o.Key == "" {
		return o, errors.New("needs an id in the stack")
	}
	if found.Status == resource.Tainted {
		o.Status = resource.Tainted
	}
	inputs := resource.Conceal(found.Inputs, draft.Inputs)
	wanted := runtimes.Instance{Key: o.Key, Type: o.Type, Inputs: inputs, Config: draft.Config, Rules: draft.Rules}
	var errIdentity, errInputs, errConfig error
	o.Identity, errIdentity = s.gateway.Identify(runtime, wanted)
	o.Inputs, errInputs = s.codec.Digest(inputs)
	o.Config, errConfig = s.codec.Digest(draft.Config)
	observed, errObserved := s.codec.Observation(found.Live, inputs)

	maps.Copy(set, bodies.Observed(observed))
	set[o.Inputs] = inputs
	set[o.Config] = draft.Config
	return observed.Onto(o), cmp.Or(errIdentity, errObserved, errInputs, errConfig)
}
