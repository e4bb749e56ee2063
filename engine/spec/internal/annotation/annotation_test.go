package annotation

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

type rules = resource.Rules

// object makes a manifest from "apiVersion:Kind:name" and annotations as "key=value".
func object(id string, annotations ...string) *manifest.Object {
	h, _ := parseHead(id)
	body := h.Body()
	for _, pair := range annotations {
		key, value, _ := strings.Cut(pair, "=")
		body = manifest.Set(body, value, "metadata", "annotations", key)
	}
	o := manifest.Objects(document.At(spec.Pos{File: "f"}, body))[0]
	o.ID = id
	return o
}

func apply(objects ...*manifest.Object) Result {
	return Apply(objects, Options{Namespace: "ns", Occasion: func(string) resource.Occasion { return resource.Upgrade }})
}

func hook(moments ...resource.Moment) *resource.Hook { return &resource.Hook{Moments: moments} }

func TestEachAnnotationBecomesItsRule(t *testing.T) {
	preInstall, three := resource.Moment{Stage: resource.Pre, Occasion: resource.Install}, 3
	always := []resource.Moment{{Occasion: resource.Install}, {Occasion: resource.Upgrade}, {Occasion: resource.Rollback}}
	for text, want := range map[string]rules{
		"helm.sh/hook=pre-install, test-success":                             {Adopt: true, Weight: 1, Hook: hook(preInstall, resource.Moment{Occasion: resource.Test})},
		"helm.sh/hook=pre-install;helm.sh/hook-delete-policy=hook-succeeded": {Adopt: true, Weight: 1, Hook: &resource.Hook{Moments: []resource.Moment{preInstall}, DeleteOnSuccess: true}},
		"helm.sh/hook=pre-install;werf.io/ownership=release":                 {Weight: 1, Hook: hook(preInstall)},
		"helm.sh/hook-weight=5;helm.sh/hook-delete-policy=hook-succeeded":    {},
		"helm.sh/resource-policy=keep":                                       {Retain: true},
		"helm.sh/resource-policy=keep;werf.io/resource-policy=skip-update":   {SkipUpdate: true},
		"werf.io/weight=-5":                                                   {Weight: -5},
		"werf.io/deploy-on=install,post-upgrade":                              {Stage: resource.Post},
		"werf.io/deploy-on=pre-delete":                                        {Weight: 1, Hook: hook(resource.Moment{Stage: resource.Pre, Occasion: resource.Delete})},
		"werf.io/delete-policy=before-creation,failed":                        {Hook: &resource.Hook{Moments: always, DeleteOnFailure: true}},
		"werf.io/delete-policy=before-creation-if-immutable":                  {Replace: resource.ReplaceIfImmutable},
		"werf.io/ownership=anyone":                                            {Adopt: true, Retain: true},
		"werf.io/delete-propagation=Orphan":                                   {Propagation: "Orphan"},
		"werf.io/replicas-on-creation=2":                                      {CreateOnlyFields: []string{"spec.replicas"}},
		"werf.io/track-termination-mode=NonBlocking":                          {NoWait: true},
		"werf.io/fail-mode=IgnoreAndContinueDeployProcess":                    {IgnoreUnready: true},
		"werf.io/failures-allowed-per-replica=3":                              {Readiness: &resource.Readiness{FailuresPerReplica: &three}},
		"werf.io/no-activity-timeout=1m":                                      {Readiness: &resource.Readiness{NoActivity: time.Minute}},
		"werf.io/log-regex-skip-for-web=^GET":                                 {Logs: &resource.Logs{Follow: true, Filters: []resource.LogFilter{{Container: "web", Pattern: "^GET", Drop: true}}}},
		"werf.io/skip-logs=true;werf.io/show-service-messages=true":           {Logs: &resource.Logs{Skip: true, Events: true}},
		"kapp.k14s.io/create-strategy=fallback-on-update":                     {Adopt: true},
		"kapp.k14s.io/update-strategy=always-replace":                         {Replace: resource.ReplaceOnChange},
		"kapp.k14s.io/update-strategy=fallback-on-replace":                    {Replace: resource.ReplaceIfInvalid},
		"kapp.k14s.io/update-strategy=skip":                                   {SkipUpdate: true},
		"kapp.k14s.io/delete-strategy=orphan":                                 {Retain: true},
		"kapp.k14s.io/change-group.a={namespace}-{kind}-{name}":               {Groups: []string{"ns-Job-j"}},
		"kapp.k14s.io/change-rule=delete before upserting db":                 {Order: []resource.OrderRule{{Group: "db", OnDelete: true, Before: true}}},
		"kapp.k14s.io/exists=":                                                {ReadOnly: true},
		"kapp.k14s.io/noop=":                                                  {SkipCreate: true, SkipUpdate: true, SkipReplace: true, Adopt: true, Retain: true, NoWait: true},
		"kapp.k14s.io/disable-wait=;reckon/no-wait=false":                     {},
		"kapp.k14s.io/apps-v1-deployment-wait-minimum-replicas-available=50%": {Readiness: &resource.Readiness{MinAvailable: "50%"}},
		"reckon/protect=true;reckon/timeout=90s;reckon/parent=db":             {Protect: true, Timeout: 90 * time.Second, Parent: "db"},
		`reckon/ignore-fields=spec.replicas, data["a.b"]`:                     {IgnoreFields: []string{"spec.replicas", `data["a.b"]`}},
	} {
		o := object("batch/v1:Job:j", strings.Split(text, ";")...)
		if result := apply(o); result.Problems != nil || result.Warnings != nil || len(result.Objects) != 1 || !o.Rules.Equal(want) {
			t.Errorf("%s: got %+v, %v, %v", text, o.Rules, result.Problems, result.Warnings)
		}
	}
}

