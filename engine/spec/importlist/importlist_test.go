package importlist

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
)

func TestAnEntryChoosesItsRuntimeAndKeepsSettingsSecret(t *testing.T) {
	items, err := Read("list.yaml", strings.NewReader(`imports:
  - id: deploy/web
  - {id: notes.txt, as: notes, type: File}
  - {id: "7", as: a, type: t, provider: a/b/1.0.0, settings: {token: x}}
`), "/dir")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{spec.Kubernetes, spec.Local, spec.Terraform} {
		if r := items[i].Resource; r.Runtime != want || r.Pos.Line != i+2 {
			t.Errorf("item %d is %+v", i, r)
		}
	}
	if !resource.Contains[resource.Secret](items[2].Resource.Config["settings"]) {
		t.Error("the provider's settings are in clear")
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "list.yaml: it names no object",
		"import: []":                      `list.yaml:1: unknown field "import"`,
		"imports:\n- {id: 007}":           "list.yaml:2: ",
		"imports:\n- {id: a, type: t}":    "list.yaml:2: a: a type other than File needs a provider",
		"imports:\n- {as: a}":             "list.yaml:2: the id is empty",
		"imports:\n- {id: a, type: File}": `give one with "as"`,
	} {
		if _, err := Read("list.yaml", strings.NewReader(text), "/dir"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
