package load_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/project"
)

const twoSources = webChart + `-- reckon.yaml --
config: {env: dev, tools: false, db: {port: 1, host: a}}
sources:
  - name: web
    path: web
    optionalValuesFiles: ["${reckon:config.env}.yaml"]
    values: {show: {own: source, both: source}}
  - {name: tools, path: tools.yaml, enabled: "${reckon:config.tools}"}
stacks:
  "p*": {values: {web: {show: {glob: glob, both: glob}}}}
  prod:
    config: {env: prod, tools: true}
    values: {web: {show: {both: stack}}}
-- prod.yaml --
show: {file: file, own: file}
-- tools.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: tools}, data: "${reckon:config.db}"}
`

func TestAStackChoosesItsSourcesAndTheirValues(t *testing.T) {
	enter(t, twoSources)
	dev := mustLoad(t, inProject(t, "dev"))
	dev.has(thingCRD, "v1:ConfigMap:facts", "v1:ConfigMap:show")
	is(t, dev.get("v1:ConfigMap:show").Inputs["data"], `{"both":"string source","own":"string source"}`)

	o := inProject(t, "prod")
	is(t, mustLoad(t, o).get("v1:ConfigMap:show").Inputs["data"], `{"both":"string stack","file":"string file","glob":"string glob","own":"string source"}`)

	o.Sources = []string{"tools"}
	o.Config = map[string]any{"db.port": int64(2)}
	in := mustLoad(t, o)
	in.has("v1:ConfigMap:tools")
	is(t, in.Resources[0].Inputs["data"], `{"host":"a","port":2}`)

	o.Config = map[string]any{"tools": "maybe"}
	refused(t, o, `reckon.yaml:7: tools: "enabled" must be true, false`)
	o.Sources = []string{"wbe"}
	refused(t, o, `the input has no source "wbe"; did you mean "web"?`)
}

func TestValuesForNoSourceAreRefused(t *testing.T) {
	enter(t, "-- reckon.yaml --\nsources: [{name: web, path: web}]\nstacks:\n  prod: {values: {wbe: {a: 1}}}\n")
	if _, err := project.Open(project.FileName); err == nil || !strings.Contains(err.Error(), `reckon.yaml:3: these values are for "wbe"`) {
		t.Errorf("got %v", err)
	}
}

func TestValuesOnTheCommandLineWarnWhenTheyReachSeveralCharts(t *testing.T) {
	enter(t, webChart+"-- reckon.yaml --\nsources: [{name: a, path: web, namespace: a}, {name: b, path: web, namespace: b}]\n")
	o := inProject(t, "dev")
	o.Set = []string{"replicas=2"}
	if warnings := mustLoad(t, o).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Message, "reach 2 charts (a, b)") {
		t.Errorf("got %v", warnings)
	}
	o.Sources = []string{"b"}
	is(t, mustLoad(t, o).Warnings, "null")
}

func TestAPartsFingerprintCoversOnlyTheSettingsThatItUses(t *testing.T) {
	enter(t, twoSources)
	partsWith := func(config map[string]any) []spec.Part {
		o := inProject(t, "prod")
		o.Config = config
		outline, err := load.New(o).(spec.Outliner).Outline(t.Context())
		must(t, err)
		return outline.Parts
	}
	before := partsWith(nil)
	after := partsWith(map[string]any{"db.port": int64(2)})
	if !bytes.Equal(before[0].Fingerprint, after[0].Fingerprint) || bytes.Equal(before[1].Fingerprint, after[1].Fingerprint) {
		t.Errorf("a setting of tools changed %+v to %+v", before, after)
	}
	is(t, []string{before[0].Name, before[0].Chart.Name, before[0].Chart.Version}, `["web","web","1.2.0"]`)
}

// Stacks store fingerprints. If this one changed, the first apply after an upgrade of
// reckon would run every hook again.
func TestAFingerprintIsTheSameAsInTheFirstRelease(t *testing.T) {
	enter(t, `-- reckon.yaml --
config: {size: 1}
labels: {team: shop}
patches: [{merge: {metadata: {labels: {a: b}}}}]
sources:
  - {name: web, path: web, values: {size: "${reckon:config.size}", count: 2}}
  - {name: rest, path: rest.yaml, dependsOn: [web]}
-- web/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- rest.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`)
	sum, err := load.New(inProject(t, "dev")).Fingerprint(t.Context())
	must(t, err)
	is(t, hex.EncodeToString(sum), `"d53ae9c75738db3d60e82b821afc4c71db06f978d7adef6f641d16a03df0c3a5"`)
}
