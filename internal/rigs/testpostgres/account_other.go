//go:build !linux

package testpostgres

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// account runs the server's programs.
type account struct{ dir, binDir string }

// unprivileged returns the test's own account.
func unprivileged(_ testing.TB, dir, binDir string) account { return account{dir, binDir} }

func (a account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(a.binDir, program), args...)
	cmd.Dir = a.dir
	cmd.Env = []string{"HOME=" + a.dir, "TZ=GMT"}
	return cmd
}
