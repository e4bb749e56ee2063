package kubernetes_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

// patience bounds every wait. It only ends a test that hangs.
const patience = 2 * time.Minute

// stack drives the runtime through the real engine, in a namespace of its own.
type stack struct {
	*testing.T
	cluster   *testcluster.Cluster
	proxy     *testcluster.Proxy
	namespace string
	config    engine.Config

	// A test may change these between runs.
	kube    kubernetes.Options
	options engine.Options

	mu      sync.Mutex
	printed []string
}

func newStack(t *testing.T) *stack {
	t.Helper()
	t.Parallel()
	s := &stack{T: t, cluster: testcluster.Shared(t), options: engine.Options{Thorough: true, ResourceTimeout: patience}}
	s.proxy, s.namespace = s.cluster.Proxy(t), s.cluster.Namespace(t)
	s.kube = kubernetes.Options{Kubeconfig: s.proxy.Kubeconfig, Namespace: s.namespace}
	identity, err := age.GenerateX25519Identity()
	s.must(err)
	s.config = engine.Config{
		Name: "team/app", Log: &memlog.Log{}, Exclusive: true, Identity: identity,
		Observe: func(e events.Event) { _, _ = fmt.Fprintf(s, "%T%+[1]v", e.Data) },
	}
	return s
}

func (s *stack) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printed = append(s.printed, string(line))
	return len(line), nil
}

// output returns every event, and with debug every log line, so far.
func (s *stack) output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.printed, "\n")
}

func (s *stack) debug() {
	s.config.Logger = slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (s *stack) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func parse(t testing.TB, manifest string) (o object.Object) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(manifest))
	if err == nil {
		err = utiljson.Unmarshal(data, &o)
	}
	if err != nil {
		t.Fatalf("%v in %s", err, manifest)
	}
	return o
}

// object makes a resource of a manifest, in which NS stands for the namespace.
func (s *stack) object(manifest string, rules ...resource.Rules) spec.Resource {
	s.Helper()
	r := spec.Resource{Runtime: spec.Kubernetes, Inputs: parse(s, strings.ReplaceAll(manifest, "NS", s.namespace))}
	r.ID = strings.ToLower(object.String(r.Inputs, "kind")) + "-" + object.Name(r.Inputs)
	if len(rules) > 0 {
		r.Rules = rules[0]
	}
	return r
}

type planFunc func(*engine.Stack) (*engine.Plan, error)

// run opens the stack, plans, and applies if asked to.
func (s *stack) run(apply bool, makePlan planFunc) (p *engine.Plan, err error) {
	s.config.Runtimes = map[string]runtimes.Factory{spec.Kubernetes: kubernetes.New(s.kube)}
	opened, err := engine.Open(s.Context(), s.config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	if p, err = makePlan(opened); err == nil && apply {
		var result engine.Result
		if result, err = opened.Apply(s.Context(), p); strings.Contains(result.Error, "\n") {
			err = errors.Join(err, errors.New(result.Error)) // err has only its first line
		}
	}
	return p, err
}

func (s *stack) wanting(resources ...spec.Resource) planFunc {
	return func(opened *engine.Stack) (*engine.Plan, error) {
		return opened.Plan(s.Context(), &spec.Input{Resources: resources}, s.options)
	}
}

func (s *stack) nothing(opened *engine.Stack) (*engine.Plan, error) {
	return opened.PlanDestroy(s.Context(), s.options)
}

func (s *stack) plan(resources ...spec.Resource) *engine.Plan {
	s.Helper()
	p, err := s.run(false, s.wanting(resources...))
	s.must(err)
	return p
}

func (s *stack) apply(resources ...spec.Resource) *engine.Plan {
	s.Helper()
	p, err := s.run(true, s.wanting(resources...))
	s.must(err)
	return p
}

func (s *stack) destroy() {
	s.Helper()
	_, err := s.run(true, s.nothing)
	s.must(err)
}

// fails applies, and wants an error with each of the texts.
func (s *stack) fails(makePlan planFunc, texts ...string) string {
	s.Helper()
	_, err := s.run(true, makePlan)
	if err == nil {
		s.Fatalf("no error, want one with %q", texts)
	}
	explained := refusal.Explain(err)
	s.contains(explained, texts...)
	return explained
}

func (s *stack) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// settled checks that the resources plan empty.
func (s *stack) settled(resources ...spec.Resource) {
	s.Helper()
	for _, step := range s.plan(resources...).Steps {
		if step.Action != plan.Unchanged {
			s.Errorf("%s still plans %s: %s %s", step.Key, step.Action, changes(step), step.Note)
		}
	}
}

func changes(step plan.Step) string {
	var lines []string
	for _, c := range step.Diff {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s -> %s %s", c.Path, c.Before, c.After, c.Manager)))
	}
	return strings.Join(lines, "; ")
}

func (s *stack) equal(got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("got %v, want %v", got, want)
	}
}

