package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testvault"
	"github.com/reckon/reckon/journal"
)

var applySpec = []string{"apply", "-y", "-f", "spec.yaml"}

func newProviderUser(tb testing.TB) *user {
	testenv.Mirror(tb)
	u := newUser(tb)
	u.setenv("RECKON_STACK", "shop")
	return u
}

// withCredentialsExample copies the example into the user's folder.
func (u *user) withCredentialsExample() *user {
	u.check(os.CopyFS(u.dir, os.DirFS(filepath.Join(repoRoot, "examples", "credentials"))))
	return u.withCluster()
}

// exampleSecret returns the password and the key that the cluster holds.
func (u *user) exampleSecret() (password, key string) {
	u.t.Helper()
	secret, err := u.cluster.Client.CoreV1().Secrets(u.namespace).Get(u.t.Context(), "shop", metav1.GetOptions{})
	u.check(err)
	match := regexp.MustCompile(`^postgres://shop:(\w+)@db/shop$`).FindSubmatch(secret.Data["database-url"])
	if match == nil || !strings.Contains(string(secret.Data["tls.crt"]), "BEGIN CERTIFICATE") {
		u.t.Fatalf("the Secret holds %s", secret.Data)
	}
	return string(match[1]), strings.Split(string(secret.Data["tls.key"]), "\n")[1]
}

func (u *user) destroyExample() result {
	u.t.Helper()
	r := u.ok("destroy", "-y")
	if left := u.tool("kubectl", "get", "secrets,deployments", "-o", "name"); left != "" || len(u.replayed().Objects()) > 0 {
		u.t.Errorf("destroy left %q and %v", left, u.replayed().Objects())
	}
	return r
}

// succeededCalls lists each call that the journal shows to have succeeded, after the first skip entries.
func (u *user) succeededCalls(skip int) (calls []string) {
	for _, entry := range u.journaled()[skip:] {
		if s, ok := entry.Payload.(journal.Success); ok && slices.Contains([]journal.Verb{journal.Create, journal.Update, journal.Delete}, s.Step.Verb) {
			calls = append(calls, fmt.Sprint(s.Step.Verb, " ", filepath.Base(string(s.Step.Key)), " ", s.Step.Type))
		}
	}
	slices.Sort(calls)
	return calls
}

// nowhereInClear looks for secrets in what was printed, and in every file of the user's.
func (u *user) nowhereInClear(printed []result, secrets ...string) {
	u.t.Helper()
	u.ok("export", "journal.export") // uncompressed, unlike some of the store's files
	texts := map[string]string{}
	for i, r := range append(printed, u.ok("show"), u.ok("show", "-o", "json"), u.ok("log", "-o", "json"), u.ok("status", "-o", "json")) {
		texts[fmt.Sprint(i, r.args[1:])] = r.output()
	}
	for _, root := range []string{u.home, u.dir} {
		u.check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			texts[path] = string(data)
			return err
		}))
	}
	for where, text := range texts {
		for _, secret := range secrets {
			if strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret))) {
				u.t.Errorf("%s holds the secret %s", where, secret)
			}
		}
	}
}

func TestTheCredentialsExampleGoesFromAPasswordToACommandInOneApply(t *testing.T) {
	t.Parallel()
	u := newProviderUser(t).withCredentialsExample()
	printed := []result{u.ok(append(applySpec, "--debug")...), u.ok("plan", "-f", "spec.yaml", "--exit-code")}
	first, key := u.exampleSecret()
	if len(first) != 24 || !strings.Contains(printed[0].stdout, "the password (secret) has 24 characters") {
		t.Errorf("the password is %q after %s", first, printed[0])
	}

	spec, err := os.ReadFile(filepath.Join(u.dir, "spec.yaml"))
	u.check(err)
	u.write("spec.yaml", strings.Replace(string(spec), "length: 24", "length: 32", 1))
	before := len(u.journaled())
	printed = append(printed, u.ok("plan", "-f", "spec.yaml", "--out", "saved.plan", "-o", "json"), u.ok(append(applySpec, "-o", "json")...))
	want := []string{"create check Command", "create password random_password", "delete password random_password", "update shop Secret"}
	if got := slices.DeleteFunc(u.succeededCalls(before), func(call string) bool { return call == "delete check Command" }); !slices.Equal(got, want) {
		t.Errorf("a longer password took the calls %q, want %q", got, want)
	}
	second, sameKey := u.exampleSecret()
	if len(second) != 32 || sameKey != key {
		t.Errorf("the password is now %q, and the key has changed: %t", second, sameKey != key)
	}
	u.ok("plan", "-f", "spec.yaml", "--exit-code")
	u.nowhereInClear(printed, first, second, key, "postgres://shop:"+second+"@db/shop")
	u.destroyExample()
}

