package reference

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

const (
	kusionPath = "$kusion_path."
	secretRef  = "ref://"
	// lookupSource keeps lookups out of every source's stages, so that the
	// earliest hook may use one.
	lookupSource = spec.ExternalSource
)

// Store is a secret store, and the absolute folder that its paths start from.
type Store struct {
	Provider resource.Body
	Dir      string
}

// Lookups gathers the read-only resources that references need.
type Lookups struct {
	Resources []spec.Resource
	byID      map[string]int
}

// Rewrite gives the references of o the engine's form. store is nil if there is
// none, and inSpec says that o is an entry of a Spec.
func (l *Lookups) Rewrite(o *manifest.Object, store *Store, inSpec bool) error {
	isSecret := o.Head().GroupKind() == "Secret"
	if isSecret && (inSpec || store != nil) {
		o.Inputs = moveReferences(o.Inputs)
	}
	for _, body := range []*resource.Body{&o.Inputs, &o.Config} {
		// Without a store it is plain text, except where that could only be a mistake.
		neverPlainText := isSecret || o.Runtime != spec.Kubernetes || body == &o.Config
		resolves := store != nil || (inSpec && neverPlainText)
		next, err := rewrite(*body, func(text string, secret bool) (any, bool, error) {
			switch {
			case secret: // a secret setting's text is neither a reference nor an escape
			case inSpec && strings.HasPrefix(text, kusionPath):
				return opening + text[len(kusionPath):] + "}", true, nil
			case resolves && strings.HasPrefix(text, secretRef):
				id, err := l.secret(text, store, o.Pos)
				return opening + id + ".value}", true, err
			}
			each(text, func(_, expression string) { l.stack(expression, o.Pos) })
			rest, escaped := strings.CutPrefix(text, "$")
			mayRefer := inSpec || store != nil
			if escaped && !secret && mayRefer && wholeForm.MatchString(rest) {
				return rest, true, nil
			}
			return nil, false, nil
		})
		if err != nil {
			return err
		}
		*body = manifest.Map(next)
	}
	return nil
}

// wholeForm matches a reference that is a whole string, escaped or not. Each "$"
// before it is one escape.
var wholeForm = regexp.MustCompile(`^\$*(ref://|\$kusion_path\.)`)

// Escape returns v as a Spec must spell it, so that none of its strings is taken
// for a whole-string reference.
func Escape(v any) any {
	out, _ := rewrite(v, func(text string, _ bool) (any, bool, error) { return "$" + text, wholeForm.MatchString(text), nil })
	return out
}

// moveReferences takes each reference in a Secret's data, in base64 or not, over to
// its stringData, since a store holds values in clear.
func moveReferences(b resource.Body) resource.Body {
	data := manifest.Map(b, "data")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text := manifest.Text(data, key)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
		if strings.HasPrefix(text, secretRef) {
			b = manifest.Set(manifest.Without(b, "data", key), strings.TrimSpace(text), "stringData", key)
		}
	}
	return b
}

func (l *Lookups) secret(ref string, store *Store, pos spec.Pos) (id string, err error) {
	if store == nil {
		return "", fmt.Errorf("%s needs a secret store; add secretStore to the Spec or to reckon.yaml", ref)
	}
	if ref == secretRef || strings.ContainsAny(ref, "}\n") {
		return "", fmt.Errorf("%q is not of the form ref://name[/property][?version=N]", ref)
	}
	config := resource.Body{"store": hideValues(store.Provider), "dir": store.Dir}
	id = "secret:" + strings.TrimPrefix(ref, secretRef)
	// The same name in another store is another secret.
	base := id
	for n := 2; l.has(id) && !resource.Equal(l.Resources[l.byID[id]].Config, config); n++ {
		id = fmt.Sprintf("%s~%d", base, n)
	}
	l.add(spec.Resource{ID: id, Type: "Secret", Inputs: resource.Body{"ref": ref}, Config: config, Pos: pos})
	return id, nil
}

// hideValues marks what a store's settings may hold of secrets.
func hideValues(provider resource.Body) resource.Body {
	o := manifest.Object{Resource: spec.Resource{Inputs: provider}, SecretPaths: []resource.Path{
		{"fake", "data", "*", "value"}, {"fake", "data", "*", "valueMap"}, {"*", "token"},
	}}
	o.Seal()
	return o.Inputs
}

// stackID matches the start of "stack:NAME.OUTPUT". A name with dots is in quotes.
var stackID = regexp.MustCompile(`^stack:(?:"([^"]+)"|([^".\[]+))`)

func (l *Lookups) stack(expression string, pos spec.Pos) {
	m := stackID.FindStringSubmatch(expression)
	if m == nil {
		return
	}
	l.add(spec.Resource{ID: m[0], Type: "Stack", Inputs: resource.Body{"stack": m[1] + m[2]}, Pos: pos})
}

func (l *Lookups) has(id string) bool {
	_, ok := l.byID[id]
	return ok
}

func (l *Lookups) add(r spec.Resource) {
	if l.has(r.ID) {
		return
	}
	if l.byID == nil {
		l.byID = map[string]int{}
	}
	r.Runtime = spec.Lookup
	r.Rules = resource.Rules{ReadOnly: true, Source: lookupSource}
	l.byID[r.ID] = len(l.Resources)
	l.Resources = append(l.Resources, r)
}
