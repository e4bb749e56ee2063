package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

// entry is a draft whose manifest has been read.
type entry struct {
	*runtimes.Draft
	ref object.Ref
}

// Prepare gives each draft its key, its namespace, the default rules of its kind and
// the dependencies that its manifest implies.
func (r *runtime) Prepare(ctx context.Context, drafts []*runtimes.Draft) error {
	var entries []*entry
	for _, d := range drafts {
		if e, err := read(d); err != nil {
			d.Problem = err
		} else {
			entries = append(entries, e)
		}
	}
	defs := definitionsIn(entries)
	for _, e := range entries {
		c, _, err := r.known(e.Config)
		if err != nil {
			e.Problem = err
			continue
		}
		var client *api.Client
		namespace := func() (string, error) { return cmp.Or(r.options.Namespace, "default"), nil }
		if !object.HasReference(e.Config) { // otherwise the cluster is yet to be made
			namespace = c.namespace
			if !r.env.Offline {
				if _, err := r.connect(ctx, e.Config); err != nil {
					return err
				}
				client = c.Client
			}
		}
		var namespaced bool
		namespaced, e.Problem = defs.scope(client, e)
		if !namespaced {
			e.ref.Namespace = ""
		} else if e.ref.Namespace == "" {
			e.ref.Namespace, err = namespace()
			if err != nil {
				return err
			}
		}
		e.complete()
		e.Rules = r.options.stateRules(e.ref, e.Rules)
		warnOfIdleRules(r.env, e.Draft)
		r.named[e.ref] = true
		r.expect(e.ref, e.Inputs)
	}
	inferNeeds(entries, defs)
	return nil
}

// expect notes an object that the run wants, if the checks of others depend on it. A CRD
// is filed under the kind that it defines.
func (r *runtime) expect(ref object.Ref, inputs resource.Body) {
	switch ref.Kind {
	case object.Namespace, object.Service:
		r.planned.Store(ref, inputs)
	case object.CRD:
		r.planned.Store(object.Ref{Cluster: ref.Cluster, Kind: object.DefinedBy(inputs)}, inputs)
	}
}

// expected returns the manifest that expect has filed under ref, or nil.
func (r *runtime) expected(ref object.Ref) object.Object {
	inputs, _ := r.planned.Load(ref)
	manifest, _ := inputs.(object.Object)
	return manifest
}

// read checks what says which object a manifest is.
func read(d *runtimes.Draft) (*entry, error) {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "generateName"}, {"metadata", "namespace"}} {
		value := object.Get(d.Inputs, path...)
		if _, isText := value.(string); value != nil && !isText {
			return nil, fmt.Errorf("%s is not a string; put it in quotes", resource.Path(path))
		} else if object.HasReference(value) {
			return nil, fmt.Errorf("%s holds a reference, but must be known before planning; write it out, or use ${reckon:config.KEY}", resource.Path(path))
		}
	}
	e := &entry{d, object.Ref{
		Cluster: object.String(d.Config, "cluster"), Kind: object.KindOf(d.Inputs),
		Namespace: object.String(d.Inputs, "metadata", "namespace"), Name: object.Name(d.Inputs),
	}}
	prefix := object.String(d.Inputs, "metadata", "generateName")
	if e.ref.Name == "" && prefix != "" {
		e.ref.Name = prefix + "*"
	}
	t := object.Type(d.Inputs)
	switch {
	case t.Kind == "" || t.Version == "" || strings.ContainsAny(string(e.ref.Kind), "/:"):
		return nil, errors.New(`needs a kind, and an apiVersion such as "v1" or "apps/v1"`)
	case e.ref.Name == "":
		return nil, errors.New("has no name; set metadata.name or metadata.generateName")
	case strings.ContainsAny(e.ref.Cluster, "/:"):
		return nil, fmt.Errorf("the cluster name %q holds a slash, a colon or a reference; choose a plain name, and give the context separately", e.ref.Cluster)
	}
	for _, name := range []string{e.ref.Namespace, e.ref.Name} {
		faults := rest.IsValidPathSegmentName(name)
		if len(faults) > 0 {
			return nil, fmt.Errorf("the name %q %s", name, faults[0])
		}
	}
	return e, nil
}

// definitions are the CRDs and APIServices of the input.
type definitions struct {
	// kinds holds CRDs by the cluster and kind that they define.
	kinds map[object.Ref]*entry
	// groups holds, by cluster and with the API group as name, what will add kinds
	// that it does not list: an APIService, or a CRD that someone else makes.
	groups map[object.Ref]*entry
}

