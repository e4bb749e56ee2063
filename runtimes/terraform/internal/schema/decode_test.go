package schema_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

var portRange = cty.Object(map[string]cty.Type{"from": cty.Number, "note": cty.String})

var firewall = schema.NewBlock(map[string]*schema.Field{
	"policy":    {Type: cty.String, Optional: true},
	"documents": {Type: cty.List(cty.String), Optional: true},
	"ingress":   {Type: cty.Set(portRange), Optional: true},
	"zones":     {Type: cty.List(cty.Object(map[string]cty.Type{"ports": cty.List(portRange)})), Optional: true},
	"inline":    {IsBlock: true, Nesting: schema.List, Nested: user()},
})

func TestArgumentsAreGivenTheShapeOfTheirType(t *testing.T) {
	for name, test := range map[string]struct {
		given, want body
	}{
		"a map for a string": {
			body{"policy": body{"b": []any{int64(1), true, nil}, "a": `say "hi"\`}},
			body{"policy": `{"a":"say \"hi\"\\","b":[1,true,null]}`},
		},
		"a list for a string":        {body{"policy": []any{}}, body{"policy": "[]"}},
		"a map in a list of strings": {body{"documents": []any{body{"a": "b"}, "c"}}, body{"documents": []any{`{"a":"b"}`, "c"}}},
		"a map in a block": {
			body{"inline": body{"login": body{"a": "b"}}},
			body{"inline": []any{body{"login": `{"a":"b"}`, "pin": nil, "uid": nil}}},
		},
		"an unknown in a map": {body{"policy": body{"a": []any{resource.Unknown{}}}}, body{"policy": resource.Unknown{}}},
		"one map for a set":   {body{"ingress": body{"from": 22}}, body{"ingress": []any{body{"from": int64(22), "note": nil}}}},
		"one map within one map": {
			body{"zones": body{"ports": body{"from": 22}}},
			body{"zones": []any{body{"ports": []any{body{"from": int64(22), "note": nil}}}}},
		},
	} {
		config, err := firewall.Decode(test.given)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for argument, want := range test.want {
			got := schema.Body(config)[argument]
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %#v, want %#v", name, got, want)
			}
		}
	}
}

func TestWhatCannotBeReshapedIsRefused(t *testing.T) {
	for want, given := range map[string]body{
		"policy: it cannot be encoded as JSON": {"policy": body{"a": math.Inf(1)}},
		"ingress[0].form: there is no such":    {"ingress": body{"form": 22}},
		"documents: list of string required":   {"documents": body{"a": "b"}},
	} {
		_, err := firewall.Decode(given)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The secret is too short to be searched for, so only its place can give it away.
func TestASecretInAReshapedArgumentStaysSecret(t *testing.T) {
	secret := resource.NewSecret("zq")
	for name, inputs := range map[string]body{
		"encoded":            {"policy": body{"a": []any{secret}}},
		"encoded in a list":  {"documents": []any{body{"a": secret}}},
		"encoded in a block": {"inline": []any{body{"login": body{"a": secret}}}},
		"put in a list":      {"zones": []any{body{"ports": body{"note": secret}}}},
	} {
		state, err := firewall.Decode(inputs)
		if err != nil {
			t.Fatal(err)
		}
		shown, _ := json.Marshal(firewall.Outputs(state, inputs, nil))
		if strings.Contains(string(shown), "zq") {
			t.Errorf("%s: %s", name, shown)
		}
	}
}
