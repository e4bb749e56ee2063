package kubernetes_test

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/engine/spec"
)

// servedWebhook returns a webhook that fails closed on Deployments and Pods, with its server.
func (s *stack) servedWebhook(tag string) []spec.Resource {
	return []spec.Resource{
		s.object(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS},
			webhooks: [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1],
				namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}, clientConfig: {service: {namespace: NS, name: server}},
				rules: [{operations: [CREATE], apiGroups: ["", apps], apiVersions: [v1], resources: [pods, deployments, replicasets]}]}]}`),
		s.object(`{apiVersion: v1, kind: Service, metadata: {name: server}, spec: {selector: {app: server}, ports: [{port: 443}]}}`),
		s.object(workload("Deployment", "server", tag, "replicas: 3")),
	}
}

func TestAWebhookComesAfterThePodsThatServeIt(t *testing.T) {
	s := newStack(t)
	s.apply(s.servedWebhook("ready")...)
	s.equal(s.live("apps/deployments/server", "status.availableReplicas"), 3)
	writes := s.proxy.Writes()
	s.contains(fmt.Sprint(writes[len(writes)-1]), "validatingwebhookconfigurations")
}

func TestAWebhookIsMadeForAServerThatNeedsItToBecomeReady(t *testing.T) {
	s := newStack(t)
	s.options.NoWait = true
	s.apply(s.servedWebhook("unready")...)
	s.contains(s.output(), "its server server to start")
	s.equal(s.live("apps/deployments/server", "status.replicas"), 3)
	s.equal(s.live("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/NS", "kind"), "ValidatingWebhookConfiguration")
}
