package kubernetes_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

// actAs makes later runs those of a user with the given rules in the namespace, and
// no other right.
func (s *stack) actAs(user, rules string) {
	s.Helper()
	s.create("rbac.authorization.k8s.io/roles", "", "{metadata: {name: "+user+"}, rules: ["+rules+"]}")
	s.create("rbac.authorization.k8s.io/rolebindings", "", fmt.Sprintf(
		"{metadata: {name: %s}, subjects: [{kind: User, name: %[1]s}], roleRef: {kind: Role, name: %[1]s}}", user))
	file, err := clientcmd.LoadFromFile(s.proxy.Kubeconfig)
	s.must(err)
	for _, auth := range file.AuthInfos {
		auth.Impersonate = user
	}
	s.kube.Kubeconfig = filepath.Join(s.TempDir(), "kubeconfig")
	s.must(clientcmd.WriteToFile(*file, s.kube.Kubeconfig))
	s.until("the role takes effect", func() bool {
		return s.cluster.Client.Discovery().RESTClient().Get().AbsPath(s.path("configmaps/kube-root-ca.crt")).
			SetHeader("Impersonate-User", user).Do(s.Context()).Error() == nil
	})
}

func TestAUserLimitedToOneNamespaceCarriesOnAStack(t *testing.T) {
	s := newStack(t)
	var all []spec.Resource
	for i := range 5 {
		all = append(all, s.object(configMap(fmt.Sprint("c", i), "")))
	}
	s.apply(all...)
	s.actAs("operator-a", `{apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]},
		{apiGroups: [apps], resources: [deployments], verbs: ["*"]}`)
	all = append(all, s.object(workload("Deployment", "web", "ready", "")))
	s.apply(all...)
	s.contains(s.output(), "Authenticated:operator-a")
	s.fails(s.wanting(append(all, s.object("{apiVersion: v1, kind: Secret, metadata: {name: s}}"))...), `User "operator-a" cannot get resource "secrets"`)

	s.kube.Kubeconfig = s.cluster.Kubeconfig
	s.settled(all...)
}

func TestObjectsOfAnotherClusterAreRefusedWithoutMove(t *testing.T) {
	s := newStack(t)
	probe := runtimes.Probe{Why: runtimes.Recorded, Instance: runtimes.Instance{
		Key: resource.Key("configmap/" + s.namespace + "/a"), ID: "a-uid", Inputs: parse(t, configMap("a", "")),
	}}
	for _, probe.Location = range []string{"the-uid-of-another-cluster", "server https://cluster.invalid"} {
		for _, move := range []bool{false, true} {
			env := runtimetest.Env(t)
			env.Move = move
			rt, err := kubernetes.New(s.kube)(env)
			s.must(err)
			if lives, err := rt.Observe(t.Context(), []runtimes.Probe{probe}); move {
				s.must(err)
				s.equal(lives[0].Presence, runtimes.Absent)
			} else {
				s.contains(fmt.Sprint(err), "another cluster", "--move")
			}
		}
	}
}

// interrupt applies, and loses the connection once the server has made the first write.
func (s *stack) interrupt(resources ...spec.Resource) {
	s.Helper()
	var written atomic.Bool
	s.proxy.Intercept(func(r testcluster.Request) testcluster.Fault {
		if written.Load() {
			return testcluster.Fault{Status: http.StatusForbidden}
		}
		return testcluster.Fault{DropReply: r.IsWrite() && written.CompareAndSwap(false, true)}
	})
	s.fails(s.wanting(resources...))
	s.proxy.Intercept(nil)
}

func TestNoRunCarriesOnInAnotherCluster(t *testing.T) {
	s := newStack(t)
	second, err := testcluster.Start(t.Context(), testcluster.Options{})
	s.must(err)
	t.Cleanup(second.Stop)
	other := second.Proxy(t)
	refused := func(makePlan planFunc) {
		t.Helper()
		home := s.kube.Kubeconfig
		s.kube.Kubeconfig = other.Kubeconfig
		s.fails(makePlan, "another cluster", "--move")
		s.kube.Kubeconfig = home
	}
	r := s.object(configMap("a", ""))
	s.interrupt(r)
	refused(s.wanting(r))
	refused(s.nothing)
	s.equal(len(s.apply(r).Recovered), 1)
	refused(s.wanting(r))
	refused(s.nothing)

	// This user cannot read the cluster's UID, so only an address is recorded.
	s.config.Log = &memlog.Log{}
	s.actAs("operator-a", `{apiGroups: [""], resources: [configmaps], verbs: ["*"]}`)
	s.apply(s.object(configMap("b", "")))
	for _, s.options.NoRefresh = range []bool{false, true} {
		refused(s.nothing)
	}
	s.equal(other.Writes(), "[]")
	s.kube.Kubeconfig = s.cluster.Kubeconfig
	s.destroy()
	s.equal(s.live("configmaps/b", "kind"), nil)
}

func TestAUserWhoCannotReadTheClustersUIDRecoversAnothersCreate(t *testing.T) {
	s := newStack(t)
	r := s.object(configMap("a", ""))
	s.interrupt(r)
	s.actAs("operator-a", `{apiGroups: [""], resources: [configmaps], verbs: ["*"]}`)
	s.contains(fmt.Sprint(s.apply(r).Recovered), "it had taken effect")
}

