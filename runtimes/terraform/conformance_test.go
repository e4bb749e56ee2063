package terraform_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testvault"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

const (
	randomProvider = "hashicorp/random/3.9.0"
	localProvider  = "hashicorp/local/2.9.0"
	vaultProvider  = "hashicorp/vault/5.9.0"
)

func with(name string, v any) func(resource.Body) resource.Body {
	return func(inputs resource.Body) resource.Body {
		inputs = maps.Clone(inputs)
		inputs[name] = v
		return inputs
	}
}

func byID(o runtimes.Instance) string { return o.ID }

func TestAProtocol6ProviderConforms(t *testing.T) {
	dir := t.TempDir()
	runtimetest.Run(t, runtimetest.Subject{
		Factory: factory(t, toyMirror(t)),
		Resource: func(_ *testing.T, name string) runtimes.Instance {
			o := toyBox(dir, resource.Body{
				"name": name, "content": "one", "extra": resource.Body{"ratio": 0.1, "list": []any{int64(1), "two"}},
				"ports": []any{resource.Body{"number": int64(443)}, resource.Body{"number": "80"}},
			})
			o.Rules.DeclaredID = name
			return o
		},
		Change: with("content", "two"),
		Tamper: func(t *testing.T, o runtimes.Instance) {
			must(t, os.WriteFile(filepath.Join(dir, o.ID), []byte("x"), 0o600))
		},
		ImportID: byID,
	})
}

func TestTheLocalProviderConforms(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runtimetest.Run(t, runtimetest.Subject{
		Factory: factory(t, testenv.Mirror(t)),
		Resource: func(_ *testing.T, name string) runtimes.Instance {
			return runtimes.Instance{
				Key: resource.Key(name), Type: "local_file", Config: resource.Body{"provider": localProvider},
				Inputs: resource.Body{"filename": filepath.Join(dir, name), "content": name},
			}
		},
		Change: with("content", "other"),
		Tamper: func(t *testing.T, o runtimes.Instance) {
			must(t, os.WriteFile(filepath.Join(dir, string(o.Key)), []byte("x"), 0o600))
		},
	})
}

func TestTheVaultProviderConforms(t *testing.T) {
	t.Parallel()
	vault := testvault.Start(t)
	runtimetest.Run(t, runtimetest.Subject{
		Factory: factory(t, testenv.Mirror(t)),
		Resource: func(_ *testing.T, name string) runtimes.Instance {
			return runtimes.Instance{
				Key: resource.Key(name), Type: "vault_mount", Rules: resource.Rules{DeclaredID: name},
				Inputs: resource.Body{"path": name, "type": "kv", "description": "first"},
				Config: resource.Body{
					"provider": vaultProvider,
					"settings": resource.Body{"address": vault.Address()},
					"env":      resource.Body{"VAULT_TOKEN": resource.NewSecret(testvault.Token)},
				},
			}
		},
		Change: with("description", "second"),
		Tamper: func(t *testing.T, o runtimes.Instance) {
			_, err := vault.Logical().Write("sys/mounts/"+o.ID+"/tune", map[string]any{"description": "edited"})
			must(t, err)
		},
		ImportID: byID,
	})
}