func TestABadValueIsAnErrorAndAnUnknownForeignKeyAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"werf.io/deploy-on=pre-instal":                 `did you mean "pre-install"`,
		"reckon/protec=true":                           `did you mean "reckon/protect"`,
		"reckon/timeout=5":                             "not a duration",
		"werf.io/log-regex=(":                          "missing closing",
		"werf.io/deploy-dependency-a=state=ready":      "selects nothing",
		"a.external-dependency.werf.io=Secret":         "apiVersion:kind",
		"kapp.k14s.io/change-rule=upsert after db":     "not of the form",
		"kapp.k14s.io/change-group={nmae}":             `did you mean "{name}"`,
		"a.external-dependency.werf.io/resource=foo/x": "not a built-in kind",
	} {
		if result := apply(object("v1:Pod:p", text)); result.Problems == nil || !strings.Contains(result.Problems.Error(), want) {
			t.Errorf("%s: got %v", text, result.Problems)
		}
	}
	for _, key := range []string{"werf.io/brand-new", "kapp.k14s.io/owned-for-deletion", "helm.sh/other", "werf.io/ignore-readiness-probe-fails-for-web"} {
		if result := apply(object("v1:Pod:p", key+"=")); result.Problems != nil || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, key) {
			t.Errorf("%s: got %+v", key, result)
		}
	}
}

func TestAHookWithAnUnknownEventIsLeftOutWithAWarning(t *testing.T) {
	for _, events := range []string{"test-failure", "pre-instal", "pre-install,test-failure"} {
		result := apply(object("v1:Pod:p", "helm.sh/hook="+events))
		if result.Problems != nil || len(result.Objects) != 0 || !strings.Contains(result.Warnings.Error(), "left out") {
			t.Errorf("%s: got %+v", events, result)
		}
	}
}

func TestOurOwnAnnotationsAreNotSent(t *testing.T) {
	o := object("v1:Pod:p", "reckon/retain=true", "reckon/kubeconfig-content=x")
	if apply(o); manifest.Get(o.Inputs, "metadata", "annotations") != nil || o.Config["kubeconfigContent"] != "x" {
		t.Errorf("got %v, %v", o.Inputs, o.Config)
	}
}