func TestAResourceCanTakeItsKubeconfigFromAnother(t *testing.T) {
	s := newStack(t)
	other := s.cluster.Proxy(t)
	content, err := os.ReadFile(other.Kubeconfig)
	s.must(err)
	source := s.object(configMap("access", ""))
	source.Inputs["data"] = map[string]any{"kubeconfig": string(content)}
	remote := s.object(configMap("remote", "a: b"))
	remote.Config = resource.Body{"cluster": "edge", "kubeconfigContent": resource.NewSecret("${reckon:configmap-access.data.kubeconfig}")}

	s.equal(s.apply(source, remote).Steps[1].Key, "edge:configmap/"+s.namespace+"/remote")
	s.contains(fmt.Sprint(other.Writes()), "PATCH "+s.path("configmaps/remote"))
	s.settled(source, remote)
	s.destroy()
	s.contains(fmt.Sprint(other.Writes()), "DELETE "+s.path("configmaps/remote"))
}

func TestAClusterThatCannotBeUsedGetsOneClearMessage(t *testing.T) {
	s := newStack(t)
	wanted := s.wanting(s.object(configMap("a", "")), s.object(configMap("b", "")))
	s.kube.Context = "staging"
	s.fails(wanted, `no context "staging"; it has: test`)

	config := rest.AnonymousClientConfig(s.proxy.Config)
	config.BearerToken = "expired"
	s.kube.Context, s.kube.Kubeconfig = "", filepath.Join(t.TempDir(), "kubeconfig")
	s.fails(wanted, "read the kubeconfig")
	s.must(os.WriteFile(s.kube.Kubeconfig, nil, 0o600))
	s.fails(wanted, "no Kubernetes cluster is configured")
	s.must(testcluster.WriteKubeconfig(s.kube.Kubeconfig, config, ""))
	s.fails(wanted, "does not accept the kubeconfig's credentials")
	s.proxy.Close()
	s.equal(strings.Count(s.fails(wanted), "cannot be reached"), 1)
}

func TestACredentialPluginIsRunAgainWhenItsTokenExpires(t *testing.T) {
	s := newStack(t)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("the plugin is a shell script")
	}
	runs := filepath.Join(t.TempDir(), "runs")
	file, err := clientcmd.LoadFromFile(s.proxy.Kubeconfig)
	s.must(err)
	for _, auth := range file.AuthInfos { // its first token is one that the server refuses
		auth.Token, auth.Exec = "", &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: shell,
			Args: []string{"-c", `token=$2; test -f "$1" || token=expired; echo >>"$1"
				echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`, "plugin", runs, auth.Token},
		}
	}
	s.kube.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	s.must(clientcmd.WriteToFile(*file, s.kube.Kubeconfig))
	var watches atomic.Int32
	s.proxy.Intercept(func(r testcluster.Request) (f testcluster.Fault) {
		if r.IsWatch() && watches.Add(1) == 1 {
			f.Status = http.StatusUnauthorized
		}
		return f
	})
	r := s.object(configMap("a", ""), resource.Rules{Readiness: &resource.Readiness{Ready: "has(self.data)"}})
	s.must(s.during(s.wanting(r), "has(self.data)", func() { s.edit("configmaps/a", "a-controller", "{data: {a: b}}") }))
	lines, err := os.ReadFile(runs)
	s.must(err)
	s.equal(len(lines), 3)
}

func TestADeadAggregatedAPIStopsOnlyWhatNeedsIt(t *testing.T) {
	s := newStack(t)
	s.apply(s.object(widgets(anySchema, "v1")), s.object(`{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: w}}`))
	s.proxy.Intercept(func(r testcluster.Request) (f testcluster.Fault) {
		if strings.Contains(r.Path, "example.com/v1") {
			f.Status = http.StatusServiceUnavailable
		}
		return f
	})
	s.options.RetryFor = 1
	s.fails(s.nothing, "widget.")

	const service = "/apis/apiregistration.k8s.io/v1/apiservices"
	s.create(service, "", `{metadata: {name: v1.NS.dead.example.org}, spec: {group: NS.dead.example.org, version: v1,
		groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: NS, name: none}}}`)
	defer s.delete(service + "/v1.NS.dead.example.org")
	s.until("discovery is partial", func() bool {
		_, _, err := s.cluster.Client.Discovery().ServerGroupsAndResources()
		return err != nil
	})
	s.options.Targets = []string{"configmap/a"}
	s.apply(s.object(configMap("a", "")))
	s.fails(s.wanting(s.object(`{apiVersion: NS.dead.example.org/v1, kind: Thing, metadata: {name: a}}`)), "is not answering")
}

func TestAWebhookThatIsNotUpYetIsTriedAgain(t *testing.T) {
	s := newStack(t)
	const hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	s.create(hooks, "", `{metadata: {name: NS}, webhooks: [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1],
		objectSelector: {matchLabels: {checked-by: NS}}, clientConfig: {service: {namespace: NS, name: none}},
		rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`)
	r := s.object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {checked-by: NS}}}`)
	s.until("the webhook is in force", func() bool { return strings.Contains(s.plan(r).Steps[0].Note, "webhook") })
	s.must(s.during(s.wanting(r), "failed calling webhook", func() { s.delete(hooks + "/NS") }))
}

func TestKindsThatTheClusterLacksAreReportedTogether(t *testing.T) {
	s := newStack(t)
	s.fails(s.wanting(
		s.object(`{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}`),
		s.object(`{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}}`),
		s.object(`{apiVersion: example.org/v1, kind: Gadget, metadata: {name: a}}`),
	), "change it to CronJob in batch/v1", "it serves Ingress in networking.k8s.io/v1", "add its CustomResourceDefinition")
}
