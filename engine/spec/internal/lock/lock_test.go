package lock_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec/internal/lock"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/runtimes/terraform"
)

func TestChartsAndProvidersArePinnedInOneFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), lock.FileName)
	options := terraform.Options{Mirror: testenv.Mirror(t), CacheDir: testenv.ProviderCache(), LockFile: path}
	for _, name := range []string{"random/3.9.0", "local/2.9.0"} {
		file, err := lock.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		file.Set(lock.Pin{Request: lock.Request{Chart: "with-" + name}, Version: "1.0.0", Digest: "sha256:" + strings.Repeat("0", 64)})
		errCharts := file.Save()
		_, errProvider := terraform.Install(t.Context(), options, "hashicorp/"+name)
		if err := errors.Join(errCharts, errProvider); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(path)
	if strings.Count(string(text), "with-") != 2 || strings.Count(string(text), "hashicorp/") != 2 {
		t.Errorf("a pin was lost from:\n%s", text)
	}
}
