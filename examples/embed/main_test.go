package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/rigs/testcluster"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

const (
	settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {release: '1'}}"
	claim    = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFolderIsDeployedWithTheGuardsOn(t *testing.T) {
	cluster := testcluster.Shared(t)
	namespace := cluster.Namespace(t)
	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	t.Setenv("RECKON_KEY", "")
	t.Setenv("RECKON_KEY_FILE", filepath.Join(home, "key.txt"))
	must(t, testcluster.WriteKubeconfig(kubeconfig, cluster.Config, namespace))

	folder := t.TempDir()
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)) }
	expectRelease := func(want string) {
		t.Helper()
		live, err := cluster.Client.CoreV1().ConfigMaps(namespace).Get(t.Context(), "settings", metav1.GetOptions{})
		must(t, err)
		if got := live.Data["release"]; got != want {
			t.Fatalf("the cluster has release %s, want %s", got, want)
		}
	}
	write("settings.yaml", settings)
	write("claim.yaml", claim)
	must(t, deploy(t.Context(), "shop", folder))
	expectRelease("1")

	// The stack stays in its namespace when the kubeconfig moves on to another.
	must(t, testcluster.WriteKubeconfig(kubeconfig, cluster.Config, "elsewhere"))
	write("settings.yaml", strings.Replace(settings, "'1'", "'2'", 1))
	must(t, deploy(t.Context(), "shop", folder))
	expectRelease("2")

	// A run that would delete the claim changes nothing.
	write("settings.yaml", settings)
	must(t, os.Remove(filepath.Join(folder, "claim.yaml")))
	err := deploy(t.Context(), "shop", folder)
	if _, refused := errors.AsType[*workspace.DataLossError](err); !refused {
		t.Fatalf("dropping the claim gave %v", err)
	}
	expectRelease("2")
	live, err := cluster.Client.CoreV1().PersistentVolumeClaims(namespace).Get(t.Context(), "data", metav1.GetOptions{})
	must(t, err)
	if live.DeletionTimestamp != nil {
		t.Error("the claim is being deleted")
	}
}

func TestTheManualShowsThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	must(t, err)
	manual, err := os.ReadFile("../../docs/api.md")
	must(t, err)
	_, function, found := strings.Cut(string(source), "func deploy")
	if !found || !strings.Contains(string(manual), function) {
		t.Error("docs/api.md does not show the function deploy as it is here")
	}
}
