package install

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	binaryName = "terraform-provider-toy_v1.0.0"
	// goodHash is the "h1:" hash of a package whose binary holds "good".
	goodHash = "h1:wLXqz6bECFHcAxZeZ6zAk+Pl09mRKAcJk1ruf4dUKGw="
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func archiveOf(t *testing.T, name, content string) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	f, err := w.Create(name)
	must(t, err)
	_, err = f.Write([]byte(content))
	must(t, err)
	must(t, w.Close())
	return buf.Bytes()
}

// site is a registry and a network mirror on loopback.
type site struct {
	*testing.T
	Installer
	address Address
	url     string
	release map[string]any
	files   map[string][]byte
	tokens  map[string]string
	key     *openpgp.Entity
	signing *packet.Config
	// faults are answered first, one a request.
	faults []int
}

func newSite(t *testing.T, signing packet.Config) *site {
	signing.Algorithm = packet.PubKeyAlgoEdDSA
	s := &site{T: t, files: map[string][]byte{}, tokens: map[string]string{}, signing: &signing}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.tokens[r.URL.Path] = r.Header.Get("Authorization")
		if len(s.faults) > 0 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(s.faults[0])
			s.faults = s.faults[1:]
		} else if r.URL.Path == "/api/v1/tests/toy/1.0.0/download/"+runtime.GOOS+"/"+runtime.GOARCH {
			_ = json.NewEncoder(w).Encode(s.release)
		} else if data, ok := s.files[r.URL.Path]; ok {
			_, _ = w.Write(data)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	var err error
	s.address, err = ParseAddress(server.Listener.Addr().String() + "/tests/toy/1.0.0")
	must(t, err)
	s.url, s.Installer = server.URL, Installer{CacheDir: t.TempDir(), LockFile: filepath.Join(t.TempDir(), "reckon.lock"), Client: server.Client()}
	s.key = s.newKey()
	s.files["/.well-known/terraform.json"] = []byte(`{"modules.v1": "/m/", "providers.v1": "/api/v1/"}`)
	s.publish(archiveOf(t, binaryName, "good"))
	return s
}

func (s *site) newKey() *openpgp.Entity {
	key, err := openpgp.NewEntity("releases", "", "", s.signing)
	must(s.T, err)
	return key
}

func (s *site) sign(key *openpgp.Entity) {
	var signature bytes.Buffer
	must(s.T, openpgp.DetachSign(&signature, key, bytes.NewReader(s.files["/SUMS"]), s.signing))
	s.files["/SUMS.sig"] = signature.Bytes()
}

func (s *site) publish(archive []byte) {
	var public bytes.Buffer
	w, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	must(s.T, err)
	must(s.T, s.key.Serialize(w))
	must(s.T, w.Close())
	sum := fmt.Sprintf("%x", sha256.Sum256(archive))
	s.files["/toy.zip"], s.files["/SUMS"] = archive, fmt.Appendf(nil, "%s  toy.zip\n%064d  toy_plan9.zip\n", sum, 0)
	s.sign(s.key)
	s.release = map[string]any{
		"protocols": []string{"4.0", "5.1"}, "filename": "toy.zip", "shasum": sum,
		"download_url": "/toy.zip", "shasums_url": s.url + "/SUMS", "shasums_signature_url": "../../../../../../../SUMS.sig",
		"signing_keys": map[string]any{"gpg_public_keys": []any{map[string]any{"ascii_armor": public.String()}}},
	}
}

func (s *site) ensure() error {
	p, err := s.Ensure(s.Context(), s.address)
	if content, _ := os.ReadFile(p.Binary); err == nil && (string(content) != "good" || p.Hash != goodHash) {
		s.Errorf("installed %q with the hash %s", content, p.Hash)
	}
	if err != nil {
		return err
	}
	return s.Pin(p)
}

