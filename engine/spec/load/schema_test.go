package load_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/reckon/reckon/engine/spec/internal/annotation"
	"github.com/reckon/reckon/engine/spec/internal/specfile"
	"github.com/reckon/reckon/engine/spec/project"
)

var update = flag.Bool("update", false, "rewrite the JSON Schemas in docs")

func TestTheJSONSchemasAreCurrent(t *testing.T) {
	for name, format := range map[string]any{"spec": specfile.File{}, "reckon": project.File{}} {
		schema := (&jsonschema.Reflector{Anonymous: true, ExpandedStruct: true}).ReflectFromType(reflect.TypeOf(format))
		if entry := schema.Definitions["Entry"]; entry != nil {
			schema.PatternProperties = map[string]*jsonschema.Schema{"^" + specfile.AnchorPrefix: jsonschema.TrueSchema}
			extensions := entry.Properties.Value("extensions").OneOf[0]
			extensions.Properties = jsonschema.NewProperties()
			for _, key := range append(annotation.OwnKeys(), specfile.KusionExtensions["Terraform"]...) {
				extensions.Properties.Set(key, jsonschema.TrueSchema)
			}
		}
		want, err := json.MarshalIndent(schema, "", "  ")
		must(t, err)
		path := "../../../docs/" + name + ".schema.json"
		if want = append(want, '\n'); *update {
			must(t, os.WriteFile(path, want, 0o600))
		}
		if got, _ := os.ReadFile(path); strings.ReplaceAll(string(got), "\r\n", "\n") != string(want) {
			t.Errorf(`%s is out of date; run "go test ./engine/spec/load -run Schemas -update"`, path)
		}
	}
}
