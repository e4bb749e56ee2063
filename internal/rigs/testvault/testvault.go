// Package testvault runs a real Vault server in dev mode, on loopback, for one test.
package testvault

import (
	"bytes"
	"os/exec"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// Token is the server's root token.
const Token = "root-token-of-the-test-vault"

// Start runs a server until the test ends, and returns a client that holds
// [Token]. The mount "secret" is a key-value engine of version 2.
func Start(tb testing.TB) *api.Client {
	tb.Helper()
	free, err := testenv.FreeAddress()
	if err != nil {
		tb.Fatal(err)
	}
	address := free.String()

	var output bytes.Buffer
	cmd := exec.Command(testenv.Program(tb, "vault"), "server", "-dev", "-dev-no-store-token",
		"-dev-root-token-id="+Token, "-dev-listen-address="+address)
	cmd.Env = []string{"HOME=" + tb.TempDir(), "VAULT_CLUSTER_ADDR=https://127.0.0.1:0"}
	cmd.Stdout, cmd.Stderr = &output, &output
	testenv.DieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	tb.Cleanup(func() { _ = cmd.Process.Kill(); <-exited })

	client, err := api.NewClient(&api.Config{Address: "http://" + address})
	if err != nil {
		tb.Fatal(err)
	}
	client.SetToken(Token)
	client.ClearNamespace()
	for deadline := time.After(3 * time.Minute); ; {
		if _, err = client.KVv2("secret").Put(tb.Context(), "ready", map[string]any{"ready": true}); err == nil {
			return client
		}
		select {
		case <-exited:
			tb.Fatalf("vault exited:\n%s", &output)
		case <-deadline:
			tb.Fatalf("vault is not ready: %v", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
