package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/schema"
)

// uncheckedNote is the note of a step that the user may not dry-run.
const uncheckedNote = "not checked: you may not write it"

// missesObject matches an admission check that looked for another object in vain.
var missesObject = regexp.MustCompile(`not found|was found|does not exist|doesn't exist`)

// CheckCreate checks a new object against its schema, or has the server check it.
func (r *runtime) CheckCreate(ctx context.Context, c runtimes.Change) (note string, err error) {
	w, err := r.newWrite(c)
	if err != nil {
		return "", err
	}
	note, err = w.checkNew(ctx, c.Thorough)
	return note, classify(w.explain(err))
}

// checkNew asks the server if it should and can, and otherwise goes by the schema.
func (w *write) checkNew(ctx context.Context, thorough bool) (note string, err error) {
	if thorough && !w.hasUnknowns() {
		note, err = w.checkCreate(ctx)
		if note == "" {
			return "", err
		}
	}
	return note, w.checkSchema(ctx)
}

// checkCreate has the server check a create. The note says why it could not.
func (w *write) checkCreate(ctx context.Context) (note string, err error) {
	err = w.tryCreate(ctx)
	message := api.Status(err).Message
	refused := apierrors.IsForbidden(err) || api.IsDenied(err)
	switch {
	case err == nil:
		return "", nil
	case missingNamespace(err):
		if w.expected(object.Ref{Cluster: w.ref.Cluster, Kind: object.Namespace, Name: w.Namespace}) != nil {
			return "", nil
		}
		return "", err
	case apierrors.IsNotFound(err), refused && missesObject.MatchString(message):
		return "not checked yet: " + message, nil // This run may make it, as with a service account or a role.
	case refused && w.mayLift(err):
		return "not checked yet, since this run changes what the cluster admits: " + message, nil
	}
	note = w.premature(ctx, err)
	if note != "" {
		return note, nil
	}
	return "", err
}

// tryCreate makes a dry run of a create. An object that it is to replace is no fault.
func (w *write) tryCreate(ctx context.Context) error {
	if err := w.find(ctx); err != nil {
		return err
	}
	_, err := w.send(ctx, true)
	if apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		// The apply may have been merged with what stands there. A plain create is judged alone.
		replacing := apierrors.IsConflict(err)
		if !replacing {
			meta, _ := w.cluster.GetMeta(ctx, w.Item)
			replacing = meta != nil
		}
		if replacing {
			_, err = w.cluster.Create(ctx, w.Collection, w.manifest(), api.Write{DryRun: true})
			// The old object still counts against its quota, and still has its ports.
			if !apierrors.IsInvalid(err) || isAllocated(err) {
				return nil
			}
		}
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return w.nameHolder(ctx, err)
}

// premature says why a failed dry run proves nothing about the apply, or is "".
func (w *write) premature(ctx context.Context, err error) string {
	switch {
	case errors.Is(err, errNotServed):
		return "checked once its kind is served"
	case api.IsWebhookDown(err):
		return "not checked yet: a webhook for it is not answering"
	case api.LacksRight(err) && !w.env.Exclusive:
		w.warnOnce("", "you may not write some of these objects, so the server has not checked their steps, and their differences lack its defaults")
		return uncheckedNote
	case isYielding(err):
		return "not checked yet: " + err.Error()
	case !apierrors.IsInvalid(err) && !api.IsMalformed(err):
		return ""
	case w.awaitsDefinition(ctx):
		return "checked once its CRD is updated"
	}
	return ""
}

// awaitsDefinition reports whether this run changes the schema of the object's kind.
func (w *write) awaitsDefinition(ctx context.Context) bool {
	wanted := w.expectedDefinition()
	if wanted == nil {
		return false
	}
	live, err := w.cluster.Get(ctx, api.Item{Collection: api.Collection{Resource: api.CRDs}, Name: object.Name(wanted)})
	want := object.Get(object.Manifest(wanted), "spec", "versions")
	have := object.Get(live, "spec", "versions")
	return err == nil && (!object.Covers(have, want) || !object.Covers(want, have))
}

// expectedDefinition returns the CRD that the input has for the object's kind, or nil.
func (w *write) expectedDefinition() object.Object {
	return w.expected(object.Ref{Cluster: object.String(w.new.Config, "cluster"), Kind: object.KindOf(w.want)})
}

