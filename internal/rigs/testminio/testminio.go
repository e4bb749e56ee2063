// Package testminio runs a real MinIO server on loopback, for tests and the benchmark.
package testminio

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// Region is the server's region.
const Region = "us-east-1"

// Root holds the credentials of the server's administrator.
var Root = aws.Credentials{AccessKeyID: "test-administrator", SecretAccessKey: "secret-of-the-test-minio"}

// Server is a running MinIO.
type Server struct {
	URL string
	// Client reaches the server as [Root].
	Client *s3.Client

	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts a server. If MinIO is not installed, the error is testenv.ErrMissing.
func Start(ctx context.Context) (*Server, error) {
	program, err := testenv.Find("minio")
	if err != nil {
		return nil, err
	}
	free, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	address := free.String()
	dir, err := os.MkdirTemp("", "reckon-minio-")
	if err != nil {
		return nil, err
	}

	s := &Server{URL: "http://" + address, dir: dir, exited: make(chan struct{})}
	s.Client = s3.NewFromConfig(s.Config(), func(o *s3.Options) { o.UsePathStyle = true })
	var output bytes.Buffer
	s.cmd = exec.Command(program, "server", "--quiet", "--address", address, filepath.Join(dir, "data"))
	s.cmd.Env = []string{
		"HOME=" + dir, "MINIO_ROOT_USER=" + Root.AccessKeyID, "MINIO_ROOT_PASSWORD=" + Root.SecretAccessKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		"MINIO_CI_CD=on", // It may then use the system's disk.
	}
	s.cmd.Stdout = &output
	s.cmd.Stderr = &output
	testenv.DieWithParent(s.cmd)
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	if err := s.awaitReady(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start MinIO: %w\n%s", err, &output)
	}
	return s, nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		_, err := s.Client.ListBuckets(ctx, nil, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return err
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill()
	<-s.exited
	_ = os.RemoveAll(s.dir)
}

// Config returns the settings with which any AWS client reaches the server as [Root].
func (s *Server) Config() aws.Config {
	credentials := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return Root, nil })
	return aws.Config{Region: Region, BaseEndpoint: &s.URL, Credentials: credentials}
}

// Env returns the variables that lead a program to the server as [Root], and keep it
// from the user's own settings and from any metadata service.
func (s *Server) Env() []string {
	none := filepath.Join(s.dir, "none")
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false", "AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + Root.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + Root.SecretAccessKey, "AWS_SESSION_TOKEN=",
		"AWS_CONFIG_FILE=" + none, "AWS_SHARED_CREDENTIALS_FILE=" + none, "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=",
		"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// NewBucket makes a bucket with a fresh name.
func (s *Server) NewBucket(ctx context.Context) (string, error) {
	name := "test-" + strings.ToLower(rand.Text()[:12])
	_, err := s.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return name, err
}

// Bucket is [Server.NewBucket] for a test.
func (s *Server) Bucket(tb testing.TB) string {
	tb.Helper()
	name, err := s.NewBucket(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return name
}

var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Shared returns the process's one server, which the first call starts. The test
// ends if there can be none. TestMain calls [StopShared].
func Shared(tb testing.TB) *Server {
	tb.Helper()
	shared.once.Do(func() { shared.server, shared.err = Start(context.Background()) })
	testenv.Check(tb, shared.err)
	return shared.server
}

// StopShared stops the shared server, if a test started it.
func StopShared() {
	if shared.server != nil {
		shared.server.Stop()
	}
}
