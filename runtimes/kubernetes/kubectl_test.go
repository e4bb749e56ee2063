package kubernetes_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

var (
	editSeed   = flag.Uint64("seed", 1, "the seed of the edits that are compared with kubectl's")
	editRounds = flag.Int("rounds", 10, "how often each of their objects is edited; the soak takes ten times as many")
)

// choices holds, by path, the values that a field may be edited to. It may also be left out.
type choices map[string][]string

const container = "spec.template.spec.containers.0."

var podChoices = choices{
	"spec.template.metadata.annotations":    {"{a: one}", "{a: two, b: one}", "{a: null, b: two}", "{}", "null"},
	"spec.template.spec.nodeSelector":       {"{disk: ssd}", "{disk: null}", "{zone: a, disk: hdd}"},
	"spec.template.spec.serviceAccountName": {"one", "two"},
	"spec.template.spec.imagePullSecrets":   {"[{name: a}]", "[{name: b}, {name: a}]", "[{name: a}, {name: a}]", "[]"},
	"spec.template.spec.hostAliases":        {"[{ip: 192.0.2.9, hostnames: [a]}]", "[{ip: 192.0.2.9, hostnames: [a]}, {ip: 192.0.2.9, hostnames: [b]}]"},
	"spec.template.spec.tolerations":        {"[{key: a, operator: Exists}]", "[{key: a, value: b}, {operator: Exists}]", "null"},
	"spec.template.spec.initContainers":     {"[{name: a, image: 'a:1'}]", "[{name: b, image: 'b:1'}, {name: a, image: 'a:2'}]"},
	"spec.template.spec.volumes":            {"[{name: v, emptyDir: {}}]", "[{name: v, configMap: {name: a}}]", "[{name: w, emptyDir: {}}, {name: v, secret: {secretName: a}}]"},
	"spec.template.spec.securityContext": {
		"{runAsUser: 1000}", "{seccompProfile: {type: RuntimeDefault}}", "{seccompProfile: {type: Localhost, localhostProfile: a}}", "{}",
	},
	container + "securityContext": {"{runAsUser: 1000}", "{capabilities: {drop: [ALL]}}", "{capabilities: {}}", "{}"},
	container + "args":            {"[a]", "[b, a, b]", "[]"},
	container + "resources":       {"{limits: {cpu: null, memory: 64Mi}}", "{limits: {cpu: 0.5}, requests: {cpu: 100m}}", "{requests: {memory: 1024Mi}}", "{}"},
	container + "ports": {
		"[{containerPort: 80}]", "[{name: http, containerPort: 80}, {containerPort: 81}]", "[{name: a, containerPort: 80}, {name: b, containerPort: 80}]",
	},
	container + "env": {
		"[{name: A, value: one}]", "[{name: B, value: ''}, {name: A, value: two}]", "[{name: A, value: one}, {name: B, value: null}]",
		"[{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", "[{name: A, value: one}, {name: B, value: $(A)}, {name: A, value: $(A)-two}]",
	},
	container + "livenessProbe": {"{httpGet: {port: 80}}", "{tcpSocket: {port: 80}, periodSeconds: 3}", "{exec: {command: [a]}}"},
}

func withPods(own choices) choices {
	maps.Copy(own, podChoices)
	return own
}

// editable is a kind, with a manifest to start from and the edits that it can have.
type editable struct {
	collection string
	manifest   string
	choices    choices
}