func TestASignedPackageIsInstalledOnceAndPinned(t *testing.T) {
	t.Setenv("TF_TOKEN_127_0_0_1", "private")
	s := newSite(t, packet.Config{})
	must(t, s.ensure())
	if s.tokens["/.well-known/terraform.json"] != "Bearer private" || s.tokens["/toy.zip"] != "" {
		t.Errorf("the token went to %v", s.tokens)
	}
	clear(s.files)
	must(t, os.Remove(s.LockFile))
	must(t, s.ensure())
	l, err := readLock(s.LockFile)
	if p := l.Providers[s.address.String()]; err != nil || p.Platforms[platform] != goodHash || len(p.Archives) != 2 {
		t.Errorf("the lock file holds %+v (%v)", l, err)
	}
}

func TestAPackageThatFailsACheckNeverEntersTheCache(t *testing.T) {
	evil := archiveOf(t, binaryName, "evil")
	for want, spoil := range map[string]func(*site){
		"not the published":       func(s *site) { s.files["/toy.zip"] = evil },
		"do not list":             func(s *site) { s.files["/toy.zip"], s.release["shasum"] = evil, fmt.Sprintf("%x", sha256.Sum256(evil)) },
		"invalid signature":       func(s *site) { s.files["/SUMS"] = append(s.files["/SUMS"], '\n') },
		"not signed by a key":     func(s *site) { s.sign(s.newKey()) },
		"put it in a mirror":      func(s *site) { delete(s.release, "signing_keys") },
		"get the signature":       func(s *site) { delete(s.files, "/SUMS.sig") },
		"plugin protocol 4.0":     func(s *site) { s.release["protocols"] = []string{"4.0"} },
		"over https only":         func(s *site) { s.release["download_url"] = "file:///toy.zip" },
		"not a plain file inside": func(s *site) { s.publish(archiveOf(t, "../"+binaryName, "evil")) },
		"holds no program":        func(s *site) { s.publish(archiveOf(t, "README", "")) },
		"does not have this":      func(s *site) { s.address.Version = "2.0.0" },
		"not a provider registry": func(s *site) { s.files["/.well-known/terraform.json"] = []byte("{}") },
	} {
		s := newSite(t, packet.Config{})
		spoil(s)
		wantError(t, s.ensure(), want)
		if left, _ := filepath.Glob(filepath.Join(s.CacheDir, s.address.String(), "*")); left != nil || exists(s.LockFile) {
			t.Errorf("%s: it left %q, or a lock file", want, left)
		}
	}
}

func TestAKeyThatHasSinceExpiredStillChecksItsReleases(t *testing.T) {
	s := newSite(t, packet.Config{KeyLifetimeSecs: 60, Time: func() time.Time { return time.Unix(1_600_000_000, 0) }})
	sums := s.files["/SUMS"]
	s.files["/SUMS"] = append([]byte("\n"), sums...)
	wantError(t, s.ensure(), "invalid signature")
	s.files["/SUMS"] = sums
	must(t, s.ensure())
}

func TestAnExpiredSignatureStillChecksItsRelease(t *testing.T) {
	s := newSite(t, packet.Config{SigLifetimeSecs: 60, Time: func() time.Time { return time.Unix(1_600_000_000, 0) }})
	sums := s.files["/SUMS"]
	s.files["/SUMS"] = append([]byte("\n"), sums...)
	wantError(t, s.ensure(), "invalid signature")
	s.files["/SUMS"] = sums
	must(t, s.ensure())
}

func TestTheLockFileRefusesAnotherPackage(t *testing.T) {
	s := newSite(t, packet.Config{})
	must(t, s.ensure())
	must(t, os.WriteFile(filepath.Join(s.address.unpacked(s.CacheDir), binaryName), []byte("evil"), 0o700))
	wantError(t, s.ensure(), "the pinned one is "+goodHash)

	s.CacheDir = t.TempDir()
	s.publish(archiveOf(t, binaryName, "evil"))
	wantError(t, s.ensure(), "the download does not match")

	pinned, err := os.ReadFile(s.LockFile)
	must(t, err)
	must(t, os.WriteFile(s.LockFile, bytes.ReplaceAll(pinned, []byte(platform), []byte("plan9_arm")), 0o600))
	wantError(t, s.ensure(), "none of the pinned ones")
	s.publish(archiveOf(t, binaryName, "good"))
	must(t, s.ensure())
}

