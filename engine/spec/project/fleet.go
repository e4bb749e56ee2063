package project

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// IsPattern reports whether a stack's name is a glob, which no stack can be called.
func IsPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// StacksMatching returns the full names of the stacks that the file lists by name and
// that a glob matches, in the file's order. An entry that is itself a glob lists no stack.
// It is an error if there are none.
func (f *File) StacksMatching(pattern string) ([]string, error) {
	pattern = f.Stack(pattern)
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("%q is not a stack name or a glob: %w", pattern, err)
	}
	entries := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Stacks)), IsPattern)
	slices.SortStableFunc(entries, func(a, b string) int {
		return cmp.Compare(f.Pos("stacks", a).Line, f.Pos("stacks", b).Line)
	})
	var names []string
	for _, entry := range entries {
		name := f.fullName(entry, pattern)
		matches, _ := path.Match(pattern, name) // The pattern has been checked.
		if matches && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch {
	case len(entries) == 0:
		return nil, fmt.Errorf("%s lists no stack by name, so %q matches none; add each one under stacks", f.Pos("stacks"), pattern)
	case len(names) == 0:
		return nil, fmt.Errorf("%s: %q matches none of the stacks that are listed by name: %s", f.Pos("stacks"), pattern, strings.Join(entries, ", "))
	}
	return names, nil
}

// fullName completes an entry under stacks. It takes the tenant and the project that
// the entry leaves out from the pattern, if that spells them out.
func (f *File) fullName(entry, pattern string) string {
	segments := strings.Split(pattern, "/")
	missing := max(len(segments)-1-strings.Count(entry, "/"), 0)
	prefix := strings.Join(segments[:missing], "/")
	if prefix == "" || IsPattern(prefix) {
		return f.Stack(entry)
	}
	return prefix + "/" + entry
}