// path turns "configmaps/a" or "apps/deployments/web" into a path in the namespace.
func (s *stack) path(name string) string {
	if name = strings.ReplaceAll(name, "NS", s.namespace); strings.HasPrefix(name, "/") {
		return name
	}
	if group, rest, _ := strings.Cut(name, "/"); strings.Contains(rest, "/") {
		return "/apis/" + group + "/v1/namespaces/" + s.namespace + "/" + rest
	}
	return "/api/v1/namespaces/" + s.namespace + "/" + name
}

// live returns a value of a live object, or nil. It goes around the proxy, as do
// the edits below.
func (s *stack) live(name, path string) any {
	s.Helper()
	data, err := s.cluster.Client.Discovery().RESTClient().Get().AbsPath(s.path(name)).DoRaw(s.Context())
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	var o object.Object
	s.must(utiljson.Unmarshal(data, &o))
	p, err := resource.ParsePath(path)
	s.must(err)
	value, _ := resource.Lookup(o, p)
	return value
}

func (s *stack) send(verb, name, contentType, manager, body string) {
	s.Helper()
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(body, "NS", s.namespace)))
	s.must(err)
	s.must(s.cluster.Client.Discovery().RESTClient().Verb(verb).AbsPath(s.path(name)).SetHeader("Content-Type", contentType).
		Param("fieldManager", manager).Body(data).Do(s.Context()).Error())
}

func (s *stack) create(collection, manager, manifest string) {
	s.Helper()
	s.send("POST", collection+"/", "application/json", manager, manifest)
}

func (s *stack) edit(name, manager, patch string) {
	s.Helper()
	s.send("PATCH", name, string(types.MergePatchType), manager, patch)
}

func (s *stack) delete(name string) {
	s.Helper()
	s.send("DELETE", name, "application/json", "", "{propagationPolicy: Background}")
}

func (s *stack) until(what string, holds func() bool) {
	s.Helper()
	if wait.PollUntilContextTimeout(s.Context(), 20*time.Millisecond, patience, true, wait.ConditionFunc(func() (bool, error) { return holds(), nil }).WithContext()) != nil {
		s.Fatalf("gave up waiting until %s; the events were:\n%s", what, s.output())
	}
}

// during runs a plan, calls act once the run has printed text, and returns the run's error.
func (s *stack) during(makePlan planFunc, text string, act func()) error {
	s.Helper()
	done := make(chan error, 1)
	go func() {
		_, err := s.run(true, makePlan)
		done <- err
	}()
	s.until("the run prints "+text, func() bool { return len(done) > 0 || strings.Contains(s.output(), text) })
	if len(done) > 0 {
		s.Fatalf("the run ended with %v before it printed %q:\n%s", <-done, text, s.output())
	}
	act()
	return <-done
}

func (s *stack) requests(match func(testcluster.Request) bool) []testcluster.Request {
	return slices.DeleteFunc(s.proxy.Requests(), func(r testcluster.Request) bool { return !match(r) })
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

// workload returns a manifest whose Pods behave as the tag of their image says.
func workload(kind, name, tag, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: "app:%s"}]}}, %s}}`, kind, name, tag, spec)
}

func job(metadata, tag, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {%s}, spec: {backoffLimit: 0,
		template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:%s"}]}}, %s}}`, metadata, tag, spec)
}

// widgets defines a kind in a group of the test's own, with the given versions.
func widgets(schema string, versions ...string) string {
	for i, v := range versions {
		versions[i] = fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, %s}}}", v, i == 0, schema)
	}
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.NS.example.com},
		spec: {group: NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s]}}`, strings.Join(versions, ", "))
}

const anySchema = "x-kubernetes-preserve-unknown-fields: true"
