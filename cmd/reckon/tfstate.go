package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform"
)

const terraformLockFile = ".terraform.lock.hcl"

// importsOfState returns the objects of a Terraform or OpenTofu state. providers
// and settings are the flags that supply what a state does not record.
func (a *app) importsOfState(path, providers string, settings []string) ([]engine.Import, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	objects, leftOut, err := terraform.ReadState(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(leftOut) > 0 {
		a.notice("note", "", "left out, as they manage nothing: "+strings.Join(leftOut, ", "))
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no resource to import", path)
	}
	configs, err := providerConfigs(objects, strings.Split(providers, ","), lockedVersions(filepath.Dir(path)), settings)
	if err != nil {
		return nil, err
	}
	imports := make([]engine.Import, len(objects))
	for i, o := range objects {
		r := spec.Resource{ID: o.Address, Runtime: spec.Terraform, Type: o.Type, Config: configs[o.Provider], Pos: spec.Pos{File: path}}
		for _, address := range o.DependsOn {
			r.DependsOn = append(r.DependsOn, spec.Dependency{ID: address})
		}
		imports[i] = engine.Import{Resource: r, Outputs: o.Outputs, Private: o.Private}
	}
	return imports, nil
}

var lockedProvider = regexp.MustCompile(`provider\s+"([^"]+)"\s*\{\s*version\s*=\s*"([^"]+)"`)

// lockedVersions returns, by provider, the versions in the other tool's lock file:
// the one in dir, or else the one in the working folder.
func lockedVersions(dir string) map[string]string {
	data, err := os.ReadFile(filepath.Join(dir, terraformLockFile))
	if err != nil {
		data, _ = os.ReadFile(terraformLockFile)
	}
	versions := map[string]string{}
	for _, match := range lockedProvider.FindAllStringSubmatch(string(data), -1) {
		versions[match[1]] = match[2]
	}
	return versions
}

// providerConfigs returns a configuration for each provider that a state names. A
// given address stands for the provider of the same name, whatever its host.
func providerConfigs(objects []terraform.StateObject, given []string, locked map[string]string, settings []string) (map[string]resource.Body, error) {
	var faults []error
	configs, unused := map[string]resource.Body{}, slices.Clone(settings)
	for _, o := range objects {
		if configs[o.Provider] != nil {
			continue
		}
		name, address := o.Provider[strings.LastIndex(o.Provider, "/")+1:], o.Provider+"/"+locked[o.Provider]
		named := func(address string) bool {
			parts := strings.Split(address, "/")
			return len(parts) > 2 && parts[len(parts)-2] == name
		}
		if i := slices.IndexFunc(given, named); i >= 0 {
			address = given[i]
		} else if locked[o.Provider] == "" {
			faults = append(faults, fmt.Errorf("a state records no versions, and no %s gives one for %s; add --provider %[2]s/VERSION", terraformLockFile, o.Provider))
		}
		own := resource.Body{}
		for _, setting := range settings {
			rest, mine := strings.CutPrefix(setting, name+".")
			if key, value, ok := strings.Cut(rest, "="); ok && mine {
				own[key] = resource.NewSecret(value)
				unused = slices.DeleteFunc(unused, func(s string) bool { return s == setting })
			}
		}
		configs[o.Provider] = resource.Body{"provider": address, "settings": own, "env": resource.Body{}}
	}
	if len(unused) > 0 {
		faults = append(faults, errors.New("with a state, each --setting is written as provider.name=value, for a provider that the state has"))
	}
	return configs, errors.Join(faults...)
}

// referToDependencies returns imported resources with a reference in place of each
// secret argument that is an attribute of a dependency. A printed Spec cannot hold
// the value itself.
func referToDependencies(imported []spec.Resource, imports []engine.Import) []spec.Resource {
	byID := map[string]engine.Import{}
	for _, im := range imports {
		byID[im.Resource.ID] = im
	}
	imported = slices.Clone(imported)
	for i, r := range imported {
		if !resource.Contains[resource.Secret](r.Inputs) {
			continue
		}
		// A value may have passed through several dependencies. Its origin has the fewest itself.
		origins := slices.Clone(r.DependsOn)
		slices.SortStableFunc(origins, func(a, b spec.Dependency) int {
			return len(byID[a.ID].Resource.DependsOn) - len(byID[b.ID].Resource.DependsOn)
		})
		references := map[string]string{}
		for _, d := range origins {
			outputs := resource.RevealBody(byID[d.ID].Outputs)
			for _, name := range slices.Sorted(maps.Keys(outputs)) {
				text, _ := outputs[name].(string)
				if len(text) >= resource.MinSecretLength && references[text] == "" && !strings.Contains(d.ID, "}") {
					references[text] = "${reckon:" + d.ID + "." + name + "}"
				}
			}
		}
		inputs, _ := resource.Rewrite(r.Inputs, func(leaf any) (any, bool) {
			if _, secret := leaf.(resource.Secret); !secret {
				return nil, false
			}
			inner, changed := resource.Rewrite(resource.Reveal(leaf), func(part any) (any, bool) {
				text, _ := part.(string)
				return references[text], references[text] != ""
			})
			return resource.NewSecret(inner), changed
		})
		imported[i].Inputs, _ = inputs.(resource.Body)
	}
	return imported
}
