package transform_test

import (
	"testing"

	"github.com/reckon/reckon/engine/spec/transform"
	"github.com/reckon/reckon/journal/resource"
)

func TestNestedListsAreFlattened(t *testing.T) {
	list := func(items ...any) resource.Body {
		return resource.Body{"apiVersion": "v1", "kind": "List", "items": items}
	}
	a, b := resource.Body{"apiVersion": "v1", "kind": "ConfigMap"}, resource.Body{"apiVersion": "v1", "kind": "Secret"}
	got, err := transform.FlattenLists{}.Transform(list(a, list(b)))
	if err != nil || len(got) != 2 || !resource.Equal(got[0], a) || !resource.Equal(got[1], b) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := (transform.FlattenLists{}).Transform(list("text")); err == nil {
		t.Errorf("a list of text gave %v", got)
	}
}
