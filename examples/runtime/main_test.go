package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASecondRunPrunesWhatIsNoLongerNamed(t *testing.T) {
	t.Setenv("RECKON_STATE", t.TempDir())
	t.Setenv("RECKON_KEY", "")
	t.Setenv("RECKON_KEY_FILE", filepath.Join(t.TempDir(), "key.txt"))
	dir := t.TempDir()
	for _, names := range [][2]string{{"a", "b"}, {"b", "c"}} {
		if err := keepFolders(t.Context(), []string{filepath.Join(dir, names[0]), filepath.Join(dir, names[1])}); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadDir(dir)
		if len(got) != 2 || got[0].Name() != names[0] || got[1].Name() != names[1] {
			t.Fatalf("the folder holds %v, want %v", got, names)
		}
	}
}