var editables = []editable{
	{"/apis/apps/v1/namespaces/%s/deployments", workload("Deployment", "a", "v1", "paused: true"), withPods(choices{
		"spec.replicas":        {"0", "2"},
		"spec.minReadySeconds": {"0", "5", "null"},
		"spec.strategy":        {"{type: Recreate}", "{type: RollingUpdate}", "{rollingUpdate: {maxSurge: 2}}", "{type: Recreate, rollingUpdate: null}"},
	})},
	{"/apis/apps/v1/namespaces/%s/statefulsets", workload("StatefulSet", "a", "v1", "replicas: 0"), withPods(choices{
		"spec.podManagementPolicy":                  {"OrderedReady", "Parallel"},
		"spec.updateStrategy":                       {"{type: OnDelete}", "{rollingUpdate: {partition: 1}}", "{type: OnDelete, rollingUpdate: null}"},
		"spec.persistentVolumeClaimRetentionPolicy": {"{whenScaled: Delete}", "{whenDeleted: Retain}"},
	})},
	{"/apis/batch/v1/namespaces/%s/jobs", job("name: a", "v1", "suspend: true"), choices{
		"spec.parallelism":                podCounts,
		"spec.activeDeadlineSeconds":      {"600", "900", "null"},
		"spec.template.spec.nodeSelector": podChoices["spec.template.spec.nodeSelector"],
		container + "env":                 podChoices[container+"env"],
	}},
	{"/api/v1/namespaces/%s/services", "{apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}", choices{
		"spec.type":                  {"ClusterIP", "NodePort", "LoadBalancer"},
		"spec.clusterIP":             {"None"},
		"spec.selector":              {"{app: a}", "{app: b, tier: null}", "{tier: a}"},
		"spec.sessionAffinity":       {"ClientIP", "None"},
		"spec.externalTrafficPolicy": {"Local", "Cluster"},
		"spec.ports":                 {"[{port: 81}]", "[{name: a, port: 80, targetPort: http}]", "[{name: b, port: 81}, {name: a, port: 80}]"},
	}},
	{"/apis/NS.example.com/v1/namespaces/%s/widgets", "{apiVersion: NS.example.com/v1, kind: Widget, spec: {name: a}}", choices{
		"spec.size":   {"1", "2", "null"},
		"spec.labels": {"{a: one}", "{a: null, b: two}", "{}"},
		"spec.parts":  {"[{name: a}]", "[{name: b, weight: 2}, {name: a}]", "[{name: a, weight: 3}]", "[]"},
		"spec.free":   {"{a: {b: 1, c: [1, 2]}}", "{a: {b: null, d: 1.5}}", "{a: text}", "{a: [{b: 1}]}"},
	}},
}

var podCounts = []string{"0", "3"}

const editableWidget = `properties: {spec: {type: object, properties: {
	name: {type: string}, size: {type: integer, default: 7}, labels: {type: object, additionalProperties: {type: string}},
	free: {type: object, x-kubernetes-preserve-unknown-fields: true},
	parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
		items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 1}}}}}}}`

// twins are an object that reckon writes and one that kubectl writes, from the same manifests.
type twins struct {
	editable
	// chosen holds the value of each field that is not left out.
	chosen map[string]string
	// ours and theirs are their names. An object is made afresh by giving it a new one.
	ours, theirs string
}

// edited returns the twins with one or two fields changed.
func (tw twins) edited(random *rand.Rand) twins {
	tw.chosen = maps.Clone(tw.chosen)
	paths := slices.Sorted(maps.Keys(tw.choices))
	for range 1 + random.IntN(2) {
		path := paths[random.IntN(len(paths))]
		if _, set := tw.chosen[path]; set && random.IntN(3) == 0 {
			delete(tw.chosen, path)
		} else {
			tw.chosen[path] = tw.choices[path][random.IntN(len(tw.choices[path]))]
		}
	}
	// The server forgives this in the one write that changes the type, and never again.
	if serviceType := tw.chosen["spec.type"]; serviceType == "" || serviceType == "ClusterIP" {
		delete(tw.chosen, "spec.externalTrafficPolicy")
	}
	return tw
}

func (tw twins) resource(s *stack, name string) spec.Resource {
	r := s.object(tw.manifest)
	r.ID = name
	r.Inputs["metadata"] = map[string]any{"name": name}
	for path, value := range tw.chosen {
		inner, inContainer := strings.CutPrefix(path, container)
		if inContainer {
			object.Map(object.List(r.Inputs, "spec", "template", "spec", "containers")[0])[inner] = parse(s, "v: "+value)["v"]
		} else {
			r.Inputs = object.With(r.Inputs, parse(s, "v: "+value)["v"], strings.Split(path, ".")...)
		}
	}
	return r
}

// differsOnPurpose reports whether the manual states that an edit has another result than
// with kubectl. Each of these has a test of its own.
func differsOnPurpose(before, after twins) bool {
	return slices.ContainsFunc([]string{"spec.replicas", "spec.clusterIP", "spec.template.spec.serviceAccountName"}, func(path string) bool {
		return before.chosen[path] != "" && after.chosen[path] == ""
	})
}

