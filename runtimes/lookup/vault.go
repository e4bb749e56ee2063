package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/vault/api"
)

// vaultStore reads a key-value engine of Vault. The token, the namespace and the
// TLS settings come from the environment, as for the vault command.
type vaultStore struct {
	Server string `json:"server"`
	// Path is the engine's mount. Without it, a secret's name starts with the mount.
	Path    string `json:"path"`
	Version scalar `json:"version"`
}

func (s *vaultStore) read(ctx context.Context, r ref) (string, error) {
	mount := strings.Trim(s.Path, "/")
	name := r.name
	if mount == "" {
		mount, name, _ = strings.Cut(r.name, "/")
		if name == "" {
			return "", errors.New("the store has no path, so the reference must be ref://mount/name/property")
		}
	}
	client, err := s.client()
	if err != nil {
		return "", err
	}
	defer client.CloneConfig().HttpClient.CloseIdleConnections()
	secret, err := s.get(ctx, client, mount, name, r.version)
	refusal, _ := errors.AsType[*api.ResponseError](err)
	forbidden := refusal != nil && refusal.StatusCode == http.StatusForbidden
	switch {
	case errors.Is(err, api.ErrSecretNotFound):
		return "", fmt.Errorf("there is no secret %s in the mount %s of Vault; check the name, and the store's path and version", name, mount)
	case forbidden && client.Token() == "":
		return "", errors.New("there is no Vault token; set VAULT_TOKEN, or run vault login")
	case forbidden:
		return "", fmt.Errorf("the token may not read %s in the mount %s of Vault; check VAULT_TOKEN and its policies", name, mount)
	case refusal != nil:
		return "", fmt.Errorf("the Vault server answered %d: %s", refusal.StatusCode, strings.Join(refusal.Errors, "; "))
	case err != nil:
		return "", err
	case secret.Data == nil && secret.VersionMetadata != nil:
		return "", fmt.Errorf("version %d of %s was deleted", secret.VersionMetadata.Version, name)
	case secret.Data == nil: // Vault warns, and gives no data, when a versioned engine is read as a plain one
		return "", fmt.Errorf("the mount %s of Vault gave nothing for %s; if it keeps versions, set the store's version to v2", mount, name)
	}
	return r.fromFields(secret.Data)
}

func (s *vaultStore) get(ctx context.Context, client *api.Client, mount, name, version string) (*api.KVSecret, error) {
	engine := strings.TrimPrefix(string(s.Version), "v")
	switch {
	case engine == "1" && version != "":
		return nil, errNoVersions
	case engine == "1":
		return client.KVv1(mount).Get(ctx, name)
	case engine != "2" && engine != "":
		return nil, fmt.Errorf("the store's version is %q; use v1 or v2", s.Version)
	case version == "":
		return client.KVv2(mount).Get(ctx, name)
	}
	n, err := strconv.Atoi(version)
	if err != nil || n < 1 {
		return nil, fmt.Errorf("the version %q is not a positive number", version)
	}
	return client.KVv2(mount).GetVersion(ctx, name, n)
}

func (s *vaultStore) client() (*api.Client, error) {
	config := api.DefaultConfig()
	if config.Error != nil {
		return nil, config.Error
	}
	config.Address = cmp.Or(s.Server, os.Getenv(api.EnvVaultAddress), config.AgentAddress)
	if config.Address == "" {
		return nil, errors.New("the Vault store has no server; give it one, or set VAULT_ADDR")
	}
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	// Kusion reads the second variable, and "vault login" writes the file.
	token := cmp.Or(client.Token(), os.Getenv("VAULT_SERVER_TOKEN"))
	home, err := os.UserHomeDir()
	if token == "" && err == nil {
		saved, _ := os.ReadFile(filepath.Join(home, ".vault-token"))
		token = strings.TrimSpace(string(saved))
	}
	client.SetToken(token) // an agent or a proxy may add its own
	// With VAULT_WRAP_TTL set, the answer would be a token in place of the secret.
	client.SetWrappingLookupFunc(func(string, string) string { return "" })
	return client, nil
}
