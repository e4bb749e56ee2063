package link

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

// chain returns first, and n resources whose values are made from a reference to the one before.
func chain(n int, first resource.Body, next func(ref string) any) []spec.Resource {
	resources := []spec.Resource{{ID: "v0", Inputs: first}}
	for i := range n {
		value := next(fmt.Sprintf("${reckon:v%d.value}", i))
		resources = append(resources, spec.Resource{ID: fmt.Sprint("v", i+1), Inputs: resource.Body{"value": value}})
	}
	return resources
}

func TestReferencesThatMultiplyAreRefusedUnresolved(t *testing.T) {
	small := resource.Body{"value": "x"}
	twice := func(ref string) any { return ref + ref }
	same := func(ref string) any { return ref }
	for name, c := range map[string]struct {
		input []spec.Resource
		want  string
	}{
		"text":            {chain(100, small, twice), "in.yaml:27: v26: with its references resolved it passes the limit of 32 MiB for one resource"},
		"a secret":        {chain(35, small, func(ref string) any { return resource.NewSecret(ref + ref) }), "32 MiB"},
		"a later output":  {chain(35, resource.Body{}, twice), "32 MiB"},
		"lists":           {chain(35, small, func(ref string) any { return []any{ref, ref} }), "500000 values"},
		"maps":            {chain(35, small, func(ref string) any { return resource.Body{"a": ref, "b": ref} }), "500000 values"},
		"nesting":         {chain(300, small, func(ref string) any { return []any{ref} }), "200 levels"},
		"many copies":     {chain(100, resource.Body{"value": strings.Repeat("x", 16<<20)}, same), "1024 MiB for a whole input"},
		"a whole file":    {chain(3, resource.Body{"value": strings.Repeat("x", 16<<20)}, same), ""},
		"a long sequence": {chain(2000, small, same), ""},
	} {
		_, err := linked(c.input...)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAValueThatTurnsOutTooLargeIsNotBuilt(t *testing.T) {
	part := resource.Part{Key: "command", Path: resource.Path{"stdout"}}
	var ref resource.Reference
	for range 1000 {
		ref.Parts = append(ref.Parts, part)
	}
	asked := 0
	stdout := strings.Repeat("x", 1<<20)
	_, err := Resolve(resource.Body{"a": ref, "b": ref}, func(resource.Part) (any, error) {
		asked++
		return stdout, nil
	})
	if err == nil || !strings.Contains(err.Error(), "32 MiB") || asked != 33 {
		t.Errorf("got %v, after %d values", err, asked)
	}
}
