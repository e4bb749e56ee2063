package terraform

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// This file prepares for a crash during a create. lost.go follows the trail afterwards.

// way is how the result of a create can be found.
type way string

const (
	// byIdentity imports it by the identity that its arguments give.
	byIdentity way = "identity"
	// byTag lists its type, and looks for the stamp.
	byTag way = "tag"
	// byContainer lists its type, and looks for a newcomer within one of the stack's objects.
	byContainer way = "container"
)

// trail is what is journaled before a create. It is stored as one secret JSON text, under
// "trail" in the Private of the object that is begun.
type trail struct {
	Way way `json:"way"`
	// Before names the objects that were there already, and could be taken for the new one.
	Before []string `json:"before,omitempty"`
	// Stamped says that an object which is found by its identity gets the stamp too.
	Stamped bool `json:"stamped,omitempty"`
}

// stamps reports whether the create puts the stamp among the object's tags.
func (t trail) stamps() bool { return t.Way == byTag || t.Stamped }

func (t trail) body() resource.Body {
	text, _ := json.Marshal(t) // It holds only strings.
	return resource.Body{"trail": resource.NewSecret(string(text))}
}

// readTrail returns the zero trail for a create that has none.
func readTrail(private resource.Body) (t trail) {
	text, _ := resource.Reveal(private["trail"]).(string)
	_ = json.Unmarshal([]byte(text), &t)
	return t
}

// needsTrail reports whether a trail could find the create, and nothing simpler does. A type
// with no identity can be neither imported by one nor listed.
func (k kind) needsTrail(o runtimes.Instance) bool {
	return k.Identity != nil && !k.provider.stateOnly() && o.Rules.DeclaredID == ""
}

// Trace implements [runtimes.CreateTracer]. A look that fails only rules that way out, since
// a user who may create an object need not be allowed to search for it.
func (r *runtime) Trace(ctx context.Context, c runtimes.Change) resource.Body {
	defer r.log.hold()()
	k, err := r.kindOf(ctx, c.New)
	if err != nil {
		return nil
	}
	defer k.release()
	plan, err := k.planFor(ctx, c)
	if err != nil {
		return nil
	}
	planned := plan.Planned.Value

	if identity, known := k.identityOf(planned); known {
		if there, err := k.find(ctx, plugin.Name{Identity: identity}); err == nil {
			return k.trailByIdentity(ctx, c, plan.Config, there).body()
		}
	}
	if _, listable := k.listArguments(planned); !listable {
		return nil
	}
	if c.MayTag && k.keepsStamp(ctx, plan.Config) {
		return trail{Way: byTag}.body()
	}
	if k.containers(c.New.Inputs) != nil {
		if there, err := k.lookalikes(ctx, c.New, planned); err == nil {
			return k.trailPast(byContainer, there...).body()
		}
	}
	return nil
}

// trailByIdentity returns the trail of a create whose identity is known. there is what has
// that identity now, and is null if it is free.
func (k kind) trailByIdentity(ctx context.Context, c runtimes.Change, config cty.Value, there plugin.State) trail {
	t := k.trailPast(byIdentity, there)
	_, ours := k.holderOf(there)
	switch {
	case there.Value.IsNull():
		t.Stamped = c.MayTag && k.keepsStamp(ctx, config)
	case !ours && k.containers(c.New.Inputs) == nil:
		k.provider.runtime.env.Warn(c.New.Key, fmt.Sprintf("the %s %s exists already; if the provider takes it over, a later delete removes it. "+
			"To keep it, give the resource reckon/retain", k.Name, k.nameOf(there)))
	}
	return t
}

// trailPast returns a trail that leads past the objects which exist already.
func (k kind) trailPast(w way, there ...plugin.State) trail {
	t := trail{Way: w}
	for _, state := range there {
		if !state.Value.IsNull() {
			t.Before = append(t.Before, k.nameOf(state))
		}
	}
	slices.Sort(t.Before)
	return t
}

// keepsStamp reports whether the provider would put the stamp on the object and read it
// back. It may have been told to ignore such tags.
func (k kind) keepsStamp(ctx context.Context, config cty.Value) bool {
	const sample = "sample"
	if !k.takesTags() {
		return false
	}
	plan, err := k.process.Plan(ctx, k.Type, plugin.State{Value: k.Null()}, k.withStamp(config, sample))
	if err != nil || k.stampOn(plan.Planned.Value) != sample {
		return false
	}
	all := k.Fields["tags_all"]
	if all == nil || !plan.Planned.Value.GetAttr("tags_all").IsKnown() {
		return !k.provider.ignoresTags()
	}
	_, kept := tagsOf(plan.Planned.Value, "tags_all")[stampTag]
	return kept
}

func (p *provider) ignoresTags() bool { return p.settings["ignore_tags"] != nil }

// identityOf returns the identity of a planned object, if its attributes give all that an
// import requires.
func (k kind) identityOf(planned cty.Value) (_ cty.Value, known bool) {
	if k.Identity == nil {
		return cty.NilVal, false
	}
	attributes := map[string]cty.Value{}
	for name, field := range k.Identity.Fields {
		value, given := attributeOf(planned, name, field.Type)
		if field.Required && !given {
			return cty.NilVal, false
		}
		known = known || field.Required
		attributes[name] = value
	}
	return cty.ObjectVal(attributes), known
}

// listArguments returns the arguments of a list that is sure to show a planned object. It
// gives only what it must, since a filter could hide an object that is half made.
func (k kind) listArguments(planned cty.Value) (_ cty.Value, listable bool) {
	if k.List == nil {
		return cty.NilVal, false
	}
	arguments := resource.Body{}
	for name, field := range k.List.Fields {
		value, given := attributeOf(planned, name, cty.String)
		if given && (field.Required || name == "region") {
			arguments[name] = value.AsString()
		}
	}
	config, err := k.List.Decode(arguments)
	return config, err == nil
}

// attributeOf returns an attribute of an object if it has the given type and a known value,
// and otherwise a null of that type.
func attributeOf(object cty.Value, name string, t cty.Type) (_ cty.Value, given bool) {
	if object.IsNull() || !object.Type().HasAttribute(name) {
		return cty.NullVal(t), false
	}
	value := object.GetAttr(name)
	if !value.Type().Equals(t) || !value.IsWhollyKnown() || value.IsNull() || value.RawEquals(cty.StringVal("")) {
		return cty.NullVal(t), false
	}
	return value, true
}
