package kubernetes_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func TestKeepsTheRuntimeContract(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	runtimetest.Run(t, runtimetest.Subject{
		Factory: kubernetes.New(kubernetes.Options{Kubeconfig: c.Kubeconfig, Namespace: namespace}),
		Resource: func(_ *testing.T, name string) runtimes.Instance {
			return runtimes.Instance{Key: resource.Key(name), Inputs: resource.Body{
				"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name}, "stringData": map[string]any{"a": "first"},
			}}
		},
		Change: func(inputs resource.Body) resource.Body { return object.With(inputs, "second", "stringData", "b") },
		Tamper: func(t *testing.T, o runtimes.Instance) {
			secrets := c.Client.CoreV1().Secrets(namespace)
			secret, err := secrets.Get(t.Context(), object.Name(o.Inputs), metav1.GetOptions{})
			if err == nil {
				secret.Data = nil
				_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
			}
			if err != nil {
				t.Fatal(err)
			}
		},
		ImportID: func(o runtimes.Instance) string { return "secrets/" + object.Name(o.Inputs) },
	})
}
