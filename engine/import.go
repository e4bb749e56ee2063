package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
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
	return s.plan(options, func(sess *session) (*Plan, error) {
		p := &Plan{goal: goal{command: journal.ImportRun}}
		v, err := sess.recover(ctx, p)
		if err != nil {
			return nil, err
		}
		found, err := sess.find(ctx, imports)
		if err != nil {
			return nil, err
		}
		for i, im := range imports {
			r := im.Resource
			r.ID, r.Type, r.Inputs = cmp.Or(r.ID, string(found[i].Key)), cmp.Or(found[i].Type, r.Type), link.Text(found[i].Inputs)
			p.Imported = append(p.Imported, r)
		}
		// The runtimes say which keys they have, and which of them are precious.
		drafts, err := sess.prepare(ctx, p.Imported)
		if err != nil {
			return nil, err
		}
		used := map[reach]bool{}
		for i, d := range drafts {
			config, err := sess.sum(d.Config)
			if err != nil {
				return nil, err
			}
			used[reach{p.Imported[i].Runtime, config}] = true
		}
		if err := v.checkTargets(ctx, used); err != nil {
			return nil, err
		}
		return p, v.planImports(p, drafts, found)
	})
}

func (s *session) find(ctx context.Context, imports []Import) ([]runtimes.Imported, error) {
	found := make([]runtimes.Imported, len(imports))
	var problems spec.Problems
	for i, err := range parallel.Each(len(imports), s.options.parallel(), func(i int) (err error) {
		found[i], err = s.findOne(ctx, imports[i])
		return err
	}) {
		if r := imports[i].Resource; err != nil {
			problems.Addf(r.Pos, cmp.Or(r.ID, imports[i].ID), "%v", err)
		}
	}
	return found, problems.Err()
}

func (s *session) findOne(ctx context.Context, im Import) (found runtimes.Imported, err error) {
	r := im.Resource
	rt, err := s.runtime(r.Runtime)
	if err != nil {
		return found, err
	}
	importer, ok := rt.(runtimes.Importer)
	if !ok {
		return found, fmt.Errorf("the %s runtime cannot import", r.Runtime)
	}
	s.redactor.Learn([]any{r.Inputs, r.Config, im.Outputs})
	found, err = importer.Import(ctx, runtimes.Instance{
		Key: resource.Key(r.ID), Type: r.Type, ID: im.ID, Config: r.Config, Inputs: r.Inputs, Outputs: im.Outputs, Private: im.Private, Rules: r.Rules,
	})
	if err == nil && found.Presence == runtimes.Absent {
		err = fmt.Errorf("%q was not found; check the id", im.ID)
	}
	return found, err
}

func (v *view) planImports(p *Plan, drafts []*runtimes.Draft, found []runtimes.Imported) error {
	var problems spec.Problems
	var objects []resource.Object
	b := bodies{}
	keyOf, taken := map[string]resource.Key{}, map[string]bool{}
	for i, d := range drafts {
		keyOf[p.Imported[i].ID] = d.Key
	}
	for i, d := range drafts {
		r := p.Imported[i]
		o, err := v.imported(r, d, found[i], b)
		if err == nil && (taken["key "+string(o.Key)] || o.Identity != "" && taken[o.Runtime+" "+o.Identity]) {
			err = errors.New("is imported twice; name it once")
		}
		taken["key "+string(o.Key)], taken[o.Runtime+" "+o.Identity] = true, true
		for _, dep := range r.DependsOn {
			o.Edges = append(o.Edges, resource.Edge{Key: cmp.Or(keyOf[dep.ID], resource.Key(dep.ID))})
		}
		step := planner.ItemOf(o, plan.Import).Step
		step.Inputs = b[o.Inputs]
		current, has := v.state.Current(o.Key)
		holder, held := v.state.Holder(o.Runtime, o.Identity)
		switch {
		case err != nil:
			problems.Addf(r.Pos, r.ID, "%v", err)
		case has && current.Runtime == o.Runtime && current.ID == o.ID && current.Identity == o.Identity:
			step.Action, step.Note = plan.Unchanged, "the stack has it already"
		case has || slices.ContainsFunc(v.state.Pending(), func(op snapshot.Op) bool { return op.Object.Key == o.Key }):
			problems.Addf(r.Pos, r.ID, "already stands for another object; choose another id, or let go of that one with 'reckon forget'")
		case held:
			problems.Addf(r.Pos, r.ID, "is already in the stack as %s", holder.Key)
		default:
			objects = append(objects, o)
		}
		p.Steps = append(p.Steps, step)
	}
	p.direct = func(r *recorder) {
		for _, o := range objects {
			r.change(journal.Import, o, b, planner.Made)
		}
	}
	return problems.Err()
}

// imported returns the record of an object that was found, and adds its bodies to b.
func (v *view) imported(r spec.Resource, d *runtimes.Draft, found runtimes.Imported, b bodies) (o resource.Object, err error) {
	o = resource.Object{Key: d.Key, Runtime: r.Runtime, Type: d.Type, Rules: d.Rules, Status: resource.Ready}
	if o.Key == "" {
		return o, errors.New("needs an id in the stack")
	}
	inputs := resource.Conceal(found.Inputs, d.Inputs)
	if identifier, ok := offers[runtimes.Identifier](v.session, r.Runtime); ok {
		o.Identity = identifier.Identify(runtimes.Instance{Key: o.Key, Type: o.Type, Inputs: inputs, Config: d.Config, Rules: d.Rules})
	}
	seen, err := v.sight(found.Live, inputs)
	if err != nil {
		return o, err
	}
	if o.Inputs, err = v.sum(inputs); err != nil {
		return o, err
	}
	o.Config, err = v.sum(d.Config)
	if found.Status == resource.Tainted {
		o.Status = resource.Tainted
	}
	b.withSeen(seen)[o.Inputs], b[o.Config] = inputs, d.Config
	return seen.Onto(o), err
}
