package terraform_test

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/runtimes/terraform"
)

const nullInState = `"provider": "module.m.provider[\"example.test/hashicorp/null\"].other"`

func TestAStatesDependenciesReachEveryInstance(t *testing.T) {
	objects, leftOut, err := terraform.ReadState([]byte("\ufeff" + `{"version": 4, "resources": [
		{"mode": "data", "type": "t", "name": "d", ` + nullInState + `, "instances": [{"attributes": {}}]},
		{"mode": "managed", "type": "terraform_data", "name": "b", "provider": "provider[\"terraform.io/builtin/terraform\"]"},
		{"module": "module.m[\"a]\"]", "mode": "managed", "type": "t", "name": "x", ` + nullInState + `, "instances": [
			{"index_key": 0, "attributes": {}}, {"index_key": "k", "attributes": {}}]},
		{"mode": "managed", "type": "t", "name": "y", ` + nullInState + `, "instances": [{
			"attributes": {"pin": {"a": 1, "b": 2}, "name": "n"}, "dependencies": ["data.t.d", "module.m.t.x", "t.gone"],
			"sensitive_attributes": [[{"type": "get_attr", "value": "pin"}, {"type": "index", "value": {"value": "a", "type": "string"}}]]}]}
	]}`))
	must(t, err)
	y := objects[2]
	if want := []string{`module.m["a]"].t.x["k"]`, `module.m["a]"].t.x[0]`}; !slices.Equal(y.DependsOn, want) {
		t.Errorf("t.y depends on %q, want %q", y.DependsOn, want)
	}
	if got := fmt.Sprintf("%s %s %v %v", y.Address, y.Provider, y.Outputs, leftOut); got != "t.y example.test/hashicorp/null map[name:n pin:map[a:(secret) b:2]] [data.t.d terraform_data.b]" {
		t.Error(got)
	}
}

func TestAStateThatCannotBeTakenInSaysWhy(t *testing.T) {
	one := func(instance string) string {
		return `{"version": 4, "resources": [{"mode": "managed", "type": "t", "name": "x", ` + nullInState + `, "instances": [` + instance + `]}]}`
	}
	for want, state := range map[string]string{
		"not a state file in JSON":      `resource "t" "x" {}`,
		"state pull' prints one":        `{"format_version": "1.0", "values": {}}`,
		"has version 3":                 `{"version": 3, "modules": []}`,
		"is encrypted":                  `{"encryption_version": "v0", "encrypted_data": "AAAA"}`,
		"t.x: an old object":            one(`{"deposed": "00000001", "attributes": {}}`),
		"t.x: it is recorded in a form": one(`{"attributes_flat": {}}`),
	} {
		_, _, err := terraform.ReadState([]byte(state))
		wantError(t, err, want)
	}
}

func TestAStateThatPowerShellSavedIsRead(t *testing.T) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		`{"version": 4, "resources": [{"mode": "managed", "type": "t", "name": "x", ` + nullInState + `, "instances": [{"attributes": {}}]}]}`)
	must(t, err)
	if objects, _, err := terraform.ReadState([]byte(text)); err != nil || len(objects) != 1 {
		t.Errorf("got %v, %v", objects, err)
	}
}
