package workspace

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
	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/terraform"
)

const terraformLockFile = ".terraform.lock.hcl"

// TerraformStateOptions supply what a Terraform or OpenTofu state does not record.
type TerraformStateOptions struct {
	// Providers are addresses with versions, as [host/]namespace/name/version. Each
	// stands for the state's provider of the same name. The versions of the others
	// come from the .terraform.lock.hcl beside the state, or in the working folder.
	Providers []string
	// Settings are those of the providers, each named as in "vault.address" or
	// "aws.endpoints.s3". They are stored sealed.
	Settings map[string]string
}

// ReadTerraformState returns the objects of a Terraform or OpenTofu state file, for
// [Stack.PlanImport]. leftOut lists the addresses that manage nothing, such as data sources.
func ReadTerraformState(path string, options TerraformStateOptions) (imports []engine.Import, leftOut []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	objects, leftOut, err := terraform.ReadState(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(objects) == 0 {
		return nil, leftOut, fmt.Errorf("%s holds no resource to import", path)
	}
	configs, err := providerConfigs(objects, lockedVersions(filepath.Dir(path)), options)
	if err != nil {
		return nil, leftOut, err
	}
	for _, object := range objects {
		r := spec.Resource{ID: object.Address, Runtime: spec.Terraform, Type: object.Type, Config: configs[object.Provider], Pos: spec.Pos{File: path}}
		for _, address := range object.DependsOn {
			r.DependsOn = append(r.DependsOn, spec.Dependency{ID: address})
		}
		imports = append(imports, engine.Import{Resource: r, Outputs: object.Outputs, Private: object.Private})
	}
	return imports, leftOut, nil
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

// providerConfigs returns a configuration for each provider that the objects name.
func providerConfigs(objects []terraform.StateObject, locked map[string]string, options TerraformStateOptions) (map[string]resource.Body, error) {
	var faults []error
	configs := map[string]resource.Body{}
	unused := maps.Clone(options.Settings)
	for _, object := range objects {
		if configs[object.Provider] != nil {
			continue
		}
		name := object.Provider[strings.LastIndex(object.Provider, "/")+1:]
		address, isGiven := addressNamed(name, options.Providers)
		if !isGiven {
			// Without its host, the provider comes from the registry whose terms allow that.
			address = strings.TrimPrefix(object.Provider, "registry.terraform.io/") + "/" + locked[object.Provider]
			if locked[object.Provider] == "" {
				faults = append(faults, &ProviderVersionError{Provider: object.Provider})
			}
		}
		settings := resource.Body{}
		for _, fullName := range slices.Sorted(maps.Keys(options.Settings)) {
			if setting, belongs := strings.CutPrefix(fullName, name+"."); belongs {
				faults = append(faults, provenance.SetSetting(settings, setting, options.Settings[fullName]))
				delete(unused, fullName)
			}
		}
		for setting, value := range settings {
			settings[setting] = resource.NewSecret(value)
		}
		configs[object.Provider] = resource.Body{"provider": address, "settings": settings, "env": resource.Body{}}
	}
	if len(unused) > 0 {
		faults = append(faults, ErrUnknownSetting)
	}
	return configs, errors.Join(faults...)
}

// addressNamed finds the address of the provider with a name, whatever its host.
func addressNamed(name string, addresses []string) (string, bool) {
	for _, address := range addresses {
		parts := strings.Split(address, "/")
		if len(parts) > 2 && parts[len(parts)-2] == name {
			return address, true
		}
	}
	return "", false
}
