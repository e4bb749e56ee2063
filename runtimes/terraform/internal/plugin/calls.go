package plugin

import (
	"context"
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// coreVersion is the Terraform release whose part of the protocol we play: it has
// write-only attributes and resource identities. Providers check it.
const coreVersion = "1.12.0"

var capabilities = fields{"write_only_attributes_allowed": true}

// Type is a resource type or a data source of one provider.
type Type struct {
	Name string
	Data bool
	*schema.Block
}

// State is an object as its provider holds it. Its Value is null if there is none.
type State struct {
	Value   cty.Value
	Private []byte
	// Identity is null unless the type has identities and the provider gave one.
	Identity cty.Value
}

// Plan is a provider's answer to a proposed change, and all that applying it takes.
type Plan struct {
	Prior, Config cty.Value
	Planned       State
	// Forces lists the changed attributes that cannot be changed in place.
	Forces []resource.Path
}

// ValidateSettings has the provider check its own configuration.
func (p *Process) ValidateSettings(ctx context.Context, settings cty.Value) error {
	_, err := p.call(ctx, "ValidateProviderConfig", fields{"config": typed{settings, p.Schema.Settings}})
	return err
}

// Configure readies the provider for the calls that reach its target.
func (p *Process) Configure(ctx context.Context, settings cty.Value) error {
	_, err := p.call(ctx, "ConfigureProvider", fields{
		"terraform_version": coreVersion, "config": typed{settings, p.Schema.Settings}, "client_capabilities": capabilities,
	})
	return err
}

// Stop asks the provider to end the calls that it is working on. Each then answers with
// what it has done so far.
func (p *Process) Stop(ctx context.Context) error {
	_, err := p.invoke(ctx, "StopProvider", nil)
	return err
}

// Validate has the provider check a configuration, in which values may be unknown.
func (p *Process) Validate(ctx context.Context, t Type, config cty.Value) error {
	method := "ValidateDataResourceConfig"
	request := fields{"type_name": t.Name, "config": typed{config, t.Block}}
	if !t.Data {
		method = "ValidateResourceConfig"
		request["client_capabilities"] = capabilities
	}
	_, err := p.call(ctx, method, request)
	return err
}

// Upgrade brings a state that was stored as JSON to the provider's present schema.
func (p *Process) Upgrade(ctx context.Context, t Type, version int64, stored []byte) (cty.Value, error) {
	reply, err := p.call(ctx, "UpgradeResourceState", fields{"type_name": t.Name, "version": version, "raw_state": fields{"json": stored}})
	if err != nil {
		return t.Null(), err
	}
	return reply.value("upgraded_state", t.Block)
}

// UpgradeIdentity is [Process.Upgrade] for an identity.
func (p *Process) UpgradeIdentity(ctx context.Context, t Type, version int64, stored []byte) (cty.Value, error) {
	reply, err := p.call(ctx, "UpgradeResourceIdentity", fields{"type_name": t.Name, "version": version, "raw_identity": fields{"json": stored}})
	if err != nil {
		return cty.NilVal, err
	}
	return reply.identity("upgraded_identity", t)
}

// Read returns an object as it is now.
func (p *Process) Read(ctx context.Context, t Type, known State) (State, error) {
	reply, err := p.call(ctx, "ReadResource", p.about(t, fields{
		"current_state": typed{known.Value, t.Block}, "private": known.Private, "client_capabilities": capabilities,
		"current_identity": known.identity(t),
	}))
	if err != nil {
		return State{}, err
	}
	return reply.state("new_state", "private", "new_identity", t)
}

// ReadData reads a data source.
func (p *Process) ReadData(ctx context.Context, t Type, config cty.Value) (cty.Value, error) {
	reply, err := p.call(ctx, "ReadDataSource", p.about(t, fields{"config": typed{config, t.Block}}))
	if err != nil {
		return t.Null(), err
	}
	v, err := reply.value("state", t.Block)
	if err == nil && v.IsNull() {
		err = errors.New("the provider found nothing")
	}
	return cty.UnknownAsNull(v), err
}

// Plan asks what it takes to get from prior to config. Either may be null.
func (p *Process) Plan(ctx context.Context, t Type, prior State, config cty.Value) (Plan, error) {
	reply, err := p.call(ctx, "PlanResourceChange", p.about(t, fields{
		"prior_state": typed{prior.Value, t.Block}, "prior_private": prior.Private, "config": typed{config, t.Block},
		"proposed_new_state": typed{t.Propose(prior.Value, config), t.Block}, "client_capabilities": capabilities,
		"prior_identity": prior.identity(t),
	}))
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Prior: prior.Value, Config: config}
	plan.Planned, err = reply.state("planned_state", "planned_private", "planned_identity", t)
	if err != nil {
		return Plan{}, err
	}
	if plan.Planned.Value.IsNull() != config.IsNull() {
		return Plan{}, errors.New("the provider's plan and the input disagree on whether the object exists")
	}
	for m := range reply.list("requires_replace") {
		// Providers also list attributes that would force a replacement if they changed.
		path := readPath(m)
		if !prior.Value.IsNull() && plan.changes(t, path) {
			plan.Forces = append(plan.Forces, path)
		}
	}
	return plan, nil
}

