package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/rigs/testnats"
)

func useKeyFile(t *testing.T, path string) string {
	t.Setenv("RECKON_KEY", "")
	t.Setenv("RECKON_KEY_FILE", path)
	return path
}

func TestAKeyIsMadeOnlyForTheWriterOfANewLocalStack(t *testing.T) {
	path, root := useKeyFile(t, filepath.Join(t.TempDir(), "keys", "key.txt")), t.TempDir()
	local := machine(t, root)
	old := write(t, local, "old")
	run(t, old, 0, "")

	if key, _, err := read(t, local, "new").Identity(t.Context()); key != nil || err != nil {
		t.Errorf("a reader got %v, %v", key, err)
	}
	_, _, err := old.Identity(t.Context())
	refused(t, err, "needs one of its keys")
	_, _, err = write(t, machine(t, testnats.Start(t).URL), "new").Identity(t.Context())
	refused(t, err, "make one for the shared stack new")

	fresh := write(t, local, "new")
	key, made, err := fresh.Identity(t.Context())
	if made != path || err != nil {
		t.Fatalf("made %q, %v", made, err)
	}
	if again, made, err := fresh.Identity(t.Context()); err != nil || made != "" || again.String() != key.String() {
		t.Errorf("the second time: made %q, %v", made, err)
	}
	if _, err := NewKey(path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("NewKey over a key: %v", err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 && os.PathSeparator == '/' {
		t.Errorf("the key's mode is %v", info.Mode())
	}

	useKeyFile(t, filepath.Join(root, "key.txt"))
	_, _, err = fresh.Identity(t.Context())
	refused(t, err, "a path outside it")
}

func TestAKeyIsReadHoweverItWasSavedAndNeverQuoted(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	path, secret := useKeyFile(t, filepath.Join(t.TempDir(), "key.txt")), key.String()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret + "\r\n")
	must(t, err)
	for _, text := range []string{secret, "\ufeff# comment\r\n\r\n " + secret + " \r\n", wide} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if got, err := FindKey(); err != nil || got.String() != secret {
			t.Errorf("%d bytes: %v", len(text), err)
		}
	}
	for _, c := range [][2]string{
		{"RECKON_KEY", secret[:len(secret)-1]}, {"RECKON_KEY", secret + "\n" + secret}, {"RECKON_KEY", key.Recipient().String()},
		{"RECKON_KEY_FILE", secret},
	} {
		useKeyFile(t, path)
		t.Setenv(c[0], c[1])
		if _, err := FindKey(); err == nil || errors.Is(err, ErrNoKey) || !strings.Contains(err.Error(), c[0]) || strings.Contains(err.Error(), secret[20:30]) {
			t.Errorf("a bad %s gave %v", c[0], err)
		}
	}
}
