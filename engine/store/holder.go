package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// Holder is the run that has a stack open for writing.
type Holder struct {
	Operator string    `json:"operator,omitempty"`
	Host     string    `json:"host"`
	PID      int       `json:"pid"`
	Since    time.Time `json:"since"`
	// Brief says that it has asked for the stack for a moment only, and is waited for.
	Brief bool `json:"brief,omitempty"`
}

func (h Holder) String() string {
	if h.PID == 0 {
		return "another run"
	}
	who := fmt.Sprintf("%s on %s", cmp.Or(h.Operator, "a run"), h.Host)
	// The names come from another machine, and may hold control characters.
	quoted := fmt.Sprintf("%q", who)
	if quoted != `"`+who+`"` {
		who = quoted
	}
	return fmt.Sprintf("%s (pid %d, since %s)", who, h.PID, h.Since.UTC().Format(time.RFC3339))
}

// encode returns the form in which a lease stores its holder.
func (h Holder) encode() []byte {
	text, _ := json.Marshal(h) // Strings, a number and the present time always encode.
	return text
}

// decodeHolder reads what encode wrote. Anything else is an unnamed run.
func decodeHolder(text []byte) Holder {
	var h Holder
	_ = json.Unmarshal(text, &h)
	return h
}

// LockedError says that a live run holds the stack.
type LockedError struct {
	Stack  string
	Holder Holder
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("stack %s is held by %s; try again when that run ends", e.Stack, e.Holder)
}
