package link

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func linked(loaded ...spec.Resource) ([]*Resource, error) {
	var drafts []*runtimes.Draft
	for i, r := range loaded {
		loaded[i].Pos = spec.Pos{File: "in.yaml", Line: i + 1}
		drafts = append(drafts, &runtimes.Draft{Key: resource.Key(r.ID), Inputs: r.Inputs, Rules: r.Rules})
	}
	return Link(loaded, drafts)
}

func after(id string, deps ...string) spec.Resource {
	r := spec.Resource{ID: id}
	for _, dep := range deps {
		r.DependsOn = append(r.DependsOn, spec.Dependency{ID: dep})
	}
	return r
}

func TestEveryProblemIsReportedTogether(t *testing.T) {
	_, err := linked(after("db"), after("web", "bd"), spec.Resource{ID: "db", Inputs: resource.Body{"a": 1}}, spec.Resource{ID: "job", Inputs: resource.Body{"a": "${reckon:db}"}})
	problems, _ := errors.AsType[spec.Problems](err)
	for _, want := range []string{
		`in.yaml:2: web: depends on "bd", which is not declared (nearest: db`, "in.yaml:3: db: is also declared, differently, at in.yaml:1", "in.yaml:4: job: ${reckon:db} names no field",
	} {
		if len(problems) != 3 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not among: %v", want, err)
		}
	}
}

func TestACycleIsReportedWithItsPath(t *testing.T) {
	_, err := linked(after("a", "b"), after("b", "c"), after("c", "a"), after("d", "a"))
	if err == nil || !strings.Contains(err.Error(), "b -> c -> a -> b") {
		t.Errorf("got %v", err)
	}
}

func TestADependencyMayBeAShortKey(t *testing.T) {
	resources, err := linked(after("web", "sts/db"), after("statefulset.apps/shop/db"))
	if err != nil || resources[0].Needs[0].Key != "statefulset.apps/shop/db" {
		t.Errorf("got %v", err)
	}
	_, err = linked(after("web", "job/migrate"), after("job.batch/a/migrate"), after("job.batch/b/migrate"))
	if err == nil || !strings.Contains(err.Error(), "such as job.batch/a/migrate and job.batch/b/migrate") {
		t.Errorf("got %v", err)
	}
}

func TestIdenticalCopiesCollapse(t *testing.T) {
	twin := spec.Resource{ID: "a", Inputs: resource.Body{"n": int64(1)}}
	if resources, err := linked(twin, twin); err != nil || len(resources) != 1 {
		t.Errorf("got %d resources, %v", len(resources), err)
	}
}

func TestProtectionIsHandedDown(t *testing.T) {
	resources, err := linked(
		spec.Resource{ID: "leaf", Rules: resource.Rules{Parent: "branch"}}, spec.Resource{ID: "branch", Rules: resource.Rules{Parent: "root"}},
		spec.Resource{ID: "root", Rules: resource.Rules{Protect: true}},
	)
	if err != nil || !resources[0].Rules.Protect {
		t.Errorf("the leaf is not protected: %v", err)
	}
}

func TestReferences(t *testing.T) {
	source := resource.Body{"ports": []any{int64(80)}, "tls.crt": "pem", "password": resource.NewSecret("pw"), "ip": resource.Unknown{}}
	const id = "networking.k8s.io/v1:Ingress:a.b"
	for text, want := range map[string]any{
		"${reckon:%s.ports[0]}":         int64(80),
		"${reckon:%s.tls.crt}":          "pem",
		"port ${reckon:%s.ports.0}!":    "port 80!",
		"u:${reckon:%s.password}@":      resource.NewSecret("u:pw@"),
		"http://${reckon:%s.ip}":        resource.Unknown{},
		"$${reckon:%s.ip} ${other} $$x": "${reckon:" + id + ".ip} ${other} $$x",
	} {
		resources, err := linked(after("networking"), after(id), spec.Resource{ID: "user", Inputs: resource.Body{"v": fmt.Sprintf(text, id)}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := Resolve(resources[2].Body, func(p resource.Part) (any, error) {
			v, _ := resource.Lookup(source, p.Path)
			return v, nil
		})
		if err != nil || !reflect.DeepEqual(got["v"], want) {
			t.Errorf("%s is %v, %v; want %v", text, got["v"], err, want)
		}
		if needs := resources[2].Needs; (len(needs) == 1 && needs[0].Key == id) == strings.HasPrefix(text, "$$") {
			t.Errorf("%s needs %v", text, needs)
		}
	}
}

func FuzzAReferenceReadsBackAsItIsWritten(f *testing.F) {
	for _, seed := range []string{"a${reckon:db.x[0]}b", "$${reckon:db.x}", "$$${reckon:", "${reckon:db.x}${reckon:db.y}", "${reckon:"} {
		f.Add(seed)
	}
	l := &linker{names: map[string]resource.Key{"db": "db"}, byKey: map[resource.Key]*Resource{"db": {}}, suggested: maxSuggestions}
	l.drafts = map[resource.Key]*runtimes.Draft{"db": {}}
	names := func(expression string) (resource.Part, error) { return l.part(expression, "") }
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(resource.Body{"v": text}, names)
		if err != nil {
			return
		}
		if again, err := Parse(Text(parsed), names); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Fatalf("%q is %#v, and then %#v, %v", text, parsed, again, err)
		}
	})
}