func TestLockFilesAreReadByTheirFormat(t *testing.T) {
	l, err := readLock("testdata/lock-v1.json")
	if p := l.Providers["example.test/tests/toy/1.0.0"]; err != nil || p.Platforms["linux_amd64"] != goodHash || len(p.Archives) != 1 {
		t.Errorf("the sample reads as %+v (%v)", l, err)
	}
	path := filepath.Join(t.TempDir(), "reckon.lock")
	for content, want := range map[string]string{`{"format": 2, "providers": []}`: "upgrade reckon", "<<<<<<< HEAD": "restore it"} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := readLock(path)
		wantError(t, err, want)
	}
}

func TestANetworkMirrorStandsInForTheRegistry(t *testing.T) {
	s := newSite(t, packet.Config{})
	s.Mirror = s.url + "/mirror"
	wantError(t, s.ensure(), "does not have this version")
	dir := "/mirror/" + s.address.Source()
	s.files[dir+"/1.0.0.json"] = fmt.Appendf(nil, `{"archives": {%q: {"url": "toy.zip", "hashes": [%q]}}}`, platform, goodHash)
	s.files[dir+"/toy.zip"] = archiveOf(t, binaryName, "evil")
	wantError(t, s.ensure(), "not the published "+goodHash)
	s.files[dir+"/toy.zip"] = s.files["/toy.zip"]
	must(t, s.ensure())
	if _, asked := s.tokens["/.well-known/terraform.json"]; asked {
		t.Error("the registry was asked")
	}
}

func TestAFolderMirrorMayBePackedOrUnpacked(t *testing.T) {
	s := newSite(t, packet.Config{})
	s.Mirror = t.TempDir()
	wantError(t, s.ensure(), "the mirror has neither")
	must(t, os.MkdirAll(filepath.Dir(s.address.packed(s.Mirror)), 0o700))
	must(t, os.WriteFile(s.address.packed(s.Mirror), s.files["/toy.zip"], 0o600))
	must(t, s.ensure())
	s.Mirror, s.CacheDir = s.CacheDir, t.TempDir()
	must(t, s.ensure())
	if len(s.tokens) > 0 {
		t.Errorf("the registry was asked for %v", s.tokens)
	}
}

func TestAnAddressNamesOneVersionAndNoOtherFolder(t *testing.T) {
	if a, err := ParseAddress("Example.Test/Tests/toy/v1.2.3-rc.1"); err != nil || a.String() != "example.test/tests/toy/1.2.3-rc.1" {
		t.Errorf("got %v, %v", a, err)
	}
	for _, text := range []string{"toy", "tests/toy", "tests/toy/1.2", "tests/toy/latest", "../toy/1.0.0", "../tests/toy/1.0.0", "tests/../1.0.0", "a/b/c/d/1.0.0"} {
		if a, err := ParseAddress(text); err == nil {
			t.Errorf("%s was read as %v", text, a)
		}
	}
}

func TestABusyRegistryIsAskedAgain(t *testing.T) {
	s := newSite(t, packet.Config{})
	s.faults = []int{503, 503, 503}
	wantError(t, s.ensure(), "503 Service Unavailable")
	s.faults = []int{429, 503}
	must(t, s.ensure())
}

func TestATokenIsFoundUnderEachNameThatTerraformTakes(t *testing.T) {
	for _, name := range []string{"my__registry_test", "my-registry_test", "MY__REGISTRY_TEST", "my-registry.test"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TF_TOKEN_"+name, "private")
			if got, other := tokenFor("my-registry.test:8443"), tokenFor("my.registry.test"); got != "private" || other != "" {
				t.Errorf("its host gets %q, and another %q", got, other)
			}
		})
	}
}
