package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

type body = resource.Body

func user() *schema.Block {
	return schema.NewBlock(map[string]*schema.Field{
		"login": {Type: cty.String, Required: true},
		"pin":   {Type: cty.String, Optional: true, Sensitive: true},
		"uid":   {Type: cty.String, Optional: true, Computed: true},
	})
}

var server = schema.NewBlock(map[string]*schema.Field{
	"size":    {Type: cty.Number, Optional: true},
	"routes":  {Type: cty.List(cty.Object(map[string]cty.Type{"to": cty.String, "via": cty.String})), Optional: true},
	"admin":   {IsBlock: true, Nesting: schema.List, Nested: user(), MaxItems: 1},
	"users":   {IsBlock: true, Nesting: schema.Set, Nested: user()},
	"owner":   {Nesting: schema.Single, Nested: user(), Optional: true, Computed: true},
	"byGroup": {Nesting: schema.Map, Nested: user(), Optional: true},
})

func decode(t *testing.T, b body) cty.Value {
	t.Helper()
	v, err := server.Decode(b)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	for _, n := range []any{int64(1<<63 - 1), int64(-3), 0.1, 1e-9, json.Number("123456789012345678901234567890"), json.Number("0.12345678901234567890123")} {
		if got := schema.Body(decode(t, body{"size": n}))["size"]; got != n {
			t.Errorf("%v came back as %T %v", n, got, got)
		}
	}
}

func TestArgumentsAreReadAsTerraformsJSONFormAllows(t *testing.T) {
	got, _ := json.Marshal(schema.Body(decode(t, body{"admin": body{"login": 7}, "routes": []any{body{"to": "a"}}})))
	want := `{"admin":[{"login":"7","pin":null,"uid":null}],"byGroup":null,"owner":null,"routes":[{"to":"a","via":null}],"size":null,"users":[]}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMisshapenArgumentsAreRefusedWithTheirPaths(t *testing.T) {
	for want, b := range map[string]body{
		"admin: at most 1":             {"admin": []any{body{"login": "a"}, body{"login": "b"}}},
		"users[0]: a map of arguments": {"users": "a"},
		"byGroup: a map is required":   {"byGroup": []any{}},
		"byGroup.x.login: this":        {"byGroup": body{"x": body{}}},
		"routes[0].vai: there is no":   {"routes": []any{body{"to": "a", "via": "b", "vai": "c"}}},
	} {
		if _, err := server.Decode(b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAProposalKeepsWhatTheProviderComputed(t *testing.T) {
	made := func(login string) body { return body{"login": login, "uid": "uid-" + login} }
	prior := decode(t, body{"admin": made("a"), "users": []any{made("b"), made("c")}, "byGroup": body{"x": made("d")}, "owner": made("e")})
	config := decode(t, body{"admin": body{"login": "z"}, "users": []any{body{"login": "c"}, body{"login": "new"}}, "byGroup": body{"x": body{"login": "d"}}})
	want := decode(t, body{"admin": body{"login": "z", "uid": "uid-a"}, "users": []any{made("c"), body{"login": "new"}}, "byGroup": body{"x": made("d")}})
	if got := server.Propose(prior, config); !schema.Same(got, want) {
		t.Errorf("got  %v\nwant %v", schema.Body(got), schema.Body(want))
	}
}

func TestSecretsAreFoundWhereverTheStatePutsThem(t *testing.T) {
	for name, inputs := range map[string]body{
		"sensitive, in a block":   {"admin": []any{body{"login": "a", "pin": "zz"}}},
		"sensitive, in a map":     {"byGroup": body{"x": body{"login": "a", "pin": "zz"}}},
		"in a set that is moved":  {"users": []any{body{"login": resource.NewSecret("zz")}, body{"login": "a"}}},
		"in a block with no list": {"admin": body{"login": resource.NewSecret("zz")}},
	} {
		if shown, _ := json.Marshal(server.Outputs(decode(t, inputs), inputs, nil)); strings.Contains(string(shown), "zz") {
			t.Errorf("%s: %s", name, shown)
		}
	}
}
