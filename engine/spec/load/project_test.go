package load_test

import (
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/journal/resource"
)

// withProject opens reckon.yaml, and gives the stack the secret setting "password".
func withProject(t *testing.T) load.Options {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	must(t, err)
	o := paths()
	o.Identity = func() (*age.X25519Identity, error) { return key, nil }
	o.Project, err = project.Open(project.FileName)
	must(t, err)
	must(t, o.Project.SetSecret(o.Stack, "password", "hunter2", o.Identity))
	return o
}

func TestSettingsAreFilledInAndSourcesOrdered(t *testing.T) {
	enter(t, `-- reckon.yaml --
project: shop
config: {replicas: 1, env: dev}
stacks: {"d*": {config: {replicas: 3}}}
sources:
  - {name: db, path: db.yaml, namespace: "db-${reckon:config.env}", createNamespace: true}
  - {name: app, path: app.yaml, dependsOn: [db]}
outputs: {login: "admin:${reckon:config.password}"}
-- db.yaml --
`+configMap("db")+`-- app.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: "app-${reckon:config.env}"}
data:
  count: ${reckon:config.replicas}
  url: db://u:${reckon:config.password}@${reckon:v1:ConfigMap:db.data.host}
  literal: $${reckon:config.replicas}
-- typo.yaml --
`+configMap(`"${reckon:config.evn}"`)+"---\n"+configMap(`"${reckon:config.password}"`))
	o := withProject(t)
	in := mustLoad(t, o)
	in.has("v1:ConfigMap:db-dev:db", "v1:ConfigMap:app-dev", "v1:Namespace:db-dev", "outputs")
	db, app := in.Resources[0], in.Resources[1]
	is(t, app.Inputs["data"], `{"count":3,"literal":"$${reckon:config.replicas}","url":"(secret)"}`)
	is(t, resource.RevealBody(app.Inputs)["data"].(resource.Body)["url"], `"db://u:hunter2@${reckon:v1:ConfigMap:db.data.host}"`)
	is(t, in.get("outputs").Inputs, `{"kind":"Value","value":{"login":"(secret)"}}`)
	group := db.Rules.Groups[0]
	if !app.Rules.Equal(resource.Rules{Source: "app", Order: []resource.OrderRule{{Group: group}, {Group: group, OnDelete: true, Before: true, GroupDeletes: true}}}) {
		t.Errorf("got %+v", app.Rules)
	}
	o.Paths = []string{"typo.yaml"}
	refused(t, o, `typo.yaml:1: the stack has no setting "evn"; did you mean "env"?`, "a name cannot be kept secret")
}

func TestWhatAChartMakesOfASecretIsSecret(t *testing.T) {
	enter(t, webChart+`-- reckon.yaml --
sources: [{name: shop, path: web, values: {show: {password: "${reckon:config.password}"}}}]
`)
	in := mustLoad(t, withProject(t))
	show := in.get("v1:ConfigMap:show").Inputs
	is(t, show, `{"apiVersion":"v1","data":{"password":"(secret)"},"kind":"ConfigMap","metadata":{"annotations":{"fixed":"text","sum":"(secret)"},"name":"show"}}`)
	is(t, resource.Reveal(show["data"]), `{"password":"string hunter2"}`)
	is(t, in.Notes, `"Installed shop.\n(secret)"`)
	if resource.Contains[resource.Secret](in.get("v1:ConfigMap:facts").Inputs) {
		t.Error("an object that does not use the secret is sealed")
	}
}

func TestWhatStandsBesideASecretInAChartIsNotSecret(t *testing.T) {
	enter(t, `-- reckon.yaml --
sources: [{name: shop, path: web, values: {password: "${reckon:config.password}"}}]
patches: [{target: {name: patched}, json: [{op: move, from: /spec/args/0, path: /spec/args/1}]}]
-- web/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- web/templates/a.yaml --
{{ range list "plain" "patched" }}
---
apiVersion: example.com/v1
kind: Thing
metadata: {name: {{ . }}}
spec:
  scheme: http
  args: [{{ sha1sum $.Values.password | quote }}, serve]
  byKey: { {{ $.Values.password }}: on }
  byLength: [{{ range splitList "2" $.Values.password }}a, {{ end }}]
  byChance: hunter2
{{ end }}
`)
	in := mustLoad(t, withProject(t))
	const rest = `"byChance":"(secret)","byKey":"(secret)","byLength":"(secret)","scheme":"http"}`
	is(t, in.get("example.com/v1:Thing:plain").Inputs["spec"], `{"args":["(secret)","serve"],`+rest)
	is(t, in.get("example.com/v1:Thing:patched").Inputs["spec"], `{"args":["(secret)","(secret)"],`+rest)
}

func TestASecretSettingIsNeverAReference(t *testing.T) {
	enter(t, `-- reckon.yaml --
sources: [{name: a, path: s.yaml}]
-- s.yaml --
resources: [{id: v, type: Local, attributes: {kind: Value, value: "${reckon:config.password}"}}]
`)
	o := withProject(t)
	for _, text := range []string{"ref://a", "$ref://a", "$kusion_path.a.b"} {
		must(t, o.Project.SetSecret(o.Stack, "password", text, o.Identity))
		is(t, resource.Reveal(mustLoad(t, o).get("v").Inputs["value"]), `"`+text+`"`)
	}
}