func (p Plan) changes(t Type, path resource.Path) bool {
	if len(path) > 0 && t.Fields[path[0]] != nil && t.Fields[path[0]].WriteOnly {
		return true // it is null in every state, so only the provider can tell
	}
	return !schema.Same(schema.At(p.Prior, path), schema.At(p.Planned.Value, path))
}

// Idle reports whether the plan leaves the object as it is.
func (p Plan) Idle() bool { return p.Forces == nil && schema.Same(p.Prior, p.Planned.Value) }

// Apply carries out a plan. With [Diagnostics] as the error, the state is what
// the provider had made by then.
func (p *Process) Apply(ctx context.Context, t Type, plan Plan) (State, error) {
	reply, err := p.call(ctx, "ApplyResourceChange", p.about(t, fields{
		"prior_state": typed{plan.Prior, t.Block}, "config": typed{plan.Config, t.Block},
		"planned_state": typed{plan.Planned.Value, t.Block}, "planned_private": plan.Planned.Private,
		"planned_identity": plan.Planned.identity(t),
	}))
	if reply.m == nil {
		return State{Value: t.Null()}, err
	}
	state, unreadable := reply.state("new_state", "private", "new_identity", t)
	if unreadable != nil {
		return state, unreadable
	}
	state.Value = cty.UnknownAsNull(state.Value)
	return state, err
}

// Name is what an object is imported by: its id, or else its identity.
type Name struct {
	ID       string
	Identity cty.Value
}

// Import returns the bare state that a name stands for. Only a Read of that shows
// whether the object exists.
func (p *Process) Import(ctx context.Context, t Type, name Name) (State, error) {
	reply, err := p.call(ctx, "ImportResourceState", fields{
		"type_name": t.Name, "id": name.ID, "identity": State{Identity: name.Identity}.identity(t), "client_capabilities": capabilities,
	})
	if err != nil {
		return State{}, err
	}
	for m := range reply.list("imported_resources") {
		if m.get("type_name").String() == t.Name {
			return m.state("state", "private", "identity", t)
		}
	}
	return State{Value: t.Null()}, nil
}

// about adds what every call about an object carries.
func (p *Process) about(t Type, request fields) fields {
	request["type_name"] = t.Name
	meta := p.Schema.Meta
	if meta != nil {
		request["provider_meta"] = typed{meta.Null(), meta}
	}
	return request
}

func (m message) state(value, private, identity string, t Type) (s State, err error) {
	s.Private = m.get(private).Bytes()
	s.Value, err = m.value(value, t.Block)
	if err == nil {
		s.Identity, err = m.identity(identity, t)
	}
	return s, err
}

func (m message) identity(name string, t Type) (cty.Value, error) {
	if t.Identity == nil {
		return cty.NilVal, nil
	}
	return m.child(name).value("identity_data", t.Identity)
}

// identity returns the field of a request that holds the identity, or nil.
func (s State) identity(t Type) any {
	if s.Identity.IsNull() {
		return nil
	}
	return fields{"identity_data": typed{s.Identity, t.Identity}}
}
