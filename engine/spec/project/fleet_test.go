package project_test

import (
	"strings"
	"testing"
)

func TestAPatternMatchesTheStacksThatAreListedByName(t *testing.T) {
	f, err := open(t, `project: shop
stacks:
  prod-us: {}
  "prod-*": {}
  prod-eu:
  shop/prod-eu: {}
  dev: {}
  other/prod-x: {}
`)
	must(t, err)
	for pattern, want := range map[string]string{
		"prod-*":           "shop/prod-us shop/prod-eu",
		"shop/prod-e?":     "shop/prod-eu",
		"*/prod-*":         "shop/prod-us shop/prod-eu other/prod-x",
		"acme/shop/prod-*": "acme/shop/prod-us acme/shop/prod-eu",
	} {
		names, err := f.StacksMatching(pattern)
		if strings.Join(names, " ") != want {
			t.Errorf("%s: got %v, %v", pattern, names, err)
		}
	}
	for pattern, want := range map[string]string{"test-*": "listed by name: prod-us, prod-eu,", "prod-[": "not a stack name or a glob"} {
		_, err := f.StacksMatching(pattern)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
