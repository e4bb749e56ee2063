package api

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestASilenceIsToldOnceAndOnlyWhileNothingIsAnswered(t *testing.T) {
	var p pulse
	at := func(seconds int64) time.Time { return time.Unix(1000+seconds, 0) }
	expect := func(seconds int64, wantSilent, wantIdle bool) {
		t.Helper()
		if silent, idle := p.take(at(seconds)); silent != wantSilent || idle != wantIdle {
			t.Errorf("after %ds: silent is %t and idle is %t", seconds, silent, idle)
		}
	}
	p.asked(at(0))
	p.asked(at(1))
	p.ended(at(5), true)
	expect(12, false, false)
	expect(15, true, false)
	expect(40, false, false)
	p.ended(at(41), true)
	expect(50, false, false)
	expect(56, false, true)
	p.asked(at(56))
	expect(66, true, false)
}

func TestTheTimeOfALoginDoesNotCountAgainstTheServer(t *testing.T) {
	t.Parallel()
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("the plugin is a shell script")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/namespaces/silent" {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"kind":"Namespace"}`)
	}))
	t.Cleanup(server.Close)
	c, err := New(&rest.Config{Host: server.URL, ExecProvider: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: shell,
		Args: []string{"-c", `sleep 4; echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"t"}}'`},
	}}, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	if _, err := c.Get(Within(t.Context(), 3*time.Second), Item{Collection{Resource: Namespaces}, "a"}); err != nil {
		t.Errorf("a slow login gave %v", err)
	}
	if _, err := c.Get(Within(t.Context(), time.Millisecond), Item{Collection{Resource: Namespaces}, "silent"}); err == nil {
		t.Error("a silent server gave no error")
	}
}
