// Package tokenfile reads a token from a file, as any editor or shell saves one.
package tokenfile

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the token at path. what names the token in an error, which leaves
// out a path that does not open: a common slip is to give the token in its place.
func Read(what, path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("open the %s token file: %w; give the file's path, not its content", what, errors.Unwrap(err))
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // it replaces what it cannot decode
	token := strings.TrimSpace(text)
	switch {
	case token == "":
		return "", fmt.Errorf("the %s token file %s is empty", what, path)
	case strings.ContainsAny(token, "\r\n"):
		return "", fmt.Errorf("the %s token file %s has more than one line; it must hold the token alone", what, path)
	}
	return token, nil
}
