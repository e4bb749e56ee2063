package annotation

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// argoJob makes a Job from annotations that are separated by semicolons, in which
// "@" stands for Argo CD's prefix.
func argoJob(annotations string) *manifest.Object {
	return object("batch/v1:Job:j", strings.Split(strings.ReplaceAll(annotations, "@", argoPrefix), ";")...)
}

func TestArgoCDsAnnotationsBecomeRules(t *testing.T) {
	preInstall := resource.Moment{Stage: resource.Pre, Occasion: resource.Install}
	for text, want := range map[string]rules{
		"@hook=PreSync":           {Adopt: true, Weight: 1, Hook: hook(onEverySync(resource.Pre)...)},
		"@hook=Sync;@sync-wave=4": {Adopt: true, Weight: 4, Hook: hook(onEverySync(resource.Main)...)},
		"@hook=PostDelete":        {Adopt: true, Weight: 1, Hook: hook(resource.Moment{Stage: resource.Post, Occasion: resource.Delete})},
		"@hook=PostSync;@hook-delete-policy=HookSucceeded,HookFailed": {
			Adopt: true, Weight: 1, Hook: &resource.Hook{Moments: onEverySync(resource.Post), DeleteOnSuccess: true, DeleteOnFailure: true},
		},
		"@hook=PostSync;@hook-delete-policy=HookSucceeded;helm.sh/hook=pre-install": {Adopt: true, Weight: 1, Hook: hook(preInstall)},

		"@hook-delete-policy=HookSucceeded":                      {},
		"@sync-wave=-2":                                          {Weight: -2},
		"@sync-options=Prune=false,Delete=false":                 {Retain: true},
		"@sync-options=Delete=false, ServerSideApply=true":       {Retain: true},
		"@sync-options=Prune=confirm":                            {Precious: true},
		"@sync-options=Force=true,PrunePropagationPolicy=orphan": {Replace: resource.ReplaceIfImmutable, Propagation: "Orphan"},
	} {
		o := argoJob(text)
		result := apply(o)
		if result.Problems != nil || result.Warnings != nil || len(result.Objects) != 1 || !o.Rules.Equal(want) {
			t.Errorf("%s: got %+v, %v, %v", text, o.Rules, result.Problems, result.Warnings)
		}
	}
}

func TestWhatArgoCDAsksAndReckonCannotDoIsAWarning(t *testing.T) {
	for text, objects := range map[string]int{
		"@hook=SyncFail": 0, "@hook=Presync": 0, "@sync-wave=first": 1, "@sync-options=Validate=false": 1, "@compare-options=IgnoreExtraneous": 1, "@new=1": 1,
	} {
		result := apply(argoJob(text))
		if result.Problems != nil || len(result.Warnings) != 1 || len(result.Objects) != objects {
			t.Errorf("%s: got %+v", text, result)
		}
	}
}

func TestAnArgoCDHookThatWasDeployedAsAnOrdinaryObjectIsNeitherDroppedNorRunAgain(t *testing.T) {
	read := func(text string, unchanged bool) rules {
		result := Apply([]*manifest.Object{argoJob(text)}, Options{
			WasOrdinary: func(manifest.Head) bool { return true },
			Unchanged:   func(string) bool { return unchanged },
		})
		if len(result.Objects) != 1 {
			t.Fatalf("%s was dropped", text)
		}
		return result.Objects[0].Rules
	}
	if got := read("@hook=PreSync;@hook-delete-policy=HookSucceeded", true); !got.IsZero() {
		t.Errorf("in a source that is unchanged it has the rules %+v", got)
	}
	if got := read("@hook=PreSync", false); got.Hook == nil {
		t.Errorf("in a source that has changed it has the rules %+v", got)
	}
	for _, phase := range []string{"Skip", "SyncFail", "PostDelete"} {
		if got := read("@hook="+phase, false); got.Hook != nil || !got.Retain || !got.SkipCreate || !got.SkipUpdate {
			t.Errorf("%s: got %+v", phase, got)
		}
	}
}
