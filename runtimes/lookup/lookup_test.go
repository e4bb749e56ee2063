package lookup_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/reckon/reckon/internal/rigs/testvault"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/lookup"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

type body = resource.Body

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, opts lookup.Options, o runtimes.Instance) (body, error) {
	r, err := lookup.New(opts)(runtimetest.Env(t))
	must(t, err)
	d := &runtimes.Draft{Type: o.Type, Inputs: o.Inputs, Config: o.Config}
	if must(t, r.(runtimes.Preparer).Prepare(t.Context(), []*runtimes.Draft{d})); d.Problem != nil {
		return nil, d.Problem
	}
	seen, err := r.Observe(t.Context(), []runtimes.Probe{{Instance: o}})
	return seen[0].Outputs, err
}

// check looks each reference up. A want that starts with "!" is part of an error.
func check(t *testing.T, config body, wants map[string]string) {
	t.Helper()
	for ref, want := range wants {
		outputs, err := read(t, lookup.Options{}, runtimes.Instance{Type: "Secret", Inputs: body{"ref": ref}, Config: config})
		if part, fails := strings.CutPrefix(want, "!"); fails {
			if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got the error %v, want one with %q and no secret", ref, err, part)
			}
		} else if err != nil || outputs["value"] != resource.NewSecret(want) {
			t.Errorf("%s: got %q, %v, want the secret %q", ref, resource.Reveal(outputs), err, want)
		}
	}
}

func TestVaultServesBothKeyValueEngines(t *testing.T) {
	vault := testvault.Start(t)
	must(t, vault.Sys().Mount("old", &api.MountInput{Type: "kv"}))
	must(t, vault.KVv1("old").Put(t.Context(), "db", body{"password": "hunter2"}))
	for _, password := range []string{"first", "deleted", "hunter2"} {
		_, err := vault.KVv2("secret").Put(t.Context(), "team/db", body{"password": password, "port": 12345678901, "tls": body{"key": "<k>"}})
		must(t, err)
	}
	must(t, vault.KVv2("secret").DeleteVersions(t.Context(), "team/db", []int{2}))
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"VAULT_ADDR", "VAULT_AGENT_ADDR", "VAULT_PROXY_ADDR", "VAULT_NAMESPACE", "VAULT_SERVER_TOKEN"} {
		t.Setenv(name, "")
	}
	t.Setenv("VAULT_TOKEN", testvault.Token)
	store := func(path, version any) body {
		return body{"store": body{"aws": nil, "vault": body{"server": vault.Address(), "path": path, "version": version}}}
	}
	check(t, store("secret", "v2"), map[string]string{
		"ref://team/db/password":           "hunter2",
		"ref://team/db/password?version=1": "first",
		"ref://team/db/port":               "12345678901",
		"ref://team/db/tls.key":            "<k>",
		"ref://team/db/tls":                `{"key":"<k>"}`,
		"ref://team/db/password?version=2": "!was deleted",
		"ref://team/db/password?version=9": "!there is no secret",
		"ref://team/db/password?version=x": "!not a positive number",
		"ref://team/db/user":               `!no property "user"; it has ["password"`,
		"ref://team/other/password":        "!there is no secret team/other",
	})
	check(t, store(nil, nil), map[string]string{"ref://secret/team/db/password": "hunter2", "ref://db/password": "!ref://mount/name/property"})
	check(t, store("old", int64(1)), map[string]string{
		"ref://db/password": "hunter2", "ref://db": `{"password":"hunter2"}`, "ref://db/password?version=1": "!keeps no versions",
	})
	check(t, store("old", "v3"), map[string]string{"ref://db/password": "!use v1 or v2"})
	check(t, body{"store": body{"vault": body{"path": "old"}}}, map[string]string{"ref://db/password": "!has no server"})
	check(t, store("secret", "v1"), map[string]string{"ref://team/db/password": "!set the store's version to v2"})
	t.Setenv("VAULT_WRAP_TTL", "60")
	check(t, store("old", "v1"), map[string]string{"ref://db/password": "hunter2"})
	for token, want := range map[string]string{"wrong": "!may not read", "": "!no Vault token"} {
		t.Setenv("VAULT_TOKEN", token)
		check(t, store("old", "v1"), map[string]string{"ref://db/password": want})
	}

	// As Vault Agent does, this proxy adds the token.
	target, err := url.Parse(vault.Address())
	must(t, err)
	agent := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Set("X-Vault-Token", testvault.Token)
	}})
	defer agent.Close()
	for _, name := range []string{"VAULT_ADDR", "VAULT_AGENT_ADDR"} {
		t.Setenv(name, agent.URL)
		check(t, body{"store": body{"vault": body{"path": "secret"}}}, map[string]string{"ref://team/db/password": "hunter2"})
		t.Setenv(name, "")
	}
}

