package reference

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"${reckon:config.a}", "$${reckon:config.a}${reckon:config.b}", "${reckon:config.", `${reckon:stack:"a.b".c}`, "ref://a/b?version=1", "$kusion_path.a.b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if same, err := Fill(text, func(string) (any, bool, error) { return nil, false, nil }); same != text || err != nil {
			t.Errorf("with nothing to fill in, got %q, %v", same, err)
		}
		filled, _ := Fill(text, func(string) (any, bool, error) { return resource.NewSecret("hunter2"), true, nil })
		if plain, ok := filled.(string); ok && plain != text {
			t.Errorf("text made from a secret is not secret: %q", plain)
		}
		var l Lookups
		o := &manifest.Object{Resource: spec.Resource{Inputs: resource.Body{"v": text}}}
		if l.Rewrite(o, &Store{}, true) != nil {
			return
		}
		for _, r := range l.Resources {
			if !strings.Contains(manifest.Text(o.Inputs, "v"), opening+r.ID) {
				t.Errorf("%q does not refer to the lookup %q", o.Inputs["v"], r.ID)
			}
		}
	})
}
