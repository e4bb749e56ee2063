package object

import "testing"

func TestArgoCDsSyncOptionsKeepAnObjectThatIsNoHook(t *testing.T) {
	const key = "argocd.argoproj.io/sync-options"
	annotated := func(annotations Object) Object { return Object{"metadata": Object{"annotations": annotations}} }

	kept := annotated(Object{key: "ServerSideApply=true, Delete=false"})
	if got := KeptBy(kept, kept); got != key+": Delete=false" {
		t.Errorf("got %q", got)
	}
	for _, annotations := range []Object{{key: "Prune=true"}, {key: "Prune=false", "argocd.argoproj.io/hook": "PreSync"}} {
		if got := KeptBy(annotated(annotations), nil); got != "" {
			t.Errorf("%v is kept by %q", annotations, got)
		}
	}
}
