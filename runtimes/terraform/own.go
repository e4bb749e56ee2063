package terraform

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// This file knows which objects are the stack's, so that the search for a lost create takes
// none of them, and can tell what lies within one.

// objectName tells an object from the others of its target.
type objectName struct{ resourceType, id string }

// Recall implements [runtimes.Recaller].
func (r *runtime) Recall(objects []resource.Object) {
	for _, o := range objects {
		if o.ID != "" && !o.Rules.ReadOnly {
			r.own.keep(objectName{o.Type, o.ID}, o.OID)
		}
	}
}

// oidIn returns the number of the object that a stamp is for.
func oidIn(stamp string) resource.OID {
	_, number, _ := strings.Cut(stamp, "/")
	oid, _ := strconv.ParseUint(number, 10, 64)
	return resource.OID(oid)
}

// nameOf returns an object's id, or else its identity as text.
func (k kind) nameOf(state plugin.State) string {
	if id, given := attributeOf(state.Value, "id", cty.String); given {
		return id.AsString()
	}
	if state.Identity.IsNull() {
		return ""
	}
	text, _ := ctyjson.Marshal(cty.UnknownAsNull(state.Identity), k.Identity.Type) // It was decoded with that type.
	return string(text)
}

// holderOf returns the record that stands for an object, if there is one.
func (k kind) holderOf(state plugin.State) (resource.OID, bool) {
	return k.provider.runtime.own.get(objectName{k.Name, k.nameOf(state)})
}

// claim notes that an object is the result of the create with the given stamp. It reports
// false if it is already taken for that of another.
func (k kind) claim(state plugin.State, stamp string) bool {
	holder, _ := k.provider.runtime.own.keep(objectName{k.Name, k.nameOf(state)}, oidIn(stamp))
	return holder == oidIn(stamp)
}

// disown notes that the object with an id is gone.
func (k kind) disown(id string) { k.provider.runtime.own.take(objectName{k.Name, id}) }

// containers returns the arguments that place a resource within one of the stack's objects:
// those that hold the id of one, and that are required or are named like an id.
func (k kind) containers(inputs resource.Body) (names []string) {
	ids := map[string]bool{}
	for name := range k.provider.runtime.own.all() {
		if name.resourceType != k.Name {
			ids[name.id] = true
		}
	}
	for name, value := range inputs {
		text, _ := resource.Reveal(value).(string)
		field := k.Fields[name]
		places := field != nil && (field.Required && name != "name" || strings.HasSuffix(name, "_id"))
		if places && ids[text] {
			names = append(names, name)
		}
	}
	return names
}
