package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon/internal/refusal"
)

// ErrNoKey says that no key is set and that the key file does not exist.
var ErrNoKey = errors.New("no key was found")

// ErrBadKey says that what was given as the key is not one age key.
var ErrBadKey = refusal.ErrBadKey

// KeyFile returns the file that holds the user's key: RECKON_KEY_FILE, or else
// reckon/key.txt in the user's configuration folder.
func KeyFile() (string, error) {
	path := os.Getenv("RECKON_KEY_FILE")
	if strings.Contains(strings.ToUpper(path), "AGE-SECRET-KEY-") {
		return "", errors.New("RECKON_KEY_FILE holds a key and not a path; set RECKON_KEY instead")
	}
	if path != "" {
		return path, nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w: %w; set RECKON_KEY_FILE or RECKON_KEY", ErrNoKey, err)
	}
	return filepath.Join(dir, "reckon", "key.txt"), nil
}

// FindKey returns the key in RECKON_KEY, or else that in [KeyFile]. If there is
// neither, the error is [ErrNoKey].
func FindKey() (*age.X25519Identity, error) {
	text := os.Getenv("RECKON_KEY")
	if text != "" {
		return parseKey("RECKON_KEY", strings.NewReader(text))
	}
	path, err := KeyFile()
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: RECKON_KEY is not set, and %s does not exist", ErrNoKey, path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	defer f.Close()
	return parseKey(path, f)
}

// parseKey quotes nothing that it reads, and drops age's error, which might.
func parseKey(where string, r io.Reader) (*age.X25519Identity, error) {
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(r, 64<<10), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("read the key in %s: %w", where, err)
	}
	var keys []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			keys = append(keys, line)
		}
	}
	if len(keys) == 1 {
		if key, err := age.ParseX25519Identity(keys[0]); err == nil {
			return key, nil
		}
	}
	return nil, refusal.New(ErrBadKey, "%s does not hold one age key: that is one line which starts with AGE-SECRET-KEY-1", where)
}

// NewKey makes a key and stores it at path, in the form that age-keygen writes.
// It never replaces a file: the error is then [fs.ErrExist].
func NewKey(path string) (*age.X25519Identity, error) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	err = os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = createFile(path, func(w io.Writer) error {
			_, err := w.Write(keyText(key))
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("store a new key in %s: %w", path, err)
	}
	return key, nil
}

// keyText returns a new key in the form that age-keygen writes.
func keyText(key *age.X25519Identity) []byte {
	return fmt.Appendf(nil, "# created: %s\n# public key: %s\n%s\n", time.Now().UTC().Format(time.RFC3339), key.Recipient(), key)
}

// Identity returns the key to open the stack with. A reader needs none, and gets
// nil if there is none. For the writer of a new stack in a folder, one is made if
// need be, and made names its file. Any other writer gets [ErrNoKey].
//
// A state in a cluster keeps a key of its own, which the writer of its first stack
// makes. That one is used unless RECKON_KEY or RECKON_KEY_FILE gives another.
func (s *Stack) Identity(ctx context.Context) (key *age.X25519Identity, made string, err error) {
	key, missing := FindKey()
	if missing != nil && !errors.Is(missing, ErrNoKey) {
		return nil, "", missing
	}
	hasNamedKey := key != nil && keyIsNamed()
	if s.keeper != nil && !hasNamedKey {
		key, made, err = s.keptIdentity(ctx, key)
		missing = fmt.Errorf("%w, nor does %s", missing, s.keeper.keyLocation())
	}
	if err != nil || key != nil || !s.Exclusive {
		return key, made, err
	}
	_, last, err := s.Log.Bounds(ctx)
	switch {
	case err != nil:
		return nil, "", err
	case last > 0:
		return nil, "", refusal.New(refusal.ErrKeyNeeded, "%w; stack %s needs one of its keys", missing, s.Name)
	case s.root == "":
		return nil, "", refusal.New(refusal.ErrKeyNotMade, "%w; make one for the shared stack %s", missing, s.Name)
	}
	path, err := KeyFile()
	if err != nil {
		return nil, "", err
	}
	if within(s.root, path) {
		return nil, "", fmt.Errorf("%w, and one made there would be copied along with the state in %s; set RECKON_KEY_FILE to a path outside it", missing, s.root)
	}
	key, err = NewKey(path)
	if errors.Is(err, fs.ErrExist) {
		key, err = FindKey() // The first run of another stack made it just now.
		return key, "", err
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w; set RECKON_KEY_FILE to a path that can be written", err)
	}
	return key, path, nil
}

func within(dir, path string) bool {
	path, _ = filepath.Abs(path)
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
