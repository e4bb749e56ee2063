package kubernetes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

// prepare prepares drafts with no cluster, in the namespace "shop".
func prepare(t *testing.T, drafts ...*runtimes.Draft) {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	const content = "{current-context: a, contexts: [{name: a, context: {cluster: a, namespace: shop}}], clusters: [{name: a, cluster: {server: 'https://cluster.invalid'}}]}"
	if err := os.WriteFile(kubeconfig, []byte("---\n"+content), 0o600); err != nil {
		t.Fatal(err)
	}
	env := runtimetest.Env(t)
	env.Offline = true
	rt, err := kubernetes.New(kubernetes.Options{Kubeconfig: kubeconfig})(env)
	if err == nil {
		err = rt.(runtimes.Preparer).Prepare(t.Context(), drafts)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestDependenciesAreInferredFromManifests(t *testing.T) {
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1"
	cases := []struct{ manifest, key, needs string }{
		{`{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`, "namespace/shop", ""},
		{`{apiVersion: v1, kind: Secret, metadata: {name: token}}`, "secret/shop/token", "namespace/shop!"},
		{`{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: other}}`, "secret/other/token", ""},
		{`{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}`, "serviceaccount/shop/app", "namespace/shop!"},
		{`{` + rbac + `, kind: ClusterRole, metadata: {name: "a:b", namespace: ignored}}`, "clusterrole.rbac.authorization.k8s.io/a:b", ""},
		{
			`{` + rbac + `, kind: ClusterRoleBinding, metadata: {name: app}, roleRef: {kind: ClusterRole, name: "a:b"},
				subjects: [{kind: ServiceAccount, name: app, namespace: shop}]}`,
			"clusterrolebinding.rbac.authorization.k8s.io/app", "clusterrole.rbac.authorization.k8s.io/a:b",
		},
		{
			`{apiVersion: batch/v1, kind: CronJob, metadata: {generateName: app-}, spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: app,
				initContainers: [{env: [{valueFrom: {secretKeyRef: {name: token}}}], envFrom: [{configMapRef: {name: absent}}]}]}}}}}}`,
			"cronjob.batch/shop/app-*", "clusterrolebinding.rbac.authorization.k8s.io/app namespace/shop! secret/shop/token serviceaccount/shop/app",
		},
		{
			`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: zones.example.com},
				spec: {group: example.com, scope: Cluster, names: {kind: Zone}, versions: [{name: v1}]}}`,
			"customresourcedefinition.apiextensions.k8s.io/zones.example.com", "",
		},
		{`{apiVersion: example.com/v1, kind: Zone, metadata: {name: a}}`, "zone.example.com/a", "customresourcedefinition.apiextensions.k8s.io/zones.example.com!"},
		{
			`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rules.example.org},
				spec: {group: example.org, names: {kind: Rule}, versions: [{name: v1}]}}`, // a placeholder, with no scope
			"customresourcedefinition.apiextensions.k8s.io/rules.example.org", "",
		},
		{`{apiVersion: example.org/v1, kind: Rule, metadata: {name: a}}`, "rule.example.org/a", "customresourcedefinition.apiextensions.k8s.io/rules.example.org!"},
	}
	for _, secret := range []bool{false, true} {
		var drafts []*runtimes.Draft
		for _, c := range cases {
			inputs := parse(t, c.manifest)
			for key, value := range inputs {
				if secret {
					inputs[key] = resource.NewSecret(value)
				}
			}
			drafts = append(drafts, &runtimes.Draft{Inputs: inputs})
		}
		prepare(t, drafts...)
		for i, d := range drafts {
			var needs []string // "!" marks one that must be ready
			for _, n := range d.Needs {
				needs = append(needs, string(n.Key)+map[bool]string{false: "!"}[n.Present])
			}
			slices.Sort(needs)
			if got := strings.Join(needs, " "); d.Problem != nil || string(d.Key) != cases[i].key || got != cases[i].needs {
				t.Errorf("got %s needing %q (%v), want %s needing %q", d.Key, got, d.Problem, cases[i].key, cases[i].needs)
			}
			if resource.Contains[resource.Secret](d.Inputs["metadata"]) != secret {
				t.Errorf("%s: the secrecy of its metadata changed", d.Key)
			}
		}
	}
}

func TestASavedSecretLosesItsClearCopy(t *testing.T) {
	d := &runtimes.Draft{Inputs: parse(t, `{apiVersion: v1, kind: Secret, data: {a: "${reckon:x.y}"}, stringData: {b: hunter2},
		metadata: {name: s, annotations: {`+object.LastApplied+`: hunter2}}}`)}
	prepare(t, d)
	if shown := fmt.Sprint(d.Inputs); d.Problem != nil || strings.Contains(shown, "hunter2") || object.String(d.Inputs, "data", "a") != "${reckon:x.y}" {
		t.Errorf("got %s, %v", shown, d.Problem)
	}
}

func TestAFaultyDraftGetsAProblem(t *testing.T) {
	plain := configMap("a", "")
	for want, d := range map[string]*runtimes.Draft{
		"needs a kind":                     {Inputs: parse(t, `{metadata: {name: a}}`)},
		"has no name":                      {Inputs: parse(t, `{apiVersion: v1, kind: Pod}`)},
		"metadata.name is not a string":    {Inputs: parse(t, configMap("123", ""))},
		"metadata.name holds a reference":  {Inputs: parse(t, configMap(`"${reckon:a.b}"`, ""))},
		`"../a" may not contain '/'`:       {Inputs: parse(t, configMap("../a", ""))},
		`"contxt" is not a cluster`:        {Inputs: parse(t, plain), Config: resource.Body{"contxt": "a"}},
		"kubeconfigContent is empty":       {Inputs: parse(t, plain), Config: resource.Body{"kubeconfigContent": resource.NewSecret("")}},
		"bracket is not closed":            {Inputs: parse(t, plain), Rules: resource.Rules{IgnoreFields: []string{"a[0"}}},
		"is not valid CEL":                 {Inputs: parse(t, plain), Rules: resource.Rules{Readiness: &resource.Readiness{Ready: "status.ok"}}},
		"must give true or false":          {Inputs: parse(t, plain), Rules: resource.Rules{Readiness: &resource.Readiness{Failed: "1 + 1"}}},
		"neither a count nor a percentage": {Inputs: parse(t, plain), Rules: resource.Rules{Readiness: &resource.Readiness{MinAvailable: "most"}}},
		"not a regular expression":         {Inputs: parse(t, plain), Rules: resource.Rules{Logs: &resource.Logs{Filters: []resource.LogFilter{{Pattern: "("}}}}},
	} {
		if prepare(t, d); !strings.Contains(fmt.Sprint(d.Problem), want) {
			t.Errorf("got %v, want %q", d.Problem, want)
		}
	}
}