func definitionsIn(entries []*entry) definitions {
	defs := definitions{map[object.Ref]*entry{}, map[object.Ref]*entry{}}
	for _, e := range entries {
		switch {
		case e.ref.Kind == object.CRD && object.String(e.Inputs, "spec", "scope") != "" && object.List(e.Inputs, "spec", "versions") != nil:
			defs.kinds[object.Ref{Cluster: e.ref.Cluster, Kind: object.DefinedBy(e.Inputs)}] = e
		case e.ref.Kind == object.CRD || e.ref.Kind == object.APIService && object.Get(e.Inputs, "spec", "service") != nil:
			if _, group, ok := strings.Cut(e.ref.Name, "."); ok {
				defs.groups[object.Ref{Cluster: e.ref.Cluster, Name: group}] = e
			}
		}
	}
	return defs
}

// of returns what defines the kind of ref, or nil, and whether it spells the kind out.
func (defs definitions) of(ref object.Ref) (e *entry, spelt bool) {
	e = defs.kinds[object.Ref{Cluster: ref.Cluster, Kind: ref.Kind}]
	if e != nil {
		return e, true
	}
	return defs.groups[object.Ref{Cluster: ref.Cluster, Name: ref.Kind.Group()}], false
}

// scope reports whether an entry's key has a namespace, and what is wrong with its
// kind. client is nil if the cluster cannot be asked.
func (defs definitions) scope(client *api.Client, e *entry) (namespaced bool, problem error) {
	t := object.Type(e.Inputs)
	written := e.ref.Namespace != ""
	def, spelt := defs.of(e.ref)
	switch {
	case spelt:
		if !slices.ContainsFunc(object.List(def.Inputs, "spec", "versions"), func(v any) bool { return object.String(v, "name") == t.Version }) {
			problem = fmt.Errorf("the CRD %s defines no version %s; use one that it does", def.ref.Name, t.Version)
		}
		return object.String(def.Inputs, "spec", "scope") != "Cluster", problem
	case def != nil: // the key must be the same before and after the kind is served
		return written, nil
	case client == nil:
		return object.LooksNamespaced(e.ref.Kind), nil
	}
	versions, err := client.Versions(e.ref.Kind)
	switch {
	case len(versions) == 0 && e.Rules.ReadOnly:
		return written, nil
	case err != nil:
		return written, err
	case len(versions) == 0:
		hint := "check its spelling, or add its CustomResourceDefinition to the input"
		if moved, ok := client.Lookup(t.Kind); ok {
			hint = fmt.Sprintf("it serves %s in %s", moved.Kind, moved.APIVersion())
		}
		return written, fmt.Errorf("the cluster serves no kind %s in %s; %s", t.Kind, t.GroupVersion(), hint)
	case !e.Rules.ReadOnly && !slices.ContainsFunc(versions, func(r api.Resource) bool { return r.Version == t.Version && r.Kind == t.Kind }):
		problem = fmt.Errorf("the cluster does not serve %s in %s; change it to %s in %s", t.Kind, t.GroupVersion(), versions[0].Kind, versions[0].APIVersion())
	}
	return versions[0].Namespaced, problem
}

// complete fills in the draft from its reference.
func (e *entry) complete() {
	e.Key = e.ref.Key()
	e.Type = object.String(e.Inputs, "kind")
	id := object.String(e.Inputs, "apiVersion") + ":" + e.Type + ":"
	if e.ref.Namespace == "" {
		e.Inputs = object.Without(e.Inputs, []string{"metadata"}, "namespace")
	} else {
		id += e.ref.Namespace + ":"
		if object.String(e.Inputs, "metadata", "namespace") == "" {
			e.Inputs = object.With(e.Inputs, e.ref.Namespace, "metadata", "namespace")
		}
	}
	e.Names = append(e.Names, id+e.ref.Name)
	// A manifest saved from a cluster may hold a copy of itself, secrets and all.
	e.Inputs = object.MarkSecret(object.WithoutCopies(e.Inputs))
	if e.ref.Kind == object.Secret {
		e.Problem = cmp.Or(e.Problem, object.CheckSecret(e.Inputs))
	}
	e.Rules = defaultRules(e.ref, e.Rules)
	e.Problem = cmp.Or(e.Problem, checkRules(e.Rules))
}
