package testpostgres

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// nobody is the id of the user and the group that own nothing.
const nobody = 65534

// account runs the server's programs.
type account struct {
	dir, binDir string
	credential  *syscall.Credential
}

// sharedBinDir is where "make tools" installs the programs for root's tests, since
// root's home folder is closed to other users.
const sharedBinDir = "/opt/reckon-postgresql/bin"

// unprivileged returns the test's own account, unless that is root, which PostgreSQL
// does not run as. It then gives dir to the user nobody, and returns that account.
func unprivileged(tb testing.TB, dir, binDir string) account {
	tb.Helper()
	if os.Geteuid() != 0 {
		return account{dir: dir, binDir: binDir}
	}
	if _, err := os.Stat(sharedBinDir); err != nil {
		testenv.Check(tb, fmt.Errorf("%s is %w", sharedBinDir, testenv.ErrMissing))
	}
	check(tb, os.Chown(dir, nobody, nobody))
	return account{dir: dir, binDir: sharedBinDir, credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func (a account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(a.binDir, program), args...)
	cmd.Dir = a.dir
	cmd.Env = []string{"HOME=" + a.dir, "TZ=GMT"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential, Pdeathsig: syscall.SIGQUIT}
	return cmd
}