func TestHooksRunByWeightThenNameThenKind(t *testing.T) {
	const pre = "helm.sh/hook=pre-upgrade"
	objects := []*manifest.Object{
		object("batch/v1:Job:b", pre), object("v1:ServiceAccount:b", pre), object("batch/v1:Job:a", pre),
		object("batch/v1:Job:z", pre, "helm.sh/hook-weight=-1"), object("v1:Pod:plain"),
	}
	apply(objects...)
	for i, want := range []int{4, 3, 2, 1, 0} {
		if got := objects[i].Rules.Weight; got != want {
			t.Errorf("%s has weight %d, want %d", objects[i].ID, got, want)
		}
	}
}

func TestAnObjectForAnotherOccasionIsLeftOut(t *testing.T) {
	if result := apply(object("v1:Pod:p", "werf.io/deploy-on=install")); len(result.Objects) != 0 {
		t.Errorf("got %v", result.Objects)
	}
}

func TestDependenciesBecomeEdgesAndOverrideWeights(t *testing.T) {
	db := object("apps/v1:StatefulSet:db", "werf.io/weight=10", "werf.io/track-termination-mode=NonBlocking")
	web := object("apps/v1:Deployment:web", "werf.io/deploy-dependency-db=state=ready,kind=StatefulSet,namespace=ns",
		"werf.io/delete-dependency-db=state=absent,name=db", "tls.external-dependency.werf.io/resource=secrets/tls")
	result := apply(web, db)
	if want := []spec.Dependency{{ID: db.ID}, {ID: "v1:Secret:ns:tls"}}; !reflect.DeepEqual(web.DependsOn, want) {
		t.Errorf("got %v, %v", web.DependsOn, result.Problems)
	}
	if web.Rules.Weight != 10 || db.Rules.NoWait || web.Rules.Order[0].Group != db.Rules.Groups[0] {
		t.Errorf("got %+v and %+v", web.Rules, db.Rules)
	}
	if outside := result.Objects[2]; !outside.Rules.ReadOnly || outside.ID != "v1:Secret:ns:tls" {
		t.Errorf("got %+v", outside)
	}
}

func TestSensitivePathsAreSealed(t *testing.T) {
	for paths, both := range map[string]bool{"$.data['a.b']": false, "data.*": true, "$..a": true} {
		o := object("v1:ConfigMap:c", "werf.io/sensitive-paths="+paths)
		o.Inputs = manifest.Set(o.Inputs, resource.Body{"a.b": "1", "c": "2"}, "data")
		apply(o)
		o.Seal()
		first, _ := resource.Lookup(o.Inputs, resource.Path{"data", "a.b"})
		second, _ := resource.Lookup(o.Inputs, resource.Path{"data", "c"})
		if !resource.Contains[resource.Secret](first) || resource.Contains[resource.Secret](second) != both || o.Head().Name != "c" {
			t.Errorf("%s: got %v", paths, o.Inputs)
		}
	}
}

func TestEveryAnnotationIsInTheManual(t *testing.T) {
	var manual string
	for _, page := range []string{"compatibility.md", "inputs.md"} {
		text, err := os.ReadFile("../../../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	for _, r := range rows {
		short := strings.TrimPrefix(strings.TrimPrefix(r.key, KappPrefix), "werf.io/")
		short = strings.TrimPrefix(short, argoPrefix)
		if !strings.Contains(manual, "`"+short+"`") {
			t.Errorf("%s has no row", r.key)
		}
	}
}

func FuzzAnnotations(f *testing.F) {
	for i := range rows {
		f.Add(uint(i), "state=ready,name=a")
	}
	f.Fuzz(func(t *testing.T, row uint, value string) {
		o := object("v1:Pod:p", strings.ReplaceAll(rows[row%uint(len(rows))].key, "*", "x")+"="+value)
		apply(o, object("v1:Pod:a"))
		if o.Seal(); o.Head().ID() != "v1:Pod:p" {
			t.Errorf("the object became %v", o.Inputs)
		}
	})
}
