package tokenfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATokenIsReadAsPeopleSaveItAndNeverQuoted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for content, fault := range map[string]string{
		"s3c": "", "s3c\n": "", "\ufeffs3c\r\n": "", "\xff\xfes\x003\x00c\x00\r\x00\n\x00": "",
		"\r\n": "is empty", "# ours\ns3c\n": "more than one line",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		token, err := Read("web", path)
		if fault == "" && token != "s3c" || fault != "" && (err == nil || !strings.Contains(err.Error(), fault)) {
			t.Errorf("%q gives %q, %v", content, token, err)
		}
	}
	if _, err := Read("web", "s3c"); err == nil || strings.Contains(err.Error(), "s3c") {
		t.Errorf("a token in place of its file gives %v", err)
	}
}
