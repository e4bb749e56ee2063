package sign

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Signers is a list of who may sign.
type Signers struct {
	text  string
	lines []allowed
}

// allowed is one line of the list.
type allowed struct {
	// principals and namespaces are lists of patterns, with commas between them.
	principals, namespaces string
	key                    ssh.PublicKey
	// isAuthority says that the key signs certificates, and not entries.
	isAuthority bool
	// Either time may be zero.
	validAfter, validBefore time.Time
}

// plainText returns a file as UTF-8 with no byte order mark.
func plainText(file []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // What it cannot read is refused later.
	return text
}

// ParseSigners reads a list in the allowed_signers format. name is what errors call it.
func ParseSigners(name string, file []byte) (*Signers, error) {
	s := &Signers{text: string(plainText(file))}
	var faults []error
	for i, line := range strings.Split(s.text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		entry, err := parseLine(line)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", name, i+1, err))
		}
		s.lines = append(s.lines, entry)
	}
	if len(s.lines) == 0 {
		return nil, fmt.Errorf("%s lists no signer; %s", name, lineForm)
	}
	return s, errors.Join(faults...)
}

const lineForm = "write a line for each, with a name and then a public key, as in: ci@example.com ssh-ed25519 KEY"

func parseLine(line string) (entry allowed, err error) {
	entry = allowed{principals: strings.Fields(line)[0], namespaces: "*"}
	rest := line[len(entry.principals):]
	if quoted, ok := strings.CutPrefix(line, `"`); ok {
		entry.principals, rest, _ = strings.Cut(quoted, `"`)
	}
	var options []string
	entry.key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil {
		return entry, errors.New("there is no name followed by a public key; " + lineForm)
	}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "cert-authority":
			entry.isAuthority = true
		case "namespaces":
			entry.namespaces = value
		case "valid-after":
			entry.validAfter, err = parseTime(value)
		case "valid-before":
			entry.validBefore, err = parseTime(value)
		default:
			err = fmt.Errorf("there is no option %q; choose from cert-authority, namespaces, valid-after and valid-before", name)
		}
		if err != nil {
			return entry, err
		}
	}
	return entry, nil
}

func parseTime(text string) (time.Time, error) {
	zone := time.Local
	digits, inUTC := strings.CutSuffix(text, "Z")
	if inUTC {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if parsed, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it as YYYYMMDD[HHMM[SS]], with a Z for UTC", text)
}

// String returns the list as it was written.
func (s *Signers) String() string { return s.text }

// Names returns the name on each line of the list.
func (s *Signers) Names() []string {
	names := make([]string, len(s.lines))
	for i, line := range s.lines {
		names[i] = line.principals
	}
	return names
}

// Find returns the name under which a key may sign at some time. Its error says why it may
// not, in words that can follow "signed with".
func (s *Signers) Find(key ssh.PublicKey, at time.Time) (string, error) {
	why := "is not among the signers"
	for _, line := range s.lines {
		name, listed := line.nameOf(key, at)
		switch {
		case !listed:
		case !matchesList(line.namespaces, Namespace):
			why = fmt.Sprintf("%s may use only in the namespaces %q, and not in %q", name, line.namespaces, Namespace)
		case at.Before(line.validAfter) || !line.validBefore.IsZero() && at.After(line.validBefore):
			why = fmt.Sprintf("was not valid for %s at %s", name, at.UTC().Format(time.RFC3339))
		default:
			return name, nil
		}
	}
	return "", fmt.Errorf("the key %s, which %s", Fingerprint(key), why)
}

// nameOf returns who a key stands for, if this line speaks of it.
func (a allowed) nameOf(key ssh.PublicKey, at time.Time) (name string, listed bool) {
	if !a.isAuthority {
		return a.principals, sameKey(key, a.key)
	}
	certificate, ok := key.(*ssh.Certificate)
	if !ok || certificate.CertType != ssh.UserCert || !sameKey(certificate.SignatureKey, a.key) {
		return "", false
	}
	checker := ssh.CertChecker{Clock: func() time.Time { return at }}
	for _, principal := range certificate.ValidPrincipals {
		if matchesList(a.principals, principal) && checker.CheckCert(principal, certificate) == nil {
			return principal, true
		}
	}
	return "", false
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// matchesList reports whether a word matches one of the patterns, and none that has a "!".
func matchesList(patterns, word string) bool {
	matches := func(negated bool) bool {
		return slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
			pattern, isNegated := strings.CutPrefix(pattern, "!")
			matched, _ := path.Match(pattern, word) // A pattern that is malformed matches nothing.
			return matched && isNegated == negated
		})
	}
	return matches(false) && !matches(true)
}
