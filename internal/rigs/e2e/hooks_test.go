package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

// writeChart saves a chart with one template.
func (u *user) writeChart(name, version, template string) {
	u.write(name+"/Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: %s, version: %s, appVersion: a%[2]s}", name, version))
	u.write(name+"/templates/all.yaml", template)
}

// hookJob is a Job that runs at some events. The image "fail" makes it fail.
func hookJob(name, events, image, moreAnnotations string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata:
  name: %s
  annotations: {helm.sh/hook: %q, %s}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: "job:%s"}]}}
`, name, events, moreAnnotations, image)
}

// stateMap is a ConfigMap that holds one word.
func stateMap(name, state, annotations string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  annotations: {%s}\ndata:\n  state: %q\n", name, annotations, state)
}

// statesSent lists the words of the ConfigMaps that the cluster has been sent since the
// last call, in order.
func (u *user) statesSent() (states []string) {
	for _, r := range u.proxy.Writes() {
		var o unstructured.Unstructured
		if r.Method != http.MethodDelete && o.UnmarshalJSON(r.Body) == nil {
			if state, ok, _ := unstructured.NestedString(o.Object, "data", "state"); ok {
				states = append(states, state)
			}
		}
	}
	u.proxy.Reset()
	return slices.Compact(states)
}

func (u *user) field(object, path string) string {
	return u.tool("kubectl", "get", object, "--ignore-not-found", "-o", "jsonpath={"+path+"}")
}

func TestOneNameMayBeSeveralHooksAndAResourceAsInHelm(t *testing.T) {
	t.Parallel()
	const deleted = "helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"
	for name, template := range map[string]string{
		"two hooks for different events": stateMap("gate", "install", "helm.sh/hook: pre-install") +
			stateMap("gate", "upgrade", "helm.sh/hook: pre-upgrade") + stateMap("app", "v{{ .Values.v }}", ""),
		"two hooks for one event": stateMap("gate", "second", "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-weight: '2'") +
			stateMap("gate", "first", "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-weight: '1'") + stateMap("app", "v{{ .Values.v }}", ""),
		"a resource and then a hook": stateMap("gate", "open{{ .Values.v }}", "") + stateMap("gate", "closed", "helm.sh/hook: 'post-install,post-upgrade'"),
		"a hook and then a resource": stateMap("gate", "early", "helm.sh/hook: pre-install") + stateMap("gate", "v{{ .Values.v }}", ""),
		"a hook that is cleaned up, and then a resource": stateMap("gate", "early", "helm.sh/hook: 'pre-install,pre-upgrade', "+deleted) +
			stateMap("gate", "v{{ .Values.v }}", ""),
		"a hook with an unknown event": stateMap("gate", "never", "helm.sh/hook: test-failure") + stateMap("app", "v{{ .Values.v }}", ""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			theirs := newUser(t).withCluster()
			ours := newUser(t).withCluster()
			theirs.writeChart("app", "1.0.0", template)
			ours.writeChart("app", "1.0.0", template)
			for _, value := range []string{"v=1", "v=2"} {
				// Helm refuses to upgrade an object that its own hook has made, unless it may take it.
				theirs.tool("helm", "upgrade", "--install", "app", "./app", "--set", value, "--take-ownership")
				ours.ok("apply", "-s", "app", "-f", "app", "--set", value, "-y")
				if want, got := theirs.statesSent(), ours.statesSent(); len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("with %s the cluster was sent %v, and by Helm %v", value, got, want)
				}
				if want, got := theirs.field("configmap/gate", ".data"), ours.field("configmap/gate", ".data"); got != want {
					t.Errorf("with %s the gate holds %q, and after Helm %q", value, got, want)
				}
				ours.ok("plan", "-s", "app", "-f", "app", "--set", value, "--exit-code")
			}
			ours.ok("destroy", "-s", "app", "-y")
			if left := ours.field("configmap/gate", ".data"); left != "" {
				t.Errorf("after a destroy the gate holds %s", left)
			}
		})
	}
}

func TestHooksThatShareANameEndTheSameWhereverAnUpgradeIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	const before = "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: hook-succeeded"
	u.writeChart("app", "1.0.0", stateMap("gate", "early", before)+stateMap("gate", "open{{ .Values.v }}", "")+
		stateMap("gate", "closed{{ .Values.v }}", "helm.sh/hook: 'post-install,post-upgrade'"))
	u.ok("apply", "-s", "app", "-f", "app", "-y")

	// An upgrade makes six writes. It is killed just after one of them has landed.
	points := []int64{3, 5}
	if testenv.Soak() {
		points = []int64{1, 2, 3, 4, 5, 6}
	}
	for _, point := range points {
		apply := []string{"apply", "-s", "app", "-f", "app", "--set", fmt.Sprint("v=", point), "-y"}
		var writes atomic.Int64
		started := make(chan *process, 1)
		u.proxy.Reset()
		u.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
			if r.IsWrite() && writes.Add(1) == point {
				return testcluster.Fault{After: func() { (<-started).kill() }}
			}
			return testcluster.Fault{}
		})
		p := u.start(apply...)
		started <- p
		if r := p.wait(); len(started) != 0 {
			t.Fatalf("the run ended before write %d: %s", point, r)
		}
		u.proxy.Drain()

		u.ok(apply...)
		want := []string{"early", fmt.Sprint("open", point), fmt.Sprint("closed", point)}
		if got := u.statesSent(); !slices.Equal(got, want) {
			t.Errorf("with a kill after write %d the cluster was sent %v", point, got)
		}
		u.serves("gate", want[2])
		u.ok(append(apply, "--dry-run", "--exit-code")...)
	}
}

func TestAnAutomaticRollbackRestoresAResourceThatAHookOverwrote(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	const events = "post-install,post-upgrade"
	u.writeChart("app", "1.0.0", stateMap("gate", "open {{ .Values.v }}", "")+
		stateMap("gate", "closed {{ .Values.v }}", "helm.sh/hook: '"+events+"'")+hookJob("verify", events, "{{ .Values.v }}", ""))
	u.ok("apply", "-s", "app", "-f", "app", "--set", "v=good", "-y")
	u.exits(1, "apply", "-s", "app", "-f", "app", "--set", "v=fail", "-y", "--rollback-on-failure")
	u.serves("gate", "open good")
	u.ok("plan", "-s", "app", "-f", "app", "--set", "v=good", "--exit-code")
}

func TestHooksBeforeAFailedOneAreCleanedUpAsInHelm(t *testing.T) {
	t.Parallel()
	const policy = "helm.sh/hook-delete-policy: hook-succeeded, helm.sh/hook-weight: "
	template := stateMap("settings", "set", "helm.sh/hook: pre-install, "+policy+"'1'") +
		hookJob("first", "pre-install", "1", policy+"'2'") +
		hookJob("stays", "pre-install", "1", "helm.sh/hook-weight: '3'") +
		hookJob("last", "pre-install", "fail", policy+"'4'") + stateMap("app", "v1", "")
	theirs := newUser(t).withCluster()
	ours := newUser(t).withCluster()
	theirs.writeChart("app", "1.0.0", template)
	ours.writeChart("app", "1.0.0", template)

	theirs.launch(theirs.command(testenv.Program(t, "helm"), "install", "app", "./app")).exits(1)
	ours.exits(1, "apply", "-s", "app", "-f", "app", "-y")
	left := func(u *user) string {
		return u.tool("kubectl", "get", "jobs", "-o", "name") + u.field("configmap/settings", ".data")
	}
	if want, got := left(theirs), left(ours); got != want || !strings.Contains(got, "stays") {
		t.Errorf("what is left is %q, and after Helm %q", got, want)
	}

	// The next try brings back what the failed hook may need, and repeats no work.
	ours.proxy.Reset()
	ours.exits(1, "apply", "-s", "app", "-f", "app", "-y")
	if hooks := ours.hooksSent(); !slices.Equal(hooks, []string{"ConfigMap/settings", "Job/last"}) {
		t.Errorf("the second try sent %v", hooks)
	}
}

func TestAnUnchangedApplyChangesNothingWhateverTheChartDrawsOn(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	u.tool("kubectl", "create", "configmap", "outside", "--from-literal", "state=one")
	u.writeChart("app", "1.0.0", `
{{- $own := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- if and .Release.IsInstall $own }}{{ fail "installed already" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ if .Release.IsInstall }}{{ randAlphaNum 20 | b64enc }}{{ else }}{{ $own.data.password }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  time: {{ now | unixEpoch | quote }}
  minute: {{ randInt 0 60 | quote }}
  installing: {{ .Release.IsInstall | quote }}
  outside: {{ (lookup "v1" "ConfigMap" .Release.Namespace "outside").data.state }}
{{ if not $own }}`+stateMap("once", "made", "")+`{{ end }}
`+hookJob("migrate-{{ randAlpha 8 | lower }}", "pre-install,pre-upgrade", "1", ""))
	apply := []string{"apply", "-s", "app", "-f", "app", "-y"}
	u.ok(apply...)
	password := u.field("secret/login", ".data.password")
	facts := u.field("configmap/facts", ".data")

	u.proxy.Reset()
	u.ok(apply...)
	if writes := u.proxy.Writes(); len(writes) > 0 {
		t.Errorf("the second apply made %d writes, the first of them: %s %s", len(writes), writes[0].Method, writes[0].Body)
	}

	// What the chart reads from outside, and a new label, still arrive.
	u.tool("kubectl", "patch", "configmap", "outside", "-p", `{"data": {"state": "two"}}`)
	u.ok(append(apply, "--label", "team=shop")...)
	if got := u.field("configmap/facts", ".data"); got != strings.Replace(facts, "one", "two", 1) {
		t.Errorf("the facts went from %s to %s", facts, got)
	}
	if got := u.field("secret/login", ".metadata.labels.team"); got != "shop" {
		t.Errorf("the Secret's label is %q", got)
	}

	u.ok(append(apply, "--set", "v=2")...)
	if got := u.field("secret/login", ".data.password"); got != password || u.field("configmap/facts", ".data.installing") != "false" {
		t.Errorf("after an upgrade the password is %s, and was %s", got, password)
	}
}

func TestAChartFollowsItsOwnSecretOnlyOnceSomeoneHasEditedIt(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	// At the install the two calls give two passwords, and only one of them is stored.
	const password = `(dig "data" "password" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login"))`
	u.writeChart("app", "1.0.0", `{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: "{{ `+password+` }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: sum}, data: {state: "{{ sha1sum `+password+` }}"}}`)
	u.ok("apply", "-s", "app", "-f", "app", "-y")
	u.ok("plan", "-s", "app", "-f", "app", "--exit-code")

	sum := u.field("configmap/sum", ".data.state")
	u.tool("kubectl", "patch", "secret", "login", "-p", `{"data": {"password": "cm90YXRlZA=="}}`)
	u.ok("apply", "-s", "app", "-f", "app", "-y")
	if u.field("secret/login", ".data.password") != "cm90YXRlZA==" || u.field("configmap/sum", ".data.state") == sum {
		t.Error("the chart did not follow the password that was set by hand")
	}
}

func TestAChartMayLookUpAKindThatItDefines(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"helm", "reckon"} {
		u := newUser(t).withCluster()
		group := u.namespace + ".example.com"
		u.writeChart("app", "1.0.0", strings.Replace(stateMap("found", "N", ""), "N", `{{ len (lookup "`+group+`/v1" "Widget" .Release.Namespace "w") }}`, 1))
		if tool == "reckon" {
			if r := u.exits(1, "plan", "-s", "app", "-f", "app"); !strings.Contains(r.stderr, "looks up Widget in "+group) {
				t.Errorf("without the CRD: %s", r)
			}
		}
		u.write("app/crds/widget.yaml", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.`+group+`}
spec:
  group: `+group+`
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`)
		if tool == "helm" {
			u.tool("helm", "install", "app", "./app")
		} else {
			u.ok("apply", "-s", "app", "-f", "app", "-y")
		}
		if got := u.field("configmap/found", ".data.state"); got != "0" {
			t.Errorf("under %s the lookup found %q", tool, got)
		}
	}
}

func TestASecondTryAtAnInstallKeepsTheGeneratedPassword(t *testing.T) {
	t.Parallel()
	u := newUser(t).withCluster()
	u.writeChart("app", "1.0.0", `
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  {{- if .Release.IsInstall }}
  password: {{ randAlphaNum 20 | b64enc }}
  {{- else }}
  password: {{ (lookup "v1" "Secret" .Release.Namespace "login").data.password }}
  {{- end }}
`+hookJob("check", "pre-install", "{{ .Values.check }}", "")+
		"{{ if .Release.IsInstall }}\n"+hookJob("seed", "post-install", "{{ .Values.seed }}", "")+"{{ end }}")

	// The first try makes no Secret, so the second has to generate one.
	u.exits(1, "apply", "-s", "app", "-f", "app", "-y", "--set", "check=fail,seed=fail")
	u.exits(1, "apply", "-s", "app", "-f", "app", "-y", "--set", "check=1,seed=fail")
	password := u.field("secret/login", ".data.password")

	u.runs(0, "apply -s app -f app -y --set check=1,seed=1", "check", "seed")
	u.runs(0, "apply -s app -f app -y --set check=1,seed=1")
	if got := u.field("secret/login", ".data.password"); got != password || got == "" {
		t.Errorf("the password went from %q to %q", password, got)
	}
}

func TestAChartsKeyWithNoValueIsStoredAsHelmStoresIt(t *testing.T) {
	t.Parallel()
	const template = `
apiVersion: v1
kind: Secret
metadata: {name: keys}
data:
  encoded: {{ "" | b64enc }}
stringData:
  plain: {{ .Values.unset }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: keys}
data:
  plain: {{ .Values.unset }}
`
	theirs := newUser(t).withCluster()
	ours := newUser(t).withCluster()
	theirs.writeChart("app", "1.0.0", template)
	ours.writeChart("app", "1.0.0", template)
	theirs.tool("helm", "install", "app", "./app")
	ours.ok("apply", "-s", "app", "-f", "app", "-y")
	for _, object := range []string{"secret/keys", "configmap/keys"} {
		want := theirs.field(object, ".data")
		if got := ours.field(object, ".data"); got != want || got == "" {
			t.Errorf("%s holds %q, and after Helm %q", object, got, want)
		}
	}
	ours.ok("plan", "-s", "app", "-f", "app", "--exit-code")
}
