package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// module writes a module whose public and internal packages have the given declarations.
func module(t *testing.T, public, internal string) string {
	dir := t.TempDir()
	for path, text := range map[string]string{
		"go.mod":           "module example.com/m\n\ngo 1.26\n",
		"api/api.go":       "package api\n" + public,
		"internal/own.go":  "package internal\n" + internal,
		"cmd/tool/main.go": "package main\nfunc main() {}\n" + internal,
	} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOnlyAChangeThatBreaksAUserFails(t *testing.T) {
	const released = "func Open(string) {}\ntype Log interface{ Read() }\n"
	file := filepath.Join(t.TempDir(), "api.zip")
	if err := store(module(t, released, "func Helper() {}"), file); err != nil {
		t.Fatal(err)
	}
	if err := compare(module(t, released+"func Added() {}", ""), file); err != nil {
		t.Errorf("an addition, and a change to what no user can import, gave: %v", err)
	}
	err := compare(module(t, "func Open(int) {}\ntype Log interface{ Read(); Trim() }", ""), file)
	if err == nil || !strings.Contains(err.Error(), "Open: changed") || !strings.Contains(err.Error(), "Log.Trim: added") {
		t.Errorf("a changed function and a grown interface gave: %v", err)
	}
}
