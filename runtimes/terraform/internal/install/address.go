package install

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/mod/semver"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// Address names one version of a provider. Its parts are safe in a path or a URL.
type Address struct {
	Host, Namespace, Name, Version string
	// Hostless says that no host was written. Host is then [TerraformRegistry], by which
	// stacks know the provider, until an [Installer] has chosen where to get it.
	Hostless bool
}

// The two public registries, on which a name means the same provider.
const (
	TerraformRegistry = "registry.terraform.io"
	OpenTofuRegistry  = "registry.opentofu.org"
)

// at returns the address with another host.
func (a Address) at(host string) Address {
	a.Host = host
	return a
}

// ParseAddress reads "[host/]namespace/name/version".
func ParseAddress(text string) (Address, error) {
	const form = "write it as [host/]namespace/name/version, such as hashicorp/random/3.9.0"
	cut := strings.LastIndex(text, "/")
	n := strings.Count(text, "/")
	if n < 2 || n > 3 {
		return Address{}, fmt.Errorf("the provider %q is not an address; %s", text, form)
	}
	version := strings.TrimPrefix(text[cut+1:], "v")
	core, _, _ := strings.Cut(version, "+")
	if semver.Canonical("v"+version) != "v"+core {
		return Address{}, fmt.Errorf("the provider %q does not end in an exact version; %s", text, form)
	}
	source, err := tfaddr.ParseProviderSource(text[:cut])
	if err != nil {
		return Address{}, fmt.Errorf("the provider %q is not an address (%w); %s", text, err, form)
	}
	return Address{Host: source.Hostname.String(), Namespace: source.Namespace, Name: source.Type, Version: version, Hostless: n == 2}, nil
}

// Source is the address without its version.
func (a Address) Source() string { return a.Host + "/" + a.Namespace + "/" + a.Name }

func (a Address) String() string { return a.Source() + "/" + a.Version }

// unpacked is where the provider's files are in a cache or a mirror.
func (a Address) unpacked(root string) string { return filepath.Join(root, a.String(), platform) }

// packed is where its archive is in a mirror.
func (a Address) packed(root string) string {
	return filepath.Join(root, a.Source(), fmt.Sprintf("terraform-provider-%s_%s_%s.zip", a.Name, a.Version, platform))
}
