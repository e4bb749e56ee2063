package events

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reckon/reckon/journal"
)

const schemaPath = "../docs/events.schema.json"

// schema derives the JSON Schema from the Go types. It allows unknown fields and
// types, so it also accepts what a newer version writes.
func schema() *jsonschema.Schema {
	r := &jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true,
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t == reflect.TypeFor[journal.Hash]() {
				return &jsonschema.Schema{Type: "string", Pattern: "^[0-9a-f]{64}$"}
			}
			return nil
		},
	}
	with := func(name string, s *jsonschema.Schema) *jsonschema.Schema {
		properties := jsonschema.NewProperties()
		properties.Set(name, s)
		return &jsonschema.Schema{Properties: properties}
	}
	root := r.Reflect(envelope[json.RawMessage]{})
	root.Title, root.Definitions = "A reckon event, as a CloudEvent", jsonschema.Definitions{}
	for _, k := range kinds {
		name, data := wireType(k.zero), r.Reflect(k.zero)
		data.Version = ""
		root.Definitions[name] = data
		root.AllOf = append(root.AllOf, &jsonschema.Schema{
			If: with("type", &jsonschema.Schema{Const: name}), Then: with("data", &jsonschema.Schema{Ref: "#/$defs/" + name}),
		})
	}
	return root
}

func TestSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(schema(), "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(schemaPath, want, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(schemaPath); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is out of date (%v); run: go test ./events -run Schema -update", schemaPath, err)
	}
}

func TestSchemaAcceptsEveryEventAndRefusesAWrongField(t *testing.T) {
	compiled, err := validator.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		doc, err := validator.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(doc)
	}
	for _, e := range samples() {
		text, _ := json.Marshal(e)
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", e.Data.Type(), err)
		}
		e.Data = Unknown{Name: wireType(e.Data), JSON: json.RawMessage(`{"key":1}`)}
		if text, _ = json.Marshal(e); validate(text) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestSubscribersLinkNothingHeavy(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "./natsconn").Output()
	if err != nil || !strings.Contains(string(out), "nats.go") {
		t.Fatalf("go list: %v", err)
	}
	for _, heavy := range []string{"k8s.io", "helm.sh", "pebble", "bbolt", "nats-server", "cel-go"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("a subscriber links %s", heavy)
		}
	}
}
