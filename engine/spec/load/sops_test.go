package load_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal/resource"
)

// withSOPS puts the real sops on PATH with a new age key, and returns a function that
// encrypts a file in place.
func withSOPS(t *testing.T) (encrypt func(name string, flags ...string)) {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	must(t, err)
	t.Setenv("PATH", filepath.Dir(testenv.Program(t, "sops")))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("SOPS_AGE_KEY", key.String())
	t.Setenv("SOPS_DISABLE_VERSION_CHECK", "1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return func(name string, flags ...string) {
		tool(t, "sops", append(append([]string{"--encrypt", "--in-place", "--age", key.Recipient().String()}, flags...), name)...)
	}
}

const secretValues = `-- secrets.yaml --
show:
  password: hunter2
  pin: 1234
  strict: true
  region_unencrypted: north
`

func TestValuesThatSOPSEncryptedAreDecryptedAndSecret(t *testing.T) {
	enter(t, webChart+secretValues+"-- secrets.json --\n{\"show\": {\"token\": \"abc\"}}\n")
	encrypt := withSOPS(t)
	encrypt("secrets.yaml")
	encrypt("secrets.json")
	o := paths("web")
	o.Values = []string{"secrets.yaml", "secrets.json"}

	in := mustLoad(t, o)
	data := in.get("v1:ConfigMap:show").Inputs["data"]
	is(t, data, `{"password":"(secret)","pin":"(secret)","region_unencrypted":"string north","strict":"(secret)","token":"(secret)"}`)
	is(t, resource.Reveal(data), `{"password":"string hunter2","pin":"float64 1234","region_unencrypted":"string north","strict":"bool true","token":"string abc"}`)
	is(t, in.Notes, `"Installed dev.\n(secret)"`)

	t.Setenv("SOPS_AGE_KEY", "")
	must(t, os.Unsetenv("SOPS_AGE_KEY"))
	refused(t, o, "secrets.yaml: sops could not decrypt it")
	t.Setenv("PATH", "")
	refused(t, o, "secrets.yaml: it is encrypted with SOPS, and there is no sops on PATH")
}

func TestTheFingerprintFollowsASecretValueAndNotItsCiphertext(t *testing.T) {
	enter(t, webChart)
	encrypt := withSOPS(t)
	fingerprintWith := func(password string) []byte {
		must(t, os.WriteFile("secrets.yaml", []byte("show: {password: "+password+"}\n"), 0o600))
		encrypt("secrets.yaml")
		o := paths("web")
		o.Values = []string{"secrets.yaml"}
		sum, err := load.New(o).Fingerprint(t.Context())
		must(t, err)
		return sum
	}
	first := fingerprintWith("one")
	if !bytes.Equal(first, fingerprintWith("one")) || bytes.Equal(first, fingerprintWith("two")) {
		t.Error("the fingerprint does not follow the password")
	}
}

func TestEveryValueOfASecretValuesFileIsSecret(t *testing.T) {
	enter(t, webChart+secretValues+"-- reckon.yaml --\nsources: [{name: web, path: web, secretValuesFiles: [secrets.yaml], values: {show: {size: big}}}]\n")
	const want = `{"password":"(secret)","pin":"(secret)","region_unencrypted":"(secret)","size":"string big","strict":"(secret)"}`
	is(t, mustLoad(t, inProject(t, "dev")).get("v1:ConfigMap:show").Inputs["data"], want)

	o := paths("web")
	o.SecretValues = []string{"secrets.yaml"}
	o.Set = []string{"show.size=big"}
	is(t, mustLoad(t, o).get("v1:ConfigMap:show").Inputs["data"], want)
}

const secretManifests = `-- in/.sops.yaml --
creation_rules: []
-- in/app.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: a, annotations: {note: private}}
data: {pin: "12"}
---
apiVersion: v1
kind: Pod
metadata: {name: b}
spec:
  containers:
    # SOPS stores this comment as an item.
    - {name: web, image: web, env: [{name: PIN, value: "12"}]}
`

func TestManifestsThatSOPSEncryptedAreDecryptedAndSecret(t *testing.T) {
	enter(t, secretManifests+"-- whole.yaml --\n"+configMap("c")+
		"-- patch.yaml --\n{apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: web, env: [{name: A, value: a}]}]}}\n")
	encrypt := withSOPS(t)
	encrypt("in/app.yaml", "--encrypted-regex", "^(data|note|value)$")
	encrypt("whole.yaml")
	o := paths("in", "whole.yaml")

	in := mustLoad(t, o)
	is(t, in.get("v1:ConfigMap:a").Inputs, `{"apiVersion":"v1","data":{"pin":"(secret)"},"kind":"ConfigMap","metadata":{"annotations":{"note":"(secret)"},"name":"a"}}`)
	is(t, resource.Reveal(in.get("v1:ConfigMap:a").Inputs["data"]), `{"pin":"12"}`)
	is(t, in.get("v1:Pod:b").Inputs["spec"], `{"containers":[{"env":[{"name":"PIN","value":"(secret)"}],"image":"web","name":"web"}]}`)
	is(t, in.get("v1:ConfigMap:c").Inputs, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"}}`)

	o.PatchFiles = []string{"patch.yaml"}
	pin, _ := resource.Lookup(mustLoad(t, o).get("v1:Pod:b").Inputs, resource.Path{"spec", "containers", "0", "env", "name=PIN", "value"})
	is(t, pin, `"(secret)"`)

	must(t, os.WriteFile("in/kustomization.yaml", []byte("namePrefix: k-\nresources: [app.yaml]\n"), 0o600))
	data := mustLoad(t, paths("in")).get("v1:ConfigMap:k-a").Inputs["data"]
	is(t, []any{data, resource.Reveal(data)}, `[{"pin":"(secret)"},{"pin":"12"}]`)
}

func TestCiphertextIsDeployedOnlyToAnOperatorThatDecryptsIt(t *testing.T) {
	const metadata = ", metadata: {name: a}, sops: {mac: x, version: 3.9.0}}\n"
	enter(t, webChart+"-- web/templates/s.yaml --\n{apiVersion: v1, kind: Secret"+metadata+
		"-- operator.yaml --\n{apiVersion: isindir.github.com/v1alpha3, kind: SopsSecret"+metadata)
	refused(t, paths("web"), "only a whole file is decrypted")
	mustLoad(t, paths("operator.yaml")).has("isindir.github.com/v1alpha3:SopsSecret:a")
}
