package load_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/journal/resource"
)

func TestAKusionSpecIsReadWithItsReferences(t *testing.T) {
	enter(t, `-- s.yaml --
resources:
  - id: hashicorp:random:random_password:db
    type: Terraform
    attributes: {length: 16}
    extensions:
      provider: hashicorp/random/3.7.2
      providerMeta: {token: "ref://cloud/token"}
      kusionstack.io/import-id: abc
      reckon/formerly: [old]
  - id: v1:Secret:shop:db
    type: Kubernetes
    attributes:
      apiVersion: v1
      kind: Secret
      metadata: {name: db, namespace: shop}
      data: {api: cmVmOi8vYXBpL2tleT92ZXJzaW9uPTE=, plain: eA==}
      stringData:
        password: $kusion_path.hashicorp:random:random_password:db.result
        peer: 'https://${reckon:stack:"net.eu".host}'
    dependsOn: [hashicorp:random:random_password:db]
    extensions: {GVK: "/v1, Kind=Secret", healthPolicy: {health.kcl: assert True}}
secretStore:
  provider: {fake: {data: [{key: api, value: hunter2}]}}
context: {AWS_REGION: eu-west-1, KUBECONFIG_CONTENT: "ref://kube"}
`)
	in := mustLoad(t, paths("s.yaml"))
	password, secret := in.Resources[0], in.Resources[1]
	is(t, password.Config, `{"env":{"AWS_REGION":"(secret)"},"provider":"hashicorp/random/3.7.2","settings":{"token":"(secret)"}}`)
	is(t, resource.Reveal(password.Config["settings"]), `{"token":"${reckon:secret:cloud/token.value}"}`)
	if password.Type != "random_password" || password.Formerly[0] != "old" || !password.Rules.Equal(resource.Rules{DeclaredID: "abc", Adopt: true, Retain: true}) {
		t.Errorf("got %+v", password)
	}
	is(t, secret.Inputs["data"], `{"plain":"eA=="}`)
	is(t, secret.Inputs["stringData"], `{"api":"${reckon:secret:api/key?version=1.value}","password":"${reckon:hashicorp:random:random_password:db.result}","peer":"https://${reckon:stack:\"net.eu\".host}"}`)
	is(t, secret.Config, `{"kubeconfigContent":"(secret)"}`)
	is(t, in.get("secret:api/key?version=1").Config["store"], `{"fake":{"data":[{"key":"api","value":"(secret)"}]}}`)
	is(t, in.get(`stack:"net.eu"`).Inputs, `{"stack":"net.eu"}`)
	if len(in.Warnings) != 1 || !strings.HasPrefix(in.Warnings[0].Error(), "s.yaml:21: v1:Secret:shop:db: healthPolicy is not honoured") {
		t.Errorf("got %v", in.Warnings)
	}
}

func TestAMisspeltSpecGetsSuggestions(t *testing.T) {
	enter(t, `-- s.yaml --
resources:
  - id: a
    type: local
  - id: b
    type: Local
    attributes: {kind: File, content: "ref://x"}
    dependson: [a]
    extensions: {protect: true}
  - id: c
    type: Terraform
    dependsOn: a
    id: d
`)
	refused(t, paths("s.yaml"), `s.yaml:3: a: unknown type "local"; did you mean "Local"?`, `s.yaml:7: unknown field "dependson"; did you mean "dependsOn"?`,
		`s.yaml:8: b: unknown extension "protect"; did you mean "reckon/protect"?`, "s.yaml:4: b: ref://x needs a secret store",
		"s.yaml:11: resources[2].dependsOn must be a list, and is text", `s.yaml:12: "id" is already set on line 9`, "extensions.provider is missing")
}

func TestAWrittenSpecReadsBackWithoutItsSecrets(t *testing.T) {
	original := spec.Resource{
		ID: "db", Runtime: spec.Terraform, Type: "thing", Formerly: []string{"a,b"}, DependsOn: []spec.Dependency{{ID: "net"}},
		Inputs: resource.Body{"on": "yes", "mode": "0644", "size": int64(9007199254740993), "login": resource.NewSecret(resource.Body{"password": "hunter2"})},
		Config: resource.Body{"provider": "a/b/1.0.0"},
		Rules:  resource.Rules{Protect: true, Parent: "net", Timeout: time.Minute, Weight: 3, Replace: resource.ReplaceOnChange, IgnoreFields: []string{`tags["a,b"]`}},
	}
	text, err := load.WriteSpec([]spec.Resource{original})
	must(t, err)
	if strings.Contains(string(text), "hunter2") || !strings.Contains(string(text), `SECRET_DB_LOGIN_PASSWORD  login.password of "db"`) {
		t.Errorf("got\n%s", text)
	}
	enter(t, "")
	must(t, os.WriteFile("s.yaml", text, 0o600))
	in := mustLoad(t, paths("s.yaml"))
	got := in.get("db")
	is(t, got.Inputs, `{"login":{"password":"${reckon:secret:SECRET_DB_LOGIN_PASSWORD.value}"},"mode":"0644","on":"yes","size":9007199254740993}`)
	is(t, in.Resources[1].Config["store"], `{"env":{}}`)
	if !got.Rules.Equal(original.Rules) || got.Type != "thing" || got.Formerly[0] != "a,b" || got.DependsOn[0].ID != "net" {
		t.Errorf("got %+v", got)
	}
}

func TestTextThatLooksLikeAReferenceCanBeEscaped(t *testing.T) {
	const want = `["ref://a","$ref://a","$kusion_path.a.b","$$kusion_path.a.b","$5 ref://a"]`
	enter(t, `-- typed.yaml --
resources:
  - {id: v, type: Local, attributes: {kind: Value, value: ["$ref://a", "$$ref://a", "$$kusion_path.a.b", "$$$kusion_path.a.b", "$5 ref://a"]}}
`)
	typed := mustLoad(t, paths("typed.yaml"))
	is(t, typed.get("v").Inputs["value"], want)
	text, err := load.WriteSpec(typed.Resources)
	must(t, err)
	must(t, os.WriteFile("written.yaml", text, 0o600))
	is(t, mustLoad(t, paths("written.yaml")).get("v").Inputs["value"], want)
}
