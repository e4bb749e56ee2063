package store

import (
	"cmp"
	"fmt"
	"time"
)

// Holder is the run that has a stack open for writing.
type Holder struct {
	Operator string    `json:"operator,omitempty"`
	Host     string    `json:"host"`
	PID      int       `json:"pid"`
	Since    time.Time `json:"since"`
}

func (h Holder) String() string {
	if h.PID == 0 {
		return "another run"
	}
	who := fmt.Sprintf("%s on %s", cmp.Or(h.Operator, "a run"), h.Host)
	if quoted := fmt.Sprintf("%q", who); len(quoted) != len(who)+2 {
		who = quoted // the names are another machine's word, and may hold control characters
	}
	return fmt.Sprintf("%s (pid %d, since %s)", who, h.PID, h.Since.UTC().Format(time.RFC3339))
}

// LockedError says that a live run holds the stack.
type LockedError struct {
	Stack  string
	Holder Holder
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("stack %s is held by %s; try again when that run ends, or wait for it with --lock-timeout", e.Stack, e.Holder)
}