// checkSchema looks for unknown fields and wrong types. A manifest that has none costs no
// request of its own. For one that seems to, the server decides if it can, since it may
// know more than the schema at hand.
func (w *write) checkSchema(ctx context.Context) error {
	probe := &write{runtime: w.runtime, new: w.new, want: object.WithoutUnknowns(w.want)}
	faults := probe.schemaFaults(ctx)
	if len(faults) == 0 {
		return nil
	}
	err := probe.find(ctx)
	if err == nil {
		_, err = probe.send(ctx, true)
	}
	crd := probe.expectedDefinition()
	switch {
	case api.IsMalformed(err) && !probe.awaitsDefinition(ctx):
		return err
	case crd != nil && (api.IsMalformed(err) || errors.Is(err, errNotServed)):
		return fmt.Errorf("it does not fit the CRD %s: %s", object.Name(crd), strings.Join(faults, "; "))
	}
	return nil
}

// schemaFaults checks the manifest by the CRD that the input has for it, by a built-in
// type, or by the schema that the cluster publishes.
func (w *write) schemaFaults(ctx context.Context) []string {
	crd := w.expectedDefinition()
	if crd != nil {
		return schema.FromCRD(resource.RevealBody(crd), object.Type(w.want).Version).Check(w.want)
	}
	if faults, known := schema.CheckBuiltin(w.want); known {
		return faults
	}
	if w.find(ctx) != nil {
		return nil
	}
	return schema.FromOpenAPI(w.cluster.openAPI(ctx, w.Resource), w.want).Check(w.want)
}

// openAPI returns the schemas of a resource's API version, which it reads once. If they
// cannot be had, the write itself is the check.
func (c *cluster) openAPI(ctx context.Context, served api.Resource) object.Object {
	read, _ := c.schemas.LoadOrStore(served.APIVersion(), sync.OnceValue(func() object.Object {
		document, _ := c.OpenAPI(ctx, served)
		return document
	}))
	return read.(func() object.Object)()
}

// remedy is a change that can make the cluster admit what it refuses now.
type remedy struct {
	// bearsOn reports whether writing an object of a kind is such a change. A new quota or
	// policy only adds to what is refused.
	bearsOn func(kind object.Kind, isNew bool) bool
	// lifts matches the refusals that it may end.
	lifts *regexp.Regexp
}

var remedies = []remedy{
	{
		func(kind object.Kind, _ bool) bool {
			return kind == object.RoleBinding || kind == object.ClusterRoleBinding
		},
		regexp.MustCompile(`cannot (patch|create) resource|security context constraint`),
	},
	{
		func(kind object.Kind, isNew bool) bool { return kind == object.ResourceQuota && !isNew },
		regexp.MustCompile(`(exceeded|failed) quota`),
	},
	{
		func(kind object.Kind, _ bool) bool { return kind == object.LimitRange },
		regexp.MustCompile(`failed quota|(usage|ratio) per `),
	},
	{
		func(kind object.Kind, isNew bool) bool { return kind == object.Namespace && !isNew },
		regexp.MustCompile(`violates PodSecurity`),
	},
	{
		func(kind object.Kind, isNew bool) bool {
			return kind.Group() == object.ValidatingWebhooks.Group() && !isNew
		},
		regexp.MustCompile(`denied (the )?request`),
	},
}

// noteChange remembers that the run writes an object, for the checks of others.
func (r *runtime) noteChange(ref object.Ref, isNew bool) {
	r.changing.Store(ref, true)
	for _, remedy := range remedies {
		if remedy.bearsOn(ref.Kind, isNew) {
			r.lifted.Store(remedy.lifts, true)
		}
	}
}

// mayLift reports whether the run changes something that a refusal rests on.
func (r *runtime) mayLift(refusal error) bool {
	return slices.ContainsFunc(remedies, func(remedy remedy) bool {
		_, planned := r.lifted.Load(remedy.lifts)
		return planned && remedy.lifts.MatchString(api.Status(refusal).Message)
	})
}

func (r *runtime) isChanging(ref object.Ref) bool {
	_, changing := r.changing.Load(ref)
	return changing
}
