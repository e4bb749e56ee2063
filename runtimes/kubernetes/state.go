package kubernetes

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/internal/statemark"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// A namespace may hold the journals of stacks, and deleting it would lose them.

var secrets = api.Resource{Version: "v1", Plural: "secrets", Kind: "Secret", Namespaced: true}

// stateRules adds the rules of the namespace that holds this stack's own journal. It
// exists before the stack's first run does anything, and must outlast its last.
func (o Options) stateRules(ref object.Ref, rules resource.Rules) resource.Rules {
	holdsState := ref.Kind == object.Namespace && ref.Cluster == "" && ref.Name == o.StateNamespace
	if holdsState && !rules.ReadOnly && rules.Hook == nil {
		rules.Adopt = true
		rules.Retain = true
	}
	return rules
}

// checkHoldsNoJournal returns an error if o is a namespace with any stack's journal in it.
func (r *runtime) checkHoldsNoJournal(ctx context.Context, o runtimes.Instance) error {
	ref, err := refOf(o)
	if err != nil || ref.Kind != object.Namespace {
		return err
	}
	c, err := r.connect(ctx, o.Config)
	if err != nil {
		return err
	}
	journals := api.Query{Collection: api.Collection{Resource: secrets, Namespace: ref.Name}, Labels: statemark.JournalLabel}
	found, err := c.ListMeta(ctx, journals, 0)
	if apierrors.IsForbidden(err) {
		return nil // Whoever keeps a state there may list it.
	}
	if err != nil {
		return classify(fmt.Errorf("see whether %s holds a journal: %w", o.Key, err))
	}
	if len(found) > 0 {
		return fmt.Errorf("%[1]s is not deleted, since the state kube://%[2]s keeps its journals there; leave it in place with 'reckon forget %[1]s'", o.Key, ref.Name)
	}
	return nil
}