const vaultSpec = `
resources:
  - id: password
    type: Terraform
    attributes: {length: 24, special: false}
    extensions: {provider: hashicorp/random/3.9.0, resourceType: random_password}
  - id: hashicorp:vault:vault_mount:shop
    type: Terraform
    attributes: {path: shop, type: kv, options: {version: "1"}, description: DESCRIPTION}
    extensions: {provider: hashicorp/vault/5.9.0, providerMeta: {address: ADDRESS}, reckon/declared-id: shop}
  - id: login
    type: Terraform
    attributes:
      path: ${reckon:hashicorp:vault:vault_mount:shop.path}/db
      data_json: '{"password": "${reckon:password.result}"}'
    extensions: {provider: hashicorp/vault/5.9.0, resourceType: vault_kv_secret, providerMeta: {address: ADDRESS}}
context: {VAULT_TOKEN: "ref://ci/token"}
secretStore: {provider: {vault: {server: ADDRESS, path: secret, version: v2}}}
`

func TestVaultIsBothASecretStoreAndAProvidersTarget(t *testing.T) {
	t.Parallel()
	u, vault := newProviderUser(t), testvault.Start(t)
	u.setenv("VAULT_TOKEN", testvault.Token)
	describe := func(description string) {
		u.write("spec.yaml", strings.NewReplacer("ADDRESS", vault.Address(), "DESCRIPTION", description).Replace(vaultSpec))
	}
	describe("first")
	if r := u.exits(1, applySpec...); !strings.Contains(r.stderr, "ref://ci/token: there is no secret ci") || len(u.journaled()) > 0 {
		t.Errorf("a failed lookup did not stop the run before it began: %s", r)
	}
	_, err := vault.KVv2("secret").Put(t.Context(), "ci", map[string]any{"token": testvault.Token})
	u.check(err)
	printed := []result{u.ok(append(applySpec, "--debug")...), u.ok("plan", "-f", "spec.yaml", "--exit-code")}
	login, err := vault.KVv1("shop").Get(t.Context(), "db")
	u.check(err)
	password, _ := login.Data["password"].(string)

	describe("second")
	printed = append(printed, u.ok(applySpec...))
	mounts, err := vault.Sys().ListMounts()
	if u.check(err); len(password) != 24 || mounts["shop/"].Description != "second" {
		t.Errorf("Vault has the password %q and the mount %+v", password, mounts["shop/"])
	}

	u.check(vault.KVv1("shop").Put(t.Context(), "db", map[string]any{"password": "edited-by-hand"}))
	printed = append(printed, u.exits(2, "refresh", "--dry-run", "--exit-code"), u.ok(applySpec...))
	if login, err = vault.KVv1("shop").Get(t.Context(), "db"); err != nil || login.Data["password"] != password {
		t.Errorf("the edit was not undone: %v, %v", login, err)
	}

	if r := u.exits(1, "plan", "-s", "other", "-f", "spec.yaml"); !strings.Contains(r.stderr, "already exists and does not belong to this stack") {
		t.Errorf("another stack was not refused the mount: %s", r)
	}
	u.nowhereInClear(printed, password, testvault.Token, "edited-by-hand")
	u.ok("destroy", "-y")
	if mounts, err = vault.Sys().ListMounts(); err != nil || mounts["shop/"] != nil {
		t.Errorf("destroy left the mount (%v)", err)
	}
}
