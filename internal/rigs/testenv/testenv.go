// Package testenv finds the programs that tests run: the pinned ones that
// "make tools" installs, or else those on PATH. It also holds what every rig
// needs to start one of them as a server.
//
// A test that lacks a program is skipped with a message, so that a plain
// "go test ./..." works with nothing but Go. With RECKON_TEST_REQUIRE=1, which
// "make test" sets, it fails instead.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// ErrMissing reports that a program or the provider mirror is not installed.
var ErrMissing = errors.New(`not installed; run "make tools"`)

// toolsDir is settled at start-up, because tests go on to change HOME.
var toolsDir = func() string {
	if dir := os.Getenv("RECKON_TEST_TOOLS"); dir != "" {
		return dir
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "reckon", "tools")
}()

// BinDir returns the folder of the pinned programs. It may not exist.
func BinDir() string { return filepath.Join(toolsDir, "bin") }

// Find returns the path of a program, preferring the pinned one to PATH.
func Find(name string) (string, error) {
	for _, candidate := range []string{filepath.Join(BinDir(), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is %w", name, ErrMissing)
}

// FindMirror returns the folder that holds the pinned Terraform providers,
// laid out as a file-system mirror: host/namespace/name/version/os_arch.
func FindMirror() (string, error) {
	dir := filepath.Join(toolsDir, "plugins")
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("the provider mirror %s is %w", dir, ErrMissing)
	}
	return dir, nil
}

// ProviderCache returns the folder in which all tests keep the hashes and schemas of
// the mirror's providers. It outlasts them, so that only the first ever waits for those.
func ProviderCache() string { return filepath.Join(toolsDir, "provider-cache") }

// Program is [Find] for a test, which ends if the program is missing.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := Find(name)
	Check(tb, err)
	return path
}

// Mirror is [FindMirror] for a test, which ends if the mirror is missing.
func Mirror(tb testing.TB) string {
	tb.Helper()
	dir, err := FindMirror()
	Check(tb, err)
	return dir
}

// Check ends the test unless err is nil. It skips if err is [ErrMissing] and
// programs are not [Required], and fails otherwise.
func Check(tb testing.TB, err error) {
	tb.Helper()
	switch {
	case err == nil:
	case errors.Is(err, ErrMissing) && !Required():
		tb.Skip(err)
	default:
		tb.Fatal(err)
	}
}

// Required reports whether a missing program is a failure.
func Required() bool { return os.Getenv("RECKON_TEST_REQUIRE") == "1" }

// Soak reports whether the long runs of "make soak" were asked for.
func Soak() bool { return os.Getenv("RECKON_SOAK") == "1" }
