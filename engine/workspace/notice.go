package workspace

import (
	"fmt"

	"github.com/reckon/reckon/engine/store"
)

// Notice is news for a person who is waiting. Later releases may add more kinds.
type Notice interface {
	fmt.Stringer
	notice()
}

// Waiting says that another run holds the stack, and that this one waits for it.
type Waiting struct {
	Stack  string
	Holder store.Holder
}

func (n Waiting) String() string { return fmt.Sprintf("stack %s is held by %s", n.Stack, n.Holder) }

// KeyMade says that there was no key, so one was made. Path is its file, or
// names the Secret that holds it.
type KeyMade struct{ Path string }

func (n KeyMade) String() string {
	return "a key for sealing secrets was made in " + n.Path + "; keep a copy, since no run can do without it"
}

// Archived says that a journal was copied to a file before it was compacted.
type Archived struct{ Path string }

func (n Archived) String() string { return "the journal as it was is in " + n.Path }

func (Waiting) notice()  {}
func (KeyMade) notice()  {}
func (Archived) notice() {}