func TestTheEnvironmentHoldsTextsAndJSONObjects(t *testing.T) {
	t.Setenv("PLAIN", "hunter2")
	t.Setenv("DB", `{"user": "app", "a.b": true}`)
	t.Setenv("EMPTY", "")
	check(t, body{"store": body{"env": body{}}}, map[string]string{
		"ref://PLAIN": "hunter2", "ref://DB/user": "app", "ref://DB/a.b": "true",
		"ref://PLAIN/user": "!not a JSON object", "ref://EMPTY": "!is empty", "ref://NO_SUCH_NAME": "!is not set",
		"ref://": "!is empty", "ref://PLAIN?v=1": "!other than version", "PLAIN": "!not a secret reference",
	})
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "secrets", "db"), 0o700))
	for name, content := range map[string]string{
		"unix": "hunter2\n", "windows": "\ufeffhunter2\r\n", "pem": "a\nb\n", "db/password": "hunter2",
		"json": "\ufeff{\r\n\"user\": \"app\"}\r\n", "huge": strings.Repeat("x", 1<<20+1), "../outside": "hunter2",
	} {
		must(t, os.WriteFile(filepath.Join(dir, "secrets", name), []byte(content), 0o600))
	}
	check(t, body{"store": body{"file": body{"dir": "secrets"}}, "dir": dir}, map[string]string{
		"ref://unix": "hunter2", "ref://windows": "hunter2", "ref://pem": "a\nb\n", "ref://db/password": "hunter2", "ref://json/user": "app",
		"ref://huge": "!larger than 1 MiB", "ref://missing": "!missing", "ref://../outside": `!".."`, "ref://%2e%2e%2foutside": `!".."`,
	})
}

func TestTheFakeStoreMatchesKeyAndVersion(t *testing.T) {
	check(t, body{"store": resource.NewSecret(body{"fake": body{"data": []any{
		body{"key": "db", "value": "hunter2"},
		body{"key": "db", "value": `{"user": "app"}`, "version": int64(1)},
		body{"key": "map", "valueMap": body{"user": "app"}},
	}}})}, map[string]string{
		"ref://db": "hunter2", "ref://db/user?version=1": "app", "ref://map/user": "app", "ref://db?version=2": "!has no entry",
	})
}

func TestOtherStoresAreRefusedByName(t *testing.T) {
	for want, store := range map[string]body{
		`"aws" is not supported`:  {"aws": body{"region": "x"}},
		`no secret store "valut"`: {"valut": body{}},
		"and names 2":             {"env": body{}, "fake": body{}},
		"and names 0":             nil,
		`unknown field "folder"`:  {"file": body{"folder": "x"}},
		"fake.data cannot be a":   {"fake": body{"data": "hunter2"}},
	} {
		check(t, body{"store": store}, map[string]string{"ref://db": "!" + want})
	}
}

func TestAnotherStacksOutputsKeepTheirSecretsAndLoseTheSealed(t *testing.T) {
	opts := lookup.Options{StackOutputs: func(_ context.Context, stack string) (body, error) {
		if stack != "network" {
			return nil, errors.New("no such stack")
		}
		return body{"key": resource.NewSecret("k"), "theirs": []any{resource.Sealed{}}}, nil
	}}
	stack := func(name string) runtimes.Instance {
		return runtimes.Instance{Type: "Stack", Inputs: body{"stack": name}}
	}
	if outputs, err := read(t, opts, stack("network")); err != nil || len(outputs) != 1 || outputs["key"] != resource.NewSecret("k") {
		t.Errorf("got %v, %v", outputs, err)
	}
	for name, want := range map[string]string{"other": "stack other: no such stack", "conformance": "its own outputs"} {
		if _, err := read(t, opts, stack(name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
