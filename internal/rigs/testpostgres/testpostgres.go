// Package testpostgres runs a real PostgreSQL server on loopback, for one test.
package testpostgres

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// The administrator that clients log in as, over TCP.
const (
	User     = "deployer"
	Password = "first-password-of-the-deployer"
)

// Server is a running PostgreSQL.
type Server struct {
	Port int

	tb testing.TB
	// dir holds the data, and the socket through which the test itself logs in.
	dir string
}

// Start runs a server until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	// The folder is not the test's own, since the server may run as another user.
	dir, err := os.MkdirTemp("", "reckon-postgres-")
	check(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &Server{Port: freePort(tb), tb: tb, dir: dir}
	account := unprivileged(tb, dir, filepath.Dir(testenv.Program(tb, "postgres")))
	data := filepath.Join(dir, "data")

	initdb := account.command("initdb", "--pgdata", data, "--username=postgres", "--no-sync", "--locale=C", "--encoding=UTF8",
		"--auth-local=trust", "--auth-host=password")
	if output, err := initdb.CombinedOutput(); err != nil {
		tb.Fatalf("initdb: %v\n%s", err, output)
	}
	s.run(account.command("postgres", "-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", dir, "-F",
		"-c", "shared_buffers=8MB", "-c", "scram_iterations=1", "-c", "max_prepared_transactions=1"))
	s.SQL("postgres", "CREATE ROLE "+User+" SUPERUSER LOGIN PASSWORD '"+Password+"'")
	return s
}

// run starts the server's process, and returns once it answers.
func (s *Server) run(cmd *exec.Cmd) {
	s.tb.Helper()
	var output bytes.Buffer
	cmd.Stdout = &output
	cmd.Stderr = &output
	check(s.tb, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.tb.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // This is its fast shutdown, which ends its children too.
		<-exited
	})
	deadline := time.After(3 * time.Minute)
	for s.psql("postgres", "SELECT 1").Run() != nil {
		select {
		case <-exited:
			s.tb.Fatalf("postgres exited:\n%s", &output)
		case <-deadline:
			s.tb.Fatal("postgres does not answer")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// SQL runs a statement in a database, and returns its rows, one to a line.
func (s *Server) SQL(database, statement string) string {
	s.tb.Helper()
	output, err := s.psql(database, statement).CombinedOutput()
	if err != nil {
		s.tb.Fatalf("%s: %v\n%s", statement, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (s *Server) psql(database, statement string) *exec.Cmd {
	cmd := exec.Command(testenv.Program(s.tb, "psql"), "--no-psqlrc", "--quiet", "--tuples-only", "--no-align",
		"--host", s.dir, "--port", strconv.Itoa(s.Port), "--username=postgres", "--dbname", database, "--command", statement)
	cmd.Env = []string{"HOME=" + s.dir}
	return cmd
}

func freePort(tb testing.TB) int {
	tb.Helper()
	free, err := testenv.FreeAddress()
	check(tb, err)
	return free.Port
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
