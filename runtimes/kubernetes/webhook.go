package kubernetes

import (
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/ready"
)

// A webhook that fails closed can refuse the very Pods that are to serve it, for good. So
// it is made only once those exist. It cannot wait until they are ready, since some
// servers become ready only after they have written their certificate into it.
const (
	// podsGrace is how long a new webhook waits for its server to have Pods.
	podsGrace = time.Minute
	// readyGrace is how much longer it waits for them to be ready.
	readyGrace = 10 * time.Second
	serverPoll = 200 * time.Millisecond
)

// serverKinds are the workloads that may stand behind a Service.
var serverKinds = []object.Kind{object.Deployment, object.StatefulSet, object.DaemonSet}

// serves reports whether a Service selects the Pods of a workload.
func serves(workload, service object.Object) bool {
	selector := object.Map(resource.RevealBody(service), "spec", "selector")
	labels := object.Map(resource.RevealBody(workload), "spec", "template", "metadata", "labels")
	return len(selector) > 0 && object.Covers(labels, selector)
}

// awaitServers holds back the create of a webhook configuration until the stack's own
// servers of it have started. Whatever cannot be read is not waited for.
func (w *write) awaitServers(ctx context.Context) {
	if w.ref.Kind != object.MutatingWebhooks && w.ref.Kind != object.ValidatingWebhooks {
		return
	}
	servers := w.serversOf(ctx)
	judge, _ := ready.NewJudge(resource.Rules{}) // Only rules can be faulty.
	deadline := time.Now().Add(podsGrace)
	havePods := false
	for len(servers) > 0 && time.Now().Before(deadline) {
		lackPods := false
		servers = slices.DeleteFunc(servers, func(server api.Item) bool {
			live, _ := w.cluster.Get(ctx, server)
			if live == nil || judge.Object(live, ready.Facts{}).State == ready.Ready {
				return true
			}
			lackPods = lackPods || object.Int(live, "status", "replicas")+object.Int(live, "status", "currentNumberScheduled") == 0
			return false
		})
		if len(servers) == 0 {
			return
		}
		if !lackPods && !havePods {
			havePods = true
			deadline = time.Now().Add(readyGrace)
		}
		w.env.Waiting(w.new.Key, "its server "+servers[0].Name+" to start")
		if pause.For(ctx, serverPoll) != nil {
			return
		}
	}
}

// serversOf finds the stack's workloads behind the webhooks that fail closed.
func (w *write) serversOf(ctx context.Context) []api.Item {
	var services, servers []api.Item
	for _, webhook := range object.List(w.want, "webhooks") {
		backend := object.Map(webhook, "clientConfig", "service")
		at := api.Item{Collection: api.Collection{Resource: api.Services, Namespace: object.String(backend, "namespace")}, Name: object.String(backend, "name")}
		if at.Name != "" && object.String(webhook, "failurePolicy") != "Ignore" && !slices.Contains(services, at) {
			services = append(services, at)
		}
	}
	for _, at := range services {
		service, _ := w.cluster.Get(ctx, at)
		if service == nil {
			continue
		}
		for _, kind := range serverKinds {
			served, _ := w.cluster.Lookup(string(kind))
			in := api.Collection{Resource: served, Namespace: at.Namespace}
			workloads, _ := w.cluster.List(ctx, api.Query{Collection: in, Labels: w.selector()}, 0)
			for _, workload := range workloads {
				if serves(workload, service) {
					servers = append(servers, api.Item{Collection: in, Name: object.Name(workload)})
				}
			}
		}
	}
	return servers
}
