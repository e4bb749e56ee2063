package events

import (
	"fmt"
	"strings"
)

// Where events are found on a NATS server.
const (
	// Stream is the JetStream stream that holds the stored events of every stack.
	Stream = "RECKON_EVENTS"
	// StoredPrefix starts the subject of a stored event: reckon.events.<stack>.<type>.
	StoredPrefix = "reckon.events."
)

// passingPrefix starts the subject of a passing event: reckon.passing.<stack>.<type>.
const passingPrefix = "reckon.passing."

// StackToken returns a stack's name as one token of a subject. Every byte but
// ASCII letters, digits, "-", "_" and "/" is written %XX, so no name adds a token
// or a wildcard, and no two names give one token.
func StackToken(stack string) string {
	var b strings.Builder
	for _, c := range []byte(stack) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '_', c == '/':
			b.WriteByte(c)
		default:
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

// Subject returns the NATS subject that e is published on.
func (e Event) Subject() string {
	prefix := StoredPrefix
	if e.Seq == 0 {
		prefix = passingPrefix
	}
	return prefix + StackToken(e.Stack) + "." + StackToken(e.Data.Type())
}
