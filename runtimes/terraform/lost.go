package terraform

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// This file settles a create whose outcome was not seen, as the package comment says. It
// claims only what is provably the stack's.

// How much a question says of the arguments, and how many candidates it names.
const (
	maxQuotedArguments = 400
	maxCandidates      = 10
)

var (
	notMade = runtimes.Live{Presence: runtimes.Absent}
	// notMadeYet has later runs look again, since the request may still be on its way.
	notMadeYet = runtimes.Live{Presence: runtimes.Absent, Late: true}
)

func cannotTell(why string) runtimes.Live {
	return runtimes.Live{Presence: runtimes.CannotTell, Detail: why}
}

func (r *runtime) findBegun(ctx context.Context, probe runtimes.Probe) (runtimes.Live, error) {
	o := probe.Instance
	p, err := r.provider(o.Config)
	if err != nil || p.stateOnly() {
		return notMade, err
	}
	t := readTrail(o.Private)
	hasLead := t.Way != "" || o.Rules.DeclaredID != "" || probe.LateID != ""
	if !hasLead && o.Rules.Repeatable {
		return notMade, nil
	}
	k, err := r.kindOf(ctx, o)
	if err != nil && !hasLead && ctx.Err() == nil {
		return question(o, "it cannot be looked for"), nil // A person can still answer.
	}
	if err != nil {
		return runtimes.Live{}, err
	}
	defer k.release()

	// The provider's warnings are about objects that may well not exist.
	ctx = plugin.WithWarnings(ctx, func(plugin.Diagnostic) {})
	live, err := k.search(ctx, probe, t)
	if answered(err) {
		live = question(o, "looking for it failed: "+r.secrets.Redact(err.Error()))
	} else if err != nil {
		return live, err
	}
	if live.Presence == runtimes.CannotTell && o.Rules.Repeatable && o.Rules.DeclaredID == "" {
		return notMade, nil
	}
	return live, nil
}

func (k kind) search(ctx context.Context, probe runtimes.Probe, t trail) (runtimes.Live, error) {
	o := probe.Instance
	if o.Rules.DeclaredID != "" {
		// A retained object that the create was to replace has been left standing.
		return k.searchByID(ctx, o, o.Rules.DeclaredID, o.Rules.Retain)
	}
	live, err := k.followTrail(ctx, probe, t)
	undecided := live.Presence == runtimes.CannotTell || answered(err)
	if undecided && probe.LateID != "" {
		return k.searchByID(ctx, o, probe.LateID, true)
	}
	return live, err
}

// searchByID looks under a declared id. mayBeAnother says that the id was not seen to be free.
func (k kind) searchByID(ctx context.Context, o runtimes.Instance, id string, mayBeAnother bool) (runtimes.Live, error) {
	state, err := k.findID(ctx, id)
	if err != nil || state.Value.IsNull() {
		return notMade, err
	}
	if mayBeAnother {
		plan, err := k.plan(ctx, state, o)
		if err != nil || plan.Forces != nil || renames(plan, id) {
			return question(o, "the object with its declared id is not the one that was being made"), nil
		}
	}
	k.claim(state, o.Stamp)
	return k.recovered(state, o)
}

// renames reports whether a plan changes an attribute whose value is the object's id.
func renames(plan plugin.Plan, id string) bool {
	for name, before := range plan.Prior.AsValueMap() {
		after := plan.Planned.Value.GetAttr(name)
		if before.RawEquals(cty.StringVal(id)) && after.IsKnown() && !after.RawEquals(before) {
			return true
		}
	}
	return false
}

