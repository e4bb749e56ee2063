package store

import (
	"fmt"
	"regexp"
	"strings"
)

var namePart = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]{0,61}[a-z0-9])?$`)

// CheckName returns an error unless name is [tenant/][project/]name, where each
// part is up to 63 lower-case letters, digits, "-", "_" and ".", and starts and
// ends with a letter or a digit.
func CheckName(name string) error {
	parts := strings.Split(name, "/")
	if len(parts) > 3 {
		return fmt.Errorf("%.200q is not a stack name: it has %d parts; write [tenant/][project/]name", name, len(parts))
	}
	for _, part := range parts {
		if !namePart.MatchString(part) {
			return fmt.Errorf(`%.200q is not a stack name: each part of [tenant/][project/]name is 1 to 63 lower-case letters, `+
				`digits, "-", "_" and ".", and starts and ends with a letter or a digit`, name)
		}
	}
	return nil
}
