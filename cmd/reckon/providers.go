package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform"
)

func (a *app) terraformOptions() terraform.Options {
	return terraform.Options{
		Mirror:       os.Getenv("RECKON_PROVIDER_MIRROR"),
		CacheDir:     os.Getenv("RECKON_PROVIDER_CACHE"),
		LockFile:     workspace.ProviderLockFile(a.project),
		ProcessLimit: a.providerLimit,
	}
}

// readProviderLimit reads how many providers may run at once.
func (a *app) readProviderLimit() (err error) {
	limit := os.Getenv("RECKON_PROVIDER_LIMIT")
	if limit == "" {
		return nil
	}
	a.providerLimit, err = strconv.Atoi(limit)
	if err != nil || a.providerLimit < 1 {
		return fmt.Errorf("RECKON_PROVIDER_LIMIT is %q; set it to the number of providers that may run at once, 1 or more", limit)
	}
	return nil
}

func newProvidersCommand(a *app) *cobra.Command {
	var in inputFlags
	install := &cobra.Command{
		Use:   "install [ADDRESS...]",
		Short: "Install providers, and pin them in reckon.lock",
		Long: `Install fetches the providers that are named, as [host/]namespace/name/version,
or else those that the input uses. A run does the same when it needs one.

They come from OpenTofu's registry, from the host that the address names, or from
the folder or URL in RECKON_PROVIDER_MIRROR. They are kept in your cache folder or in
RECKON_PROVIDER_CACHE. Their hashes are pinned in reckon.lock, beside the project
file or in the working folder; commit that file.`,
		Example: `  reckon providers install -f spec.yaml
  reckon providers install hashicorp/random/3.9.0`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, addresses []string) error {
			if len(addresses) == 0 || in.given() {
				used, err := a.providersOf(cmd.Context(), &in)
				if err != nil {
					return err
				}
				addresses = append(addresses, used...)
			}
			return a.installProviders(cmd.Context(), addresses)
		},
	}
	install.Flags().StringArrayVarP(&in.options.Paths, "file", "f", nil, "a Spec `file`, folder or URL whose providers to install (repeatable)")
	cmd := &cobra.Command{
		Use:     "providers",
		Short:   "Install Terraform and OpenTofu providers",
		Example: `  reckon providers install -f spec.yaml`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(install)
	return cmd
}

func (a *app) providersOf(ctx context.Context, in *inputFlags) (addresses []string, err error) {
	if !in.given() && !a.projectHasSources() {
		return nil, errors.New("no provider is named; give an address such as hashicorp/random/3.9.0, or a Spec with -f")
	}
	input, err := a.render(ctx, in)
	if err != nil {
		return nil, err
	}
	for _, r := range input.Resources {
		address, hasProvider := resource.Reveal(r.Config["provider"]).(string)
		if hasProvider && r.Runtime == spec.Terraform {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// installProviders installs all that it can, and reports those that it could not.
func (a *app) installProviders(ctx context.Context, addresses []string) error {
	slices.Sort(addresses)
	var failures []error
	var rows [][]string
	installed := []terraform.Installed{}
	for _, address := range slices.Compact(addresses) {
		p, err := terraform.Install(ctx, a.terraformOptions(), address)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if !slices.Contains(installed, p) {
			installed = append(installed, p)
			rows = append(rows, []string{p.Provider, p.Version, p.Hash})
		}
	}
	switch {
	case a.json():
		failures = append(failures, a.printJSON(struct {
			Providers []terraform.Installed `json:"providers"`
		}{installed}))
	case len(addresses) == 0:
		return a.print("The input uses no provider.\n")
	case len(rows) > 0:
		failures = append(failures, a.print(a.style().Table([]string{"PROVIDER", "VERSION", "HASH"}, rows)))
	}
	return errors.Join(failures...)
}
