package workspace_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
)

func TestNobodyRemovesTheKeyThatTheyAreUsing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.deploy("shop", release("one"))
	oldKey := r.options.Key
	nextKey := newKey(t)
	old := []string{oldKey.Recipient().String()}
	next := []string{nextKey.Recipient().String()}
	change := func(change workspace.KeyChange) error {
		stack := r.open("shop", writing)
		defer stack.Close()
		_, err := stack.ChangeKeys(t.Context(), change)
		return err
	}

	_ = refusal[*workspace.NotRecipientError](t, change(workspace.KeyChange{Remove: next}))
	_ = refusal[*workspace.LockOutError](t, change(workspace.KeyChange{Add: next, Remove: old}))
	generation := r.open("shop", reading).Keys().Generation
	must(t, change(workspace.KeyChange{Add: next}))
	r.options.Key = nextKey
	must(t, change(workspace.KeyChange{Remove: old}))

	left := r.open("shop", reading).Keys()
	if !slices.Equal(left.Recipients, next) || left.Generation != generation+1 {
		t.Errorf("the stack is left with %+v", left)
	}
	r.deploy("shop", release("two"))
	r.options.Key = oldKey
	if err := r.apply(r.open("shop", writing), release("three")); err == nil {
		t.Error("the removed key can still deploy")
	}
	r.expectFile("release.txt", "two")
}

func TestAFirstPlanIsSavedWithAKeyThatIsMadeForIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key.txt")
	t.Setenv("RECKON_KEY_FILE", path)
	r := newRig(t)
	r.options.Key = nil
	var notices []workspace.Notice
	r.options.Notify = func(n workspace.Notice) { notices = append(notices, n) }
	must(t, r.workspace().EnsureKey(t.Context(), "shop"))

	preview := r.open("shop", workspace.Access{Create: true})
	p, err := preview.PlanFiles(t.Context(), r.files(release("one")), engine.Options{})
	must(t, err)
	saved, err := preview.SavePlan(p)
	must(t, err)
	stack := r.open("shop", creating)
	p, err = stack.LoadPlan(t.Context(), saved, engine.Options{})
	must(t, err)
	_, err = stack.Apply(t.Context(), p)
	must(t, err)
	r.expectFile("release.txt", "one")
	if !slices.Equal(notices, []workspace.Notice{workspace.KeyMade{Path: path}}) {
		t.Errorf("the notices are %v", notices)
	}
}
