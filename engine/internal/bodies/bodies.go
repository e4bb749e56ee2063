// Package bodies moves the content of resources between the journal, where it is
// encoded and its secrets are sealed, and the runtimes, which need it whole.
//
// Every secret that passes through a [Codec] is taught to its redactor, so that it
// is masked in whatever the run prints or stores afterwards.
package bodies

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/internal/credential"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// Store is where encoded bodies are found: a state, or a saved plan.
type Store interface {
	Blob(d resource.Digest) ([]byte, bool)
}

// Codec encodes and decodes the bodies of one stack. It is safe for concurrent use.
type Codec struct {
	journal  string
	keys     resource.Keyring
	redactor *resource.Redactor
}

// NewCodec returns the codec of the journal with the given id.
func NewCodec(journal string, keys resource.Keyring, redactor *resource.Redactor) *Codec {
	return &Codec{journal: journal, keys: keys, redactor: redactor}
}

// Decode returns the stored bodies with the given digests. A zero digest gives nil.
func (c *Codec) Decode(from Store, digests ...resource.Digest) ([]resource.Body, error) {
	decoded := make([]resource.Body, len(digests))
	for i, digest := range digests {
		if digest.IsZero() {
			continue
		}
		data, ok := from.Blob(digest)
		if !ok {
			return nil, fmt.Errorf("body %s is not stored", digest)
		}
		body, err := c.Unmarshal(data)
		if err != nil {
			return nil, err
		}
		decoded[i] = body
	}
	return decoded, nil
}

// Marshal encodes a body, with its secrets sealed.
func (c *Codec) Marshal(body resource.Body) ([]byte, error) {
	return resource.Encode(body, c.keys)
}

// Unmarshal reads what Marshal wrote.
func (c *Codec) Unmarshal(data []byte) (resource.Body, error) {
	body, err := c.Peek(data)
	c.Learn(body)
	return body, err
}

// Peek is like [Codec.Unmarshal], for a caller that learns the secrets which it uses.
func (c *Codec) Peek(data []byte) (resource.Body, error) { return resource.Decode(data, c.keys) }

// Digest returns the digest by which entries name a body.
func (c *Codec) Digest(body resource.Body) (resource.Digest, error) {
	c.Learn(body)
	return resource.Sum(body, c.keys)
}

// Learn has the secrets in the given bodies masked from now on. A provider's host,
// region and user name are sealed like its other settings, and are left readable.
func (c *Codec) Learn(bodies ...resource.Body) {
	for _, body := range bodies {
		c.redactor.Learn(credential.Unmask(body))
	}
}

// Stamp returns the mark by which a runtime knows an object again.
func (c *Codec) Stamp(oid resource.OID) string {
	return fmt.Sprintf("%s/%d", c.journal, oid)
}

// Instance decodes a recorded object, whose target is reached with config.
func (c *Codec) Instance(from Store, o resource.Object, config resource.Body) (runtimes.Instance, error) {
	decoded, err := c.Decode(from, o.Inputs, o.Outputs, o.Private)
	if err != nil {
		return runtimes.Instance{}, fmt.Errorf("%s: %w", o.Key, err)
	}
	return runtimes.Instance{
		Key:      o.Key,
		Type:     o.Type,
		ID:       o.ID,
		Identity: o.Identity,
		Location: o.Location,
		Version:  o.Version,
		Stamp:    c.Stamp(o.OID),
		Config:   config,
		Inputs:   decoded[0],
		Outputs:  decoded[1],
		Private:  decoded[2],
		Rules:    o.Rules,
		Status:   o.Status,
	}, nil
}

// InstanceFor decodes the object of a wanted resource. Inputs that have not changed
// are taken from the item, which saves decoding most of a large stack.
func (c *Codec) InstanceFor(from Store, o resource.Object, it *planner.Item) (runtimes.Instance, error) {
	if o.Inputs != it.Digest {
		return c.Instance(from, o, it.New.Config)
	}
	o.Inputs = resource.Digest{}
	instance, err := c.Instance(from, o, it.New.Config)
	instance.Inputs = it.New.Inputs
	return instance, err
}

// Observation makes a runtime's answer fit for the journal. Whatever is secret in
// the sources, from which the answer was derived, is secret in it too.
func (c *Codec) Observation(live runtimes.Live, sources ...resource.Body) (planner.Observation, error) {
	observed := planner.Observation{Live: live}
	if live.Outputs != nil {
		observed.Outputs = resource.Conceal(live.Outputs, sources...)
	}
	var errOutputs, errPrivate error
	observed.OutputsDigest, errOutputs = c.Digest(observed.Outputs)
	observed.PrivateDigest, errPrivate = c.Digest(observed.Private)
	observed.Detail = c.redactor.Redact(observed.Detail)
	return observed, errors.Join(errOutputs, errPrivate)
}

// Resources decodes the declarations of a stored input.
func (c *Codec) Resources(from Store, declarations []resource.Declaration) ([]*link.Resource, error) {
	resources := make([]*link.Resource, len(declarations))
	for i, d := range declarations {
		decoded, err := c.Decode(from, d.Inputs, d.Config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.Key, err)
		}
		resources[i] = &link.Resource{
			Declaration: d,
			Body:        decoded[0],
			ConfigBody:  decoded[1],
			Refers:      link.Referenced(decoded...),
		}
	}
	return resources, nil
}

// ResourceOf returns a resource that wants an object just as it is recorded.
func (c *Codec) ResourceOf(from Store, o resource.Object) (*link.Resource, error) {
	d := resource.Declaration{Key: o.Key, Runtime: o.Runtime, Type: o.Type, Inputs: o.Inputs, Config: o.Config, Rules: o.Rules}
	resources, err := c.Resources(from, []resource.Declaration{d})
	if err != nil {
		return nil, err
	}
	r := resources[0]
	for _, edge := range o.Edges {
		// The records of a half-done run can form a cycle, in which an inferred need gives way.
		if !edge.Former {
			r.Needs = append(r.Needs, resource.Need{Key: edge.Key, Inferred: !slices.Contains(r.Refers, edge.Key)})
		}
	}
	return r, nil
}
