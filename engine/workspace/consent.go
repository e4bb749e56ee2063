package workspace

import (
	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal"
)

// checkConsent decides whether a plan that nobody has reviewed may be carried out.
// The options are those that the plan was made with.
func checkConsent(p *engine.Plan, options engine.Options) error {
	lossWasAskedFor := options.AllowDelete || p.Command == journal.DestroyRun
	// The run of a forbidden plan only records the refusal.
	// The gate has kept a resume from any loss that was not approved.
	if lossWasAskedFor || p.Forbidden() || p.Approved {
		return nil
	}
	strict := options.Guard == engine.StrictGuard || p.Guard() == engine.StrictGuard
	massDelete := p.MassDelete && strict
	var losses []plan.Step
	for _, step := range p.Steps {
		if step.Precious || (massDelete && step.Action == plan.Delete) {
			losses = append(losses, step)
		}
	}
	if len(losses) == 0 {
		return nil
	}
	return &DataLossError{Steps: losses, MassDelete: massDelete}
}
