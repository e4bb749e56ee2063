package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec/importlist"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events/display"
	"github.com/reckon/reckon/internal/provenance"
)

func newImportCommand(a *app) *cobra.Command {
	var f runFlags
	var like importlist.Entry
	var settings []string
	var list, state string
	cmd := &cobra.Command{
		Use:   "import ID... | --list FILE | --from-tfstate FILE",
		Short: "Take existing objects into the stack",
		Long: `Import records objects as they are, and changes no target. It prints a Spec that
plans empty: add that to the input, or the next apply deletes what was imported.
All else that it prints goes to standard error.

An ID is a Kubernetes object, as in deploy/web or deploy/shop/web; with
--provider, the id that the provider imports by; or with --type File, a path. A
list is YAML, whose fields are named after the flags:

  imports:
    - id: deployment.apps/shop/web
    - {id: "7,1,9", as: shard, type: random_integer, provider: hashicorp/random/3.7.2}

--from-tfstate takes every resource of a Terraform or OpenTofu state. Versions
come from .terraform.lock.hcl, unless --provider lists addresses with commas
between them. Each --setting then starts with its provider, as in vault.address or
aws.endpoints.s3.

With -o json, the Spec is the field "spec" of a dry run.`,
		Example: `  reckon import -s shop deploy/web service/web > web.yaml
  reckon import -s shop 7,1,9 --as shard --type random_integer --provider hashicorp/random/3.7.2
  reckon import -s shop --list imports.yaml --dry-run
  reckon import -s shop --from-tfstate terraform.tfstate > spec.yaml`,
		Args: func(_ *cobra.Command, ids []string) error {
			hasFile := list != "" || state != ""
			hasIDs := len(ids) > 0
			if hasFile == hasIDs {
				return errors.New("give either ids, --list or --from-tfstate")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, ids []string) error {
			var imports []engine.Import
			var err error
			if state != "" {
				imports, err = a.importsOfState(state, like.Provider, settings)
			} else {
				imports, err = importsOf(like, settings, ids, list)
			}
			if err != nil {
				return err
			}
			return a.importAll(cmd, &f, imports)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&list, "list", "", "read what to import from this `file`")
	flags.StringVar(&like.As, "as", "", "the resource's `id` in the Spec; a Kubernetes object needs none")
	flags.StringVar(&like.Type, "type", "", "the provider's resource `type`, or File")
	flags.StringVar(&like.Provider, "provider", "", "the provider, as `[host/]namespace/name/version`")
	flags.StringArrayVar(&settings, "setting", nil, "a setting of the provider, as `name=value`, with dots in a nested name; it is stored sealed (repeatable)")
	for _, name := range []string{"as", "type", "provider", "setting"} {
		cmd.MarkFlagsMutuallyExclusive("list", name)
	}
	flags.StringVar(&state, "from-tfstate", "", "import everything in this Terraform or OpenTofu state `file`")
	for _, name := range []string{"list", "as", "type"} {
		cmd.MarkFlagsMutuallyExclusive("from-tfstate", name)
	}
	f.addConsent(cmd)
	cmd.Annotations = nil // Standard output carries the Spec, so -o markdown is not offered.
	return cmd
}

// importAll imports objects, and prints the Spec for them.
func (a *app) importAll(cmd *cobra.Command, f *runFlags, imports []engine.Import) error {
	specOutput := a.stdout
	if !a.json() {
		a.stdout = a.stderr
		a.display = display.New(a.stderr, a.displayMode())
	}
	return a.operate(cmd, operation{
		flags:  f,
		access: workspace.Access{Create: true},
		plan: func(ctx context.Context, stack *workspace.Stack, options engine.Options) (*engine.Plan, error) {
			return stack.PlanImport(ctx, imports, options)
		},
		after: func(_ *workspace.Stack, p *engine.Plan) error {
			text, err := workspace.ImportedSpec(p, imports)
			if err != nil {
				return err
			}
			if a.json() {
				f.preview.spec = string(text)
				return nil
			}
			if _, err := specOutput.Write(text); err != nil {
				return fmt.Errorf("print the Spec: %w; the same command prints it again", err)
			}
			return nil
		},
	})
}

var errStateSetting = errors.New("with a state, each --setting is written as provider.name=value, for a provider that the state has")

// importsOfState returns the objects of a Terraform or OpenTofu state. providers
// and settings are the flags that supply what a state does not record.
func (a *app) importsOfState(path, providers string, settings []string) ([]engine.Import, error) {
	values, err := pairs("setting", settings)
	if err != nil {
		return nil, errStateSetting // The other error quotes the setting, which may be a credential.
	}
	options := workspace.TerraformStateOptions{Providers: strings.Split(providers, ","), Settings: values}
	imports, leftOut, err := workspace.ReadTerraformState(path, options)
	if len(leftOut) > 0 {
		a.note("left out, as they manage nothing: " + strings.Join(leftOut, ", "))
	}
	if errors.Is(err, workspace.ErrUnknownSetting) {
		return nil, errStateSetting
	}
	return imports, err
}

// importsOf returns what the arguments, or else the list, name. Paths start from
// the working folder, where the Spec is likely to be saved.
func importsOf(like importlist.Entry, settings, ids []string, list string) (imports []engine.Import, err error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var items []importlist.Item
	if list != "" {
		f, err := os.Open(list)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		items, err = importlist.Read(list, f, dir)
		if err != nil {
			return nil, err
		}
	}
	like.Settings = map[string]any{}
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, errors.New("each --setting must be written as name=value")
		}
		if err := provenance.SetSetting(like.Settings, name, value); err != nil {
			return nil, err
		}
	}
	for _, id := range ids {
		like.ID = id
		item, err := like.Item(dir)
		if err != nil {
			return nil, fmt.Errorf("import %q: %w", like.ID, err)
		}
		items = append(items, item)
	}
	for _, item := range items {
		imports = append(imports, engine.Import{ID: item.ID, Resource: item.Resource})
	}
	return imports, nil
}
