package store

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

var patternText = regexp.MustCompile(`^[a-z0-9._/*?-]{1,200}$`)

// CheckPattern returns an error unless pattern is a stack's name, in which * may stand
// for any text, "/" included, and ? for any one character.
func CheckPattern(pattern string) error {
	if !patternText.MatchString(pattern) {
		return fmt.Errorf("%.200q is not a pattern of stacks: write a stack's name, with * for any text and ? for any one character", pattern)
	}
	// Whatever the wildcards stand for, the rest must be fit for a name.
	if err := CheckName(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)); err != nil {
		return fmt.Errorf("%q can match no stack, since no name is of that form; write [tenant/][project/]name, with * for any text", pattern)
	}
	return nil
}

// MatchName reports whether a stack's name fits a pattern that [CheckPattern] accepts.
func MatchName(pattern, name string) bool {
	// A wildcard of package path stops at a slash.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "+"), strings.ReplaceAll(name, "/", "+"))
	return matched
}