// allocated are the fields whose values the server picks for each object.
var allocated = []fields.Pattern{
	{"clusterIPs"}, {"healthCheckNodePort"}, {"ports", "nodePort"}, {"selector", "matchLabels"}, {"template", "metadata", "labels"},
}

func (tw twins) liveSpec(s *stack, namespace, name string) object.Object {
	live := object.Map(s.live(fmt.Sprintf(tw.collection, namespace)+"/"+name, "spec"))
	if address := object.String(live, "clusterIP"); address != "" && address != "None" {
		live["clusterIP"] = "an address"
	}
	return fields.Remove(live, allocated...)
}

func TestEachEditThatKubectlAcceptsGivesTheSameLiveSpec(t *testing.T) {
	s := newStack(t)
	kubectl := testenv.Program(t, "kubectl")
	s.options.NoWait = true
	definition := s.object(widgets(editableWidget, "v1"))
	s.apply(definition)
	s.until("kubectl can find the kind", func() bool {
		_, lists, _ := s.cluster.Client.Discovery().ServerGroupsAndResources()
		return strings.Contains(fmt.Sprint(lists), s.namespace+".example.com/v1")
	})
	theirNamespace := s.cluster.Namespace(t)
	cache := t.TempDir()

	// byKubectl applies the twins, and returns what it printed: a line for each that it took.
	byKubectl := func(all []twins) string {
		var manifests bytes.Buffer
		for _, tw := range all {
			s.must(json.NewEncoder(&manifests).Encode(tw.resource(s, tw.theirs).Inputs))
		}
		command := exec.CommandContext(t.Context(), kubectl, "apply", "--kubeconfig", s.cluster.Kubeconfig, "--cache-dir", cache,
			"--namespace", theirNamespace, "--output", "name", "--filename", "-")
		command.Stdin = &manifests
		printed, err := command.Output()
		if _, refusedSome := errors.AsType[*exec.ExitError](err); !refusedSome {
			s.must(err)
		}
		return string(printed)
	}

	var all []twins
	for i := range 2 * len(editables) {
		name := fmt.Sprint("o", i)
		all = append(all, twins{editables[i%len(editables)], map[string]string{}, name, name})
	}
	rounds := *editRounds
	if testenv.Soak() {
		rounds *= 10
	}
	random := rand.New(rand.NewPCG(*editSeed, 0))
	compared := 0
	for round := range rounds + 1 {
		before := slices.Clone(all)
		for i, tw := range before {
			if round == 0 {
				break
			}
			all[i] = tw.edited(random)
			fresh := fmt.Sprintf("o%d-%d", i, round)
			switch {
			case differsOnPurpose(tw, all[i]):
				all[i].ours = fresh
				all[i].theirs = fresh
			case tw.resource(s, "a").Inputs["kind"] == "Job":
			case fields.HasRepeats(tw.resource(s, "a").Inputs) || fields.HasRepeats(all[i].resource(s, "a").Inputs):
				// The patches of kubectl garble repeated keys, so its create is the reference.
				if tw.chosen["spec.podManagementPolicy"] == all[i].chosen["spec.podManagementPolicy"] {
					all[i].theirs = fresh
				} else {
					all[i] = tw
				}
			}
		}

		accepted := byKubectl(all)
		resources := []spec.Resource{definition}
		for i := range all {
			if strings.Contains(accepted, "/"+all[i].theirs+"\n") {
				compared++
			} else {
				all[i] = before[i]
			}
			resources = append(resources, all[i].resource(s, all[i].ours))
		}
		if _, err := s.run(true, s.wanting(resources...)); err != nil {
			t.Fatalf("seed %d, round %d: %v", *editSeed, round, err)
		}
		for i, tw := range all {
			for _, c := range resource.Diff(tw.liveSpec(s, theirNamespace, tw.theirs), tw.liveSpec(s, s.namespace, tw.ours)) {
				t.Errorf("seed %d, round %d: %s of %s is %s with kubectl and %s here, after an edit\nfrom %v\nto   %v",
					*editSeed, round, c.Path, tw.ours, c.Before, c.After, before[i].chosen, tw.chosen)
			}
		}
		s.compared(resources...)
		if t.Failed() {
			return
		}
	}
	t.Logf("kubectl took %d of %d manifests", compared, len(all)*(rounds+1))
	if compared < len(all)*rounds/2 {
		t.Error("kubectl refused too many for the comparison to mean much")
	}
}
