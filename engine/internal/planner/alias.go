package planner

import (
	"cmp"
	"fmt"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// This file deals with objects that have no unique name, two of which can be one real
// thing: a database that is recorded under an old id and adopted under a new one.

// Kind is a type of one runtime. Only objects of one kind can be the same thing,
// unless they are a [File].
type Kind struct{ Runtime, Type string }

// KindOf returns the kind of an object.
func KindOf(o resource.Object) Kind { return Kind{o.Runtime, o.Type} }

// Kind returns the kind of the item's resource.
func (it *Item) Kind() Kind { return Kind{it.Runtime, it.Type} }

// Alias is a name that a real thing has at its address. Two objects with an alias in
// common are the same thing.
type Alias struct {
	Kind          Kind
	Address, Name string
}

// MayShare reports whether o could be the same thing as another object. One with a
// unique name cannot, and an action, such as a command, is no thing at all.
func MayShare(o resource.Object) bool {
	return o.Identity == "" && !o.Rules.ReadOnly && !o.Rules.Irreversible && o.Rules.Hook == nil
}

// Survivors indexes the objects that stay by their aliases.
type Survivors map[Alias]resource.Key

// Add notes an object that stays.
func (s Survivors) Add(key resource.Key, aliases []Alias) {
	for _, alias := range aliases {
		s[alias] = key
	}
}

// AddAdopted notes an object that this run takes over. Its address is left out: one
// server can be written in several ways, and the cost of a wrong guess is that the old
// object is let go of when it could have been deleted.
func (s Survivors) AddAdopted(key resource.Key, aliases []Alias) {
	for _, alias := range aliases {
		s[Alias{Kind: alias.Kind, Name: alias.Name}] = key
	}
}

// Find returns the key of a survivor that has one of the aliases, or "".
func (s Survivors) Find(aliases []Alias) resource.Key {
	for _, alias := range aliases {
		key := cmp.Or(s[alias], s[Alias{Kind: alias.Kind, Name: alias.Name}])
		if key != "" {
			return key
		}
	}
	return ""
}

// File is a file on the machine that runs reckon, as a resource of some kind has it.
// The zero File is none.
type File struct {
	Kind Kind
	Path string
}

// Files indexes the resources that stay by the paths of their files.
type Files map[string]map[Kind]resource.Key

// Add notes a resource that has a file, or is to have it.
func (f Files) Add(key resource.Key, file File) {
	if file.Path == "" {
		return
	}
	if f[file.Path] == nil {
		f[file.Path] = map[Kind]resource.Key{}
	}
	f[file.Path][file.Kind] = key
}

// Heir returns the key of a resource of another kind that has the file, or "". Among
// resources of one kind, that is for their runtime and their aliases to tell.
func (f Files) Heir(file File) (heir resource.Key) {
	for kind, key := range f[file.Path] {
		if kind != file.Kind {
			heir = max(heir, key)
		}
	}
	return heir
}

// SuggestRenames notes, on each delete, a create that looks like the same resource
// under another id: it has the same inputs, or it is the only other of its kind and
// agrees on most of them.
func SuggestRenames(items []*Item) {
	type content struct {
		kind   Kind
		inputs resource.Digest
	}
	creates := map[Kind][]*Item{}
	byContent := map[content]*Item{}
	for _, it := range items {
		if it.Action == plan.Create && !it.Named() && it.Object.OID == 0 {
			creates[it.Kind()] = append(creates[it.Kind()], it)
			byContent[content{it.Kind(), it.Digest}] = it
		}
	}
	for _, it := range items {
		if it.Action != plan.Delete || it.Named() {
			continue
		}
		twin := byContent[content{it.Kind(), it.Removal.Object.Inputs}]
		candidates := creates[it.Kind()]
		if twin == nil && len(candidates) == 1 && mostlyEqual(it.Old, candidates[0].Inputs) {
			twin = candidates[0]
		}
		if twin != nil {
			it.AddNote(fmt.Sprintf("%s is just like it; if that is a rename, give it reckon/formerly: %s", twin.Key, it.Key))
		}
	}
}

// mostlyEqual reports whether two bodies agree on at least half of their fields.
func mostlyEqual(a, b resource.Body) bool {
	equal := 0
	for name, value := range a {
		if resource.Equal(value, b[name]) {
			equal++
		}
	}
	return equal > 0 && 2*equal >= max(len(a), len(b))
}

// CheckAdoptions refuses to adopt an object by its id while the resource that has it now
// changes it. That change may well give it another id, and leave nothing to adopt.
func CheckAdoptions(items []*Item) (problems spec.Problems) {
	changed := map[kindAndID]*Item{}
	for _, it := range items {
		if it.Action == plan.Update && it.Existing != nil && it.Object.ID != "" && it.MayShare() {
			changed[kindAndID{it.Kind(), it.Object.ID}] = it
		}
	}
	for _, it := range items {
		if it.Action != plan.Adopt {
			continue
		}
		holder := changed[kindAndID{it.Kind(), it.Observed.ID}]
		if holder != nil && resource.Equal(holder.Existing.Config, it.Existing.Config) {
			problems = append(problems, it.Problem(fmt.Sprintf("would adopt the object of %[1]s, which this run changes; apply the change of %[1]s first", holder.Key)))
		}
	}
	return problems
}