func (k kind) followTrail(ctx context.Context, probe runtimes.Probe, t trail) (runtimes.Live, error) {
	o := probe.Instance
	if k.Identity == nil {
		return question(o, "it cannot be found without its id"), nil
	}
	plan, err := k.plan(ctx, plugin.State{Value: k.Null()}, o)
	if err != nil {
		return runtimes.Live{}, err
	}
	planned := plan.Planned.Value
	identity, identityKnown := k.identityOf(planned)
	_, listable := k.listArguments(planned)
	switch {
	case identityKnown && (t.Way == byIdentity || t.Way == ""):
		return k.searchByIdentity(ctx, probe, identity, t)
	case !listable:
		return question(o, "it cannot be found without its id"), nil
	case t.Way == byTag:
		return k.searchByTag(ctx, o, planned)
	}
	candidates, err := k.lookalikes(ctx, o, planned)
	if err != nil {
		return runtimes.Live{}, err
	}
	candidates = slices.DeleteFunc(candidates, func(state plugin.State) bool { return slices.Contains(t.Before, k.nameOf(state)) })
	switch {
	case t.Way != byContainer || len(candidates) > 1 || slices.ContainsFunc(candidates, taggedOtherwise(planned)):
		return question(o, k.describeCandidates(candidates)), nil
	case len(candidates) == 0 || !k.claim(candidates[0], o.Stamp):
		// It is not looked for again, since what appears later could be anyone's.
		return notMade, nil
	}
	return k.takeListed(ctx, o, candidates[0])
}

// taggedOtherwise returns a test for a tag that a planned object would not have.
func taggedOtherwise(planned cty.Value) func(plugin.State) bool {
	return func(state plugin.State) bool {
		for name, value := range tagsOf(state.Value, "tags") {
			if !value.RawEquals(tagsOf(planned, "tags")[name]) {
				return true
			}
		}
		return false
	}
}

func (k kind) searchByIdentity(ctx context.Context, probe runtimes.Probe, identity cty.Value, t trail) (runtimes.Live, error) {
	o := probe.Instance
	wasFree := t.Way == byIdentity && len(t.Before) == 0
	state, err := k.find(ctx, plugin.Name{Identity: identity})
	switch {
	case err != nil:
		return runtimes.Live{}, err
	case state.Value.IsNull() && t.Stamped:
		return notMadeYet, nil
	case state.Value.IsNull():
		return notMade, nil
	}
	holder, held := k.holderOf(state)
	madeByALaterCreate := held && holder > oidIn(o.Stamp)
	stamp := k.stampOn(state.Value)
	// A provider may tag in a second call, so no stamp is needed straight after the crash.
	couldBeOurs := stamp == tagValue(o.Stamp) || stamp == "" && !probe.Watched
	if madeByALaterCreate || !couldBeOurs {
		return notMade, nil
	}
	if wasFree {
		k.claim(state, o.Stamp)
		return k.recovered(state, o)
	}

	// Something was there before. A setting of one of our own objects, such as a bucket's
	// versioning, always is, and making it again only sets it again.
	if t.Way != byIdentity || k.containers(o.Inputs) == nil {
		return question(o, k.describeCandidates([]plugin.State{state})), nil
	}
	plan, err := k.plan(ctx, state, o)
	if err != nil || !plan.Idle() || held && holder != oidIn(o.Stamp) {
		return notMade, err
	}
	return k.live(state, o.Inputs, nil)
}

func (k kind) searchByTag(ctx context.Context, o runtimes.Instance, planned cty.Value) (runtimes.Live, error) {
	listed, err := k.list(ctx, planned)
	if err != nil {
		return runtimes.Live{}, err
	}
	stamped := slices.DeleteFunc(listed, func(state plugin.State) bool { return k.stampOn(state.Value) != tagValue(o.Stamp) })
	switch len(stamped) {
	case 0:
		return notMadeYet, nil
	case 1:
		k.claim(stamped[0], o.Stamp)
		return k.takeListed(ctx, o, stamped[0])
	}
	// The provider repeated its request, or someone has copied the object with its tags.
	return question(o, k.describeCandidates(stamped)), nil
}

// takeListed returns the whole state of an object that a list has shown.
func (k kind) takeListed(ctx context.Context, o runtimes.Instance, listed plugin.State) (runtimes.Live, error) {
	state, err := k.find(ctx, plugin.Name{Identity: listed.Identity})
	if err != nil {
		return runtimes.Live{}, err
	}
	return k.recovered(state, o)
}

// recovered returns the result of a lost create. Some types, such as an access key, tell their
// secret only in the answer that was lost. Such an object is of no use, and is tainted.
func (k kind) recovered(state plugin.State, o runtimes.Instance) (runtimes.Live, error) {
	live, err := k.live(state, o.Inputs, nil)
	var secrets, told int
	for name, field := range k.Fields {
		if field.Sensitive && !field.Settable() && field.Type == cty.String {
			secrets++
			if _, given := attributeOf(state.Value, name, cty.String); given {
				told++
			}
		}
	}
	holdsData := k.provider.runtime.DataIn(o).What != ""
	if live.Presence == runtimes.Present && secrets > 0 && told == 0 && !holdsData {
		live.Status = resource.Tainted
	}
	return live, err
}

