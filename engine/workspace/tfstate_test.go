package workspace_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/runtimes/terraform"
)

const terraformState = `{"version": 4, "resources": [
  {"mode": "data", "type": "local_file", "name": "read", "provider": "provider[\"registry.terraform.io/hashicorp/local\"]"},
  {"mode": "managed", "type": "random_integer", "name": "shard", "provider": "provider[\"registry.terraform.io/hashicorp/random\"]",
   "instances": [{"attributes": {"id": "7", "result": 7, "min": 1, "max": 9, "keepers": null, "seed": null}}]}
]}`

func TestATerraformStateIsImportedAndItsSpecPlansEmpty(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newRig(t)
	r.options.Terraform = terraform.Options{Mirror: testenv.Mirror(t), CacheDir: testenv.ProviderCache()}
	r.useProject("project: shop")
	path := r.write("terraform.tfstate", terraformState)

	_, _, err := workspace.ReadTerraformState(path, workspace.TerraformStateOptions{})
	_ = refusal[*workspace.ProviderVersionError](t, err)
	options := workspace.TerraformStateOptions{Providers: []string{"hashicorp/random/3.9.0"}, Settings: map[string]string{"vault.address": "x"}}
	_, _, err = workspace.ReadTerraformState(path, options)
	expectError(t, err, workspace.ErrUnknownSetting)

	options.Settings = nil
	imports, leftOut, err := workspace.ReadTerraformState(path, options)
	if err != nil || !slices.Equal(leftOut, []string{"data.local_file.read"}) {
		t.Fatalf("%v were left out (%v)", leftOut, err)
	}
	stack := r.open("shop", creating)
	p, err := stack.PlanImport(ctx, imports, engine.Options{})
	must(t, err)
	_, err = stack.Apply(ctx, p)
	must(t, err)
	text, err := workspace.ImportedSpec(p, imports)
	must(t, err)
	p, err = stack.PlanFiles(ctx, r.files(string(text)), engine.Options{})
	must(t, err)
	if len(p.Steps) != 1 || p.Changes() {
		t.Errorf("the Spec plans %+v", p.Steps)
	}
	// The provider is pinned beside the project, and not in the working folder.
	_, err = os.Stat(filepath.Join(r.dir, "reckon.lock"))
	must(t, err)
}
