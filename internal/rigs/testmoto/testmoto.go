// Package testmoto runs moto, which stands in for AWS, on loopback. The real AWS
// provider talks to it through the environment that [Server.Env] returns.
package testmoto

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

// Provider is the address of the pinned AWS provider.
const Provider = "hashicorp/aws/6.46.0"

// The region that tests use, and credentials that open nothing.
const (
	Region    = "us-east-1"
	AccessKey = "access-key-of-moto"
	SecretKey = "secret-key-of-moto"
)

// Server is a running moto.
type Server struct {
	// URL is the endpoint of every AWS service.
	URL string

	process *exec.Cmd
	exited  chan struct{}
}

// Start runs a server until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	server, err := Run(tb.Context())
	testenv.Check(tb, err)
	tb.Cleanup(server.Stop)
	return server
}

// Run starts a server, and returns once it answers.
func Run(ctx context.Context) (*Server, error) {
	program, err := testenv.Find("moto_server")
	if err != nil {
		return nil, err
	}
	address, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	process := exec.Command(program, "--host", address.IP.String(), "--port", strconv.Itoa(address.Port))
	// Loading moto's stock machine images takes seconds, and no test starts a machine.
	process.Env = []string{"MOTO_EC2_LOAD_DEFAULT_AMIS=false", "AWS_EC2_METADATA_DISABLED=true"}
	process.Stdout = &output
	process.Stderr = &output
	testenv.DieWithParent(process)
	if err := process.Start(); err != nil {
		return nil, err
	}
	server := &Server{URL: "http://" + address.String(), process: process, exited: make(chan struct{})}
	go func() {
		_ = process.Wait() // It only ever ends by being killed.
		close(server.exited)
	}()
	if err := server.awaitAnswer(ctx); err != nil {
		server.Stop()
		return nil, fmt.Errorf("moto did not start: %w\n%s", err, &output)
	}
	return server, nil
}

func (s *Server) awaitAnswer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for s.Reset(ctx) != nil {
		select {
		case <-s.exited:
			return fmt.Errorf("it ended with %s", s.process.ProcessState)
		default:
		}
		if err := pause.For(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// Reset removes everything that has been made in the server.
func (s *Server) Reset(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/moto-api/reset", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("moto answered a reset with %s", response.Status)
	}
	return nil
}

// Env returns the variables that send the AWS provider and SDK to this server, and
// keep them from the user's own credentials and from any metadata address.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL,
		// For some calls the SDK puts the account before the endpoint's host. As their
		// proxy, moto gets those too, and no name is looked up.
		"HTTP_PROXY=" + s.URL,
		"AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=/dev/null",
		"AWS_SHARED_CREDENTIALS_FILE=/dev/null",
		"CHECKPOINT_DISABLE=1",
	}
}

// Stop ends the server.
func (s *Server) Stop() {
	_ = s.process.Process.Kill() // It may have ended already.
	<-s.exited
}