// list returns the objects among which a planned one would be.
func (k kind) list(ctx context.Context, planned cty.Value) ([]plugin.State, error) {
	arguments, _ := k.listArguments(planned)
	listed, err := k.process.List(ctx, k.Type, arguments)
	for i := 0; i < len(listed) && err == nil; i++ {
		// A provider need not send the objects themselves.
		if listed[i].Value.IsNull() {
			listed[i], err = k.find(ctx, plugin.Name{Identity: listed[i].Identity})
		}
	}
	return slices.DeleteFunc(listed, func(state plugin.State) bool { return state.Value.IsNull() }), err
}

// lookalikes returns the objects that could be the result of a create, whole or half made.
// They are nobody's, lie where it would, and could be brought to its input in place.
func (k kind) lookalikes(ctx context.Context, o runtimes.Instance, planned cty.Value) (found []plugin.State, err error) {
	listed, err := k.list(ctx, planned)
	if err != nil {
		return nil, err
	}
	containers := k.containers(o.Inputs)
	for _, state := range listed {
		holder, held := k.holderOf(state)
		elsewhere := slices.ContainsFunc(containers, func(name string) bool {
			value, given := attributeOf(state.Value, name, cty.String)
			return given && !value.RawEquals(planned.GetAttr(name))
		})
		if held && holder != oidIn(o.Stamp) || elsewhere || k.stampOn(state.Value) != "" {
			continue
		}
		plan, err := k.plan(ctx, state, o)
		if err != nil {
			return nil, err
		}
		if plan.Forces == nil {
			found = append(found, state)
		}
	}
	return found, nil
}

func (k kind) describeCandidates(candidates []plugin.State) string {
	if len(candidates) == 0 {
		return "a list shows none like it, though it may not show a new one yet"
	}
	names := make([]string, len(candidates))
	for i, state := range candidates {
		names[i] = k.nameOf(state)
	}
	slices.Sort(names)
	if len(names) > maxCandidates {
		names = append(names[:maxCandidates], fmt.Sprintf("and %d more", len(names)-maxCandidates))
	}
	return "it could be " + strings.Join(names, ", ")
}

// question puts a create in doubt, with what a person needs to look for it.
func question(o runtimes.Instance, finding string) runtimes.Live {
	var arguments strings.Builder
	encoder := json.NewEncoder(&arguments)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(o.Inputs) // Its secrets are written as masks.
	quoted := strings.TrimSpace(arguments.String())
	if len(quoted) > maxQuotedArguments {
		quoted = strings.ToValidUTF8(quoted[:maxQuotedArguments], "") + "…"
	}
	return cannotTell(fmt.Sprintf("the provider may have made the %s %s, and %s", o.Type, quoted, finding))
}

// findID returns the state of the object with an id, which is null if there is none.
func (k kind) findID(ctx context.Context, id string) (plugin.State, error) {
	state, err := k.find(ctx, plugin.Name{ID: id})
	if err != nil {
		return state, fmt.Errorf("look for the %s with the id %q: %w", k.Name, id, err)
	}
	return state, nil
}

// find returns the state of the object with a name, which is null if there is none.
func (k kind) find(ctx context.Context, name plugin.Name) (plugin.State, error) {
	state, err := k.process.Import(ctx, k.Type, name)
	if err == nil && name.ID == "" && isBlank(state.Value) {
		// A read would find nothing, and that must not pass for the object's absence.
		return state, plugin.Diagnostics{{Summary: "the provider cannot import it by its identity"}}
	}
	if err != nil || state.Value.IsNull() {
		return state, err
	}
	return k.process.Read(ctx, k.Type, state)
}

// isBlank reports whether a state has no text by which its object could be read.
func isBlank(state cty.Value) bool {
	for name, value := range schema.Body(state) {
		if text, _ := value.(string); text != "" && name != "region" {
			return false
		}
	}
	return true
}
