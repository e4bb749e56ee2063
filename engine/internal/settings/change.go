package settings

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reckon/reckon/internal/credential"
	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
)

// Config is a Config as the input wrote it, and with its references resolved.
type Config struct {
	Written, Resolved resource.Body
}

// fromSecret reports whether a setting's value may have come from a secret: through a
// reference, or from a secret setting of the project.
func (c Config) fromSecret(path resource.Path) bool {
	return referenceAt(c.Written, path) != nil || provenance.FromSecret(provenance.Load(c.Written), path)
}

// Change is a setting whose value differs between two Configs.
type Change struct {
	Path resource.Path
	// Credential says that only who is calling has changed.
	Credential bool
	// Through is set if the input is written the same, and what it refers to has changed.
	Through *resource.Reference
	// Shown is the change as a plan prints it, and Masked the same with no values.
	Shown, Masked resource.FieldChange
}

// Compare lists the settings whose resolved values differ, in the order of their paths.
func (l Layout) Compare(before, after Config) []Change {
	old := l.flatten(before.Resolved)
	now := l.flatten(after.Resolved)
	either := maps.Clone(old)
	maps.Copy(either, now)

	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(either)) {
		path := either[name].path
		was := old[name].value
		is := now[name].value
		if sameText(was, is) {
			continue
		}
		fromSecret := before.fromSecret(path) || after.fromSecret(path)
		visible := !fromSecret && credential.MayShow(path, was) && credential.MayShow(path, is)
		changes = append(changes, Change{
			Path:       path,
			Credential: credential.Is(path, fromSecret) || sameText(credential.Strip(was), credential.Strip(is)),
			Through:    sameReference(before.Written, after.Written, path),
			Shown:      l.show(path, was, is, visible),
			Masked:     l.show(path, was, is, false),
		})
	}
	return changes
}

// referenceAt returns the reference that gives the value at a path of a written Config,
// or the map that the value is in. It returns nil if the value is written out.
func referenceAt(written resource.Body, path resource.Path) *resource.Reference {
	for end := len(path); end > 0; end-- {
		if reference, ok := at(written, path[:end]).(resource.Reference); ok {
			return &reference
		}
	}
	return nil
}

// sameReference returns the reference that two written Configs both have for a path, or nil.
func sameReference(a, b resource.Body, path resource.Path) *resource.Reference {
	first := referenceAt(a, path)
	second := referenceAt(b, path)
	if first == nil || second == nil || first.String() != second.String() {
		return nil
	}
	return first
}

// sameText reports whether a provider would take two values as the same, as it does
// 5432 and "5432".
func sameText(a, b any) bool {
	return !resource.Contains[resource.Unknown]([]any{a, b}) && fmt.Sprint(a) == fmt.Sprint(b)
}

func (l Layout) show(path resource.Path, was, is any, visible bool) resource.FieldChange {
	side := func(value any) resource.Body {
		switch {
		case value == nil:
			return resource.Body{}
		case visible:
			return resource.Body{"value": value}
		}
		return resource.Body{"value": resource.NewSecret(value)}
	}
	shown := resource.Diff(side(was), side(is))[0]
	shown.Path = slices.Concat(resource.Path{l[path[0]]}, path[1:]).String()
	return shown
}

// Moves reports whether any of the changes may lead to another target.
func Moves(changes []Change) bool {
	return slices.ContainsFunc(changes, func(change Change) bool { return !change.Credential })
}

// Address sums up where a resolved Config leads, as far as the names of its settings
// tell. Two objects can be the same thing only if their addresses are equal.
func (l Layout) Address(resolved resource.Body) string {
	address := map[string]string{}
	for name, s := range l.flatten(resolved) {
		if credential.IsAddress(s.path) {
			address[name] = fmt.Sprint(credential.Strip(s.value))
		}
	}
	return fmt.Sprintf("%q", address)
}

// Apart reports whether two resolved Configs lead to different targets for all that can
// be told: they disagree on a port, a region, an account or the like. Host names tell
// nothing, since one server can have several, and nor does a setting that only one has.
func (l Layout) Apart(a, b resource.Body) bool {
	others := l.flatten(b)
	for name, s := range l.flatten(a) {
		other, inBoth := others[name]
		telling := credential.IsAddress(s.path) && !credential.IsHost(s.path)
		if inBoth && telling && !sameText(s.value, other.value) {
			return true
		}
	}
	return false
}
