package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
)

// retirement is the part of an apply that deletes Helm's records of what the stack has adopted.
type retirement struct {
	app   *app
	flags *runFlags
	// asked says that --retire-helm was given. Without it, a person may be offered the same.
	asked   bool
	records []workspace.HelmRecord
}

// around returns op with the records found after its plan, and retired after its run.
func (r *retirement) around(ctx context.Context, op operation) operation {
	makePlan := op.plan
	op.plan = func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
		p, err := makePlan(ctx, stack, options)
		if err != nil {
			return nil, err
		}
		return p, r.find(ctx, stack, p)
	}
	op.after = func(stack *workspace.Stack, _ *engine.Plan) error { return r.retire(ctx, stack) }
	return op
}

func (r *retirement) find(ctx context.Context, stack *workspace.Stack, p *engine.Plan) (err error) {
	if !r.asked {
		mayOffer := plan.Count(p.Steps)[plan.Adopt] > 0 && !r.flags.yes && isTerminal(r.app.stdin)
		if mayOffer {
			// The plan's warnings have told of a record that cannot be read, or cannot go yet.
			records, _ := stack.HelmRecords(ctx, p)
			r.records = slices.DeleteFunc(records, func(record workspace.HelmRecord) bool { return record.Check() != nil })
		}
		return nil
	}
	r.records, err = stack.HelmRecords(ctx, p)
	if err != nil {
		return err
	}
	for _, record := range r.records {
		if err := record.Check(); err != nil {
			return err
		}
		r.app.notice("note", "", fmt.Sprintf("Helm's record of the release %s in %s will be retired after the run", record.Release, record.Namespace))
	}
	return nil
}

func (r *retirement) retire(ctx context.Context, stack *workspace.Stack) error {
	if r.flags.dryRun {
		return nil
	}
	answers := bufio.NewReader(r.app.stdin)
	for _, record := range r.records {
		name := view.Clean(fmt.Sprintf("Helm's record of the release %s in %s", record.Release, record.Namespace))
		if !r.asked && !confirm(ctx, answers, r.app.stderr, "Retire "+name+", so that 'helm uninstall' cannot delete its objects?") {
			continue
		}
		if err := stack.RetireHelmRecord(ctx, record); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(r.app.people(), "%s is retired.\n", name)
	}
	return nil
}

// confirm asks a question once, and takes anything but yes for no.
func confirm(ctx context.Context, answers *bufio.Reader, w io.Writer, question string) bool {
	_, _ = io.WriteString(w, question+" [y/N]: ")
	answer, err := readLine(ctx, answers)
	return err == nil && (answer == "y" || answer == "yes")
}
