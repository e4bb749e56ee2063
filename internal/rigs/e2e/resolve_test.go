package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

func TestAProvidersCreateInDoubtIsAnsweredWithItsID(t *testing.T) {
	t.Parallel()
	testenv.Mirror(t)
	// The real provider talks to a server that takes a write and never replies.
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			_, _ = io.Copy(io.Discard, r.Body)
			writes.Add(1)
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, `{"data": {"name": "readers", "policy": "# none"}}`)
	}))
	t.Cleanup(server.Close)
	u := newUser(t)
	u.write("spec.yaml", fmt.Sprintf(`resources:
  - id: policy
    type: Terraform
    attributes: {name: readers, policy: "# none"}
    extensions:
      provider: hashicorp/vault/5.9.0
      resourceType: vault_policy
      providerMeta: {address: %q, token: test-token, skip_child_token: true, skip_get_vault_version: true}
`, server.URL))
	apply := []string{"apply", "-s", "vault", "-f", "spec.yaml", "-y"}
	p := u.start(apply...)
	u.until("the write arrives", func() bool { return writes.Load() > 0 || p.ended() })
	if p.kill(); writes.Load() != 1 {
		t.Fatalf("%d writes from %s", writes.Load(), p.sofar())
	}
	if r := u.exits(3, apply...); !strings.Contains(r.stdout, "reckon resolve -s vault policy --id ID") {
		t.Errorf("the answer is not spelt out: %s", r)
	}
	u.ok("resolve", "-s", "vault", "policy", "--id", "readers")
	if r := u.ok(apply...); writes.Load() != 1 {
		t.Errorf("the policy was written again: %s", r)
	}
}
