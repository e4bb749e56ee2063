package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

// release is a registry's description of one package.
type release struct {
	Protocols    []string `json:"protocols"`
	Filename     string   `json:"filename"`
	DownloadURL  string   `json:"download_url"`
	SumsURL      string   `json:"shasums_url"`
	SignatureURL string   `json:"shasums_signature_url"`
	Sum          string   `json:"shasum"`
	SigningKeys  struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`
}

// fromRegistry follows the provider registry protocol.
func (w web) fromRegistry(ctx context.Context, a Address) (offer, error) {
	var services struct {
		Providers string `json:"providers.v1"`
	}
	token := tokenFor(a.Host)
	at, err := w.getJSON(ctx, &url.URL{Scheme: "https", Host: a.Host, Path: "/.well-known/terraform.json"}, token, &services)
	if err != nil {
		return offer{}, fmt.Errorf("%w; without access to the registry, set RECKON_PROVIDER_MIRROR", err)
	}
	base, err := at.Parse(services.Providers)
	if err != nil || services.Providers == "" {
		return offer{}, fmt.Errorf("%s is not a provider registry", a.Host)
	}
	var r release
	at, err = w.getJSON(ctx, base.JoinPath(a.Namespace, a.Name, a.Version, "download", runtime.GOOS, runtime.GOARCH), token, &r)
	if errors.Is(err, errNotFound) {
		return offer{}, fmt.Errorf("the registry does not have this version for %s; check the name and the version", platform)
	} else if err != nil {
		return offer{}, err
	}
	spoken := func(p string) bool { major, _, _ := strings.Cut(p, "."); return major == "5" || major == "6" }
	if len(r.Protocols) > 0 && !slices.ContainsFunc(r.Protocols, spoken) {
		return offer{}, fmt.Errorf("it speaks plugin protocol %s, and reckon speaks 5 and 6; use another version", strings.Join(r.Protocols, " and "))
	}
	if len(r.SigningKeys.Keys) == 0 { // OpenTofu's registry lists such releases
		return offer{}, errors.New("the registry lists no key that signs it; if you trust it, put it in a mirror and set RECKON_PROVIDER_MIRROR")
	}
	sums, err := w.getLinked(ctx, at, r.SumsURL)
	if err != nil {
		return offer{}, fmt.Errorf("get its checksums: %w", err)
	}
	signature, err := w.getLinked(ctx, at, r.SignatureURL)
	if err != nil {
		return offer{}, fmt.Errorf("get the signature of its checksums: %w", err)
	}
	signed, err := r.verify(sums, signature)
	return offer{fetch: w.download(at, r.DownloadURL), hashes: []string{"zh:" + r.Sum}, signed: signed}, err
}

// verify checks that one of the release's keys signed sums, and that sums vouches
// for the release's archive. It returns the hashes of all the archives in sums.
func (r release) verify(sums, signature []byte) (hashes []string, err error) {
	var ring openpgp.EntityList
	for _, key := range r.SigningKeys.Keys {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor))
		if err != nil {
			return nil, fmt.Errorf("read the registry's signing key: %w", err)
		}
		ring = append(ring, entities...)
	}
	// A release outlives its key and its signature. Expiry is reported only of a signature
	// that is otherwise good, and the registry still vouches for the key.
	_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
	expired := errors.Is(err, pgperrors.ErrKeyExpired) || errors.Is(err, pgperrors.ErrSignatureExpired)
	if err != nil && !expired {
		return nil, fmt.Errorf("its checksums are not signed by a key that the registry lists: %w", err)
	}
	listed := false
	for line := range strings.Lines(string(sums)) {
		f := strings.Fields(line)
		if len(f) == 2 && strings.HasSuffix(f[1], ".zip") {
			hashes = append(hashes, "zh:"+f[0])
			listed = listed || f[0] == r.Sum && strings.TrimPrefix(f[1], "*") == r.Filename
		}
	}
	if !listed {
		return nil, fmt.Errorf("the signed checksums do not list %q with the checksum that the registry gives", r.Filename)
	}
	slices.Sort(hashes)
	return hashes, nil
}

// fromMirror follows the provider network mirror protocol.
func (w web) fromMirror(ctx context.Context, mirror string, a Address) (offer, error) {
	base, err := url.Parse(mirror)
	if err != nil {
		return offer{}, errors.New("the mirror is not a valid URL")
	}
	var version struct {
		Archives map[string]struct {
			URL    string   `json:"url"`
			Hashes []string `json:"hashes"`
		} `json:"archives"`
	}
	at, err := w.getJSON(ctx, base.JoinPath(a.String()+".json"), tokenFor(base.Host), &version)
	if err != nil && !errors.Is(err, errNotFound) {
		return offer{}, err
	}
	archive, ok := version.Archives[platform]
	if !ok {
		return offer{}, fmt.Errorf("the mirror %s does not have this version for %s; add it there, or use a version that the mirror has", shown(base), platform)
	}
	return offer{fetch: w.download(at, archive.URL), hashes: archive.Hashes}, nil
}
