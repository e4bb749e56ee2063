package install

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// registries sends the requests for each public registry to a site on loopback.
type registries struct {
	sites map[string]*site
	asked []string
}

func (r *registries) RoundTrip(request *http.Request) (*http.Response, error) {
	s, public := r.sites[request.URL.Host]
	if !public {
		return r.sites[OpenTofuRegistry].Client.Transport.RoundTrip(request)
	}
	if !slices.Contains(r.asked, request.URL.Host) {
		r.asked = append(r.asked, request.URL.Host)
	}
	request = request.Clone(request.Context())
	request.URL.Host = strings.TrimPrefix(s.url, "https://")
	return s.Client.Transport.RoundTrip(request)
}

func TestAnAddressWithNoHostComesFromOpenTofuUnlessItIsPinnedElsewhere(t *testing.T) {
	tofu := newSite(t, packet.Config{})
	web := &registries{sites: map[string]*site{OpenTofuRegistry: tofu, TerraformRegistry: newSite(t, packet.Config{})}}
	in := Installer{LockFile: tofu.LockFile, Client: &http.Client{Transport: web}}
	install := func(address, wantHost string, wantAsked ...string) {
		t.Helper()
		a, err := ParseAddress(address)
		must(t, err)
		in.CacheDir = t.TempDir()
		web.asked = nil
		p, err := in.Ensure(t.Context(), a)
		must(t, err)
		must(t, in.Pin(p))
		if p.Address.Host != wantHost || !slices.Equal(web.asked, wantAsked) {
			t.Errorf("%s is pinned at %s, after asking %q", address, p.Address.Host, web.asked)
		}
	}
	install("tests/toy/1.0.0", OpenTofuRegistry, OpenTofuRegistry)

	must(t, os.Remove(in.LockFile))
	install("registry.terraform.io/tests/toy/1.0.0", TerraformRegistry, TerraformRegistry)
	install("tests/toy/1.0.0", TerraformRegistry, OpenTofuRegistry)

	tofu.publish(archiveOf(t, binaryName, "another build"))
	install("tests/toy/1.0.0", TerraformRegistry, OpenTofuRegistry, TerraformRegistry)
}
