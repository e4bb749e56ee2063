//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/reckon/reckon/internal/rigs/testcluster"
)

// The test cluster runs no container. So this starts the binary as the Deployment would, with its
// arguments, its list of signers and the rights of its account.
func TestTheAgentsChartGivesAnAgentAllThatItNeeds(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.withCluster()
	home := c.cluster.Namespace(t)
	c.setenv("RECKON_STATE", "kube://"+home)
	c.setenv("RECKON_KEY", "") // The key is kept with the state, where the agent can read it.
	c.tool("kubectl", "-n", home, "create", "secret", "generic", "reckon-agent-key", "--from-file=key="+c.keys.agent)
	c.ok("apply", "-y", "-s", "agent", "-n", home, "--chart", filepath.Join(repoRoot, "examples", "agent"),
		"--set", "image=reckon:1", "--set", "stacks={shop*}", "--set-file", "signers="+c.keys.signers, "--set", "deploy.namespaces={"+c.namespace+"}")

	pod := newUser(t)
	deployment, err := c.cluster.Client.AppsV1().Deployments(home).Get(t.Context(), "agent", metav1.GetOptions{})
	c.check(err)
	account := rest.CopyConfig(c.cluster.Config)
	account.BearerToken = strings.TrimSpace(c.tool("kubectl", "-n", home, "create", "token", deployment.Spec.Template.Spec.ServiceAccountName))
	c.check(testcluster.WriteKubeconfig(filepath.Join(pod.home, "kubeconfig"), account, home))
	signers := c.tool("kubectl", "-n", home, "get", "configmap", "agent-signers", "-o", "jsonpath={.data.allowed_signers}")
	mounts := strings.NewReplacer("/etc/reckon/signers/allowed_signers", pod.write("signers", signers), "/etc/reckon/key/key", c.keys.agent, ":8421", "127.0.0.1:0")
	args := deployment.Spec.Template.Spec.Containers[0].Args
	for i := range args {
		args[i] = mounts.Replace(args[i])
	}
	agent := pod.start(args...)
	agent.waitFor("watching")

	c.write("app.yaml", strings.Replace(workloads, "%s", "ready", 1))
	c.ok("apply", "-f", "app.yaml", "-y", "--detach", "--follow")
	if mode := c.tool("kubectl", "get", "configmap", "settings", "-o", "jsonpath={.data.mode}"); mode != "live" {
		t.Errorf("the ConfigMap has the mode %q", mode)
	}
	c.ok("history").mustSay(t, "system:serviceaccount:"+home+":agent")
	agent.signal(syscall.SIGTERM)
	agent.exits(0)
}
