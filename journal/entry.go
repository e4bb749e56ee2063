package journal

import (
	"time"

	"github.com/reckon/reckon/journal/resource"
)

// Entry is one fact in a stack's history.
type Entry struct {
	// Journal tells this journal from any other, including an earlier one of a
	// stack with the same name.
	Journal string
	Seq     uint64
	// Prev is the hash of the entry before; Hash is this entry's own.
	Prev, Hash Hash
	Time       time.Time
	// Run numbers the run that wrote the entry, from 1.
	Run     int
	Payload Payload
	// Bodies holds the encoded bodies that Payload refers to and that the state
	// before this entry does not hold.
	Bodies []Blob
	// Signature is nil unless the entry starts or ends a signed run.
	Signature *Signature
}

// Position returns where e stands in its journal.
func (e Entry) Position() Position { return Position{Seq: e.Seq, Hash: e.Hash} }

// Position names an entry, and through its hash everything before it.
type Position struct {
	Seq  uint64 `msgpack:"seq" json:"seq"`
	Hash Hash   `msgpack:"hash" json:"hash"`
}

// Blob is an encoded body.
type Blob struct {
	Digest resource.Digest `msgpack:"digest"`
	Data   []byte          `msgpack:"data"`
}

// Payload is what an entry says. Its kinds are the types of this package that
// have a Kind method.
type Payload interface {
	// Kind is the payload's name on disk.
	Kind() string
}

// Verb is what a step does.
type Verb string

// The verbs. Adopt, Import, Forget and Record change the state and make no call.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
	Read   Verb = "read"
	Adopt  Verb = "adopt"
	Import Verb = "import"
	Forget Verb = "forget"
	Record Verb = "record"
)

// Step says what an entry is about, so that it can be read on its own.
type Step struct {
	Verb   Verb         `msgpack:"verb,omitempty" json:"verb,omitempty"`
	Key    resource.Key `msgpack:"key" json:"key"`
	Type   string       `msgpack:"type,omitempty" json:"type,omitempty"`
	Parent resource.Key `msgpack:"parent,omitempty" json:"parent,omitempty"`
	// Replacing marks the create and the delete that make up a replacement.
	Replacing bool `msgpack:"replacing,omitempty" json:"replacing,omitempty"`
	// Hook is the moment that a hook runs for, such as "pre-upgrade".
	Hook string `msgpack:"hook,omitempty" json:"hook,omitempty"`
}

// Begin announces a call. Its sequence number names the op until that ends.
type Begin struct {
	Step Step `msgpack:"step"`
	// Object is what the call intends. A new object has no OID here: it takes
	// this entry's sequence number.
	Object resource.Object        `msgpack:"object"`
	Diff   []resource.FieldChange `msgpack:"diff,omitempty"`
	// Forces lists the fields that force a replacement.
	Forces []string `msgpack:"forces,omitempty"`
}

// Success ends an op that the target accepted.
type Success struct {
	Op      uint64   `msgpack:"op"`
	Step    Step     `msgpack:"step"`
	Effects []Effect `msgpack:"effects,omitempty"`
	// Recovered says that the outcome was found out afterwards.
	Recovered bool `msgpack:"recovered,omitempty"`
}

// Failure reports an op that failed, with any partial result.
type Failure struct {
	Op    uint64 `msgpack:"op"`
	Step  Step   `msgpack:"step"`
	Error string `msgpack:"error"`
	// Uncertain leaves the op pending: the call may have had its effect.
	Uncertain bool `msgpack:"uncertain,omitempty"`
	// InDoubt says that looking did not tell either, so a person must answer.
	InDoubt   bool     `msgpack:"inDoubt,omitempty"`
	Effects   []Effect `msgpack:"effects,omitempty"`
	Recovered bool     `msgpack:"recovered,omitempty"`
}

// Outputs records what was seen of an object outside any call: that it became
// ready or failed to, that it drifted, or that it is gone.
type Outputs struct {
	Step Step `msgpack:"step"`
	// Status is empty for an object that is gone.
	Status resource.Status `msgpack:"status,omitempty"`
	// Message says what was seen; Failed, that a wait ended badly.
	Message string                 `msgpack:"message,omitempty"`
	Failed  bool                   `msgpack:"failed,omitempty"`
	Diff    []resource.FieldChange `msgpack:"diff,omitempty"`
	Effects []Effect               `msgpack:"effects,omitempty"`
}

// Note is something worth remembering that does not change the state.
type Note struct {
	Topic     Topic        `msgpack:"topic"`
	Key       resource.Key `msgpack:"key,omitempty"`
	Message   string       `msgpack:"message"`
	Violation *Violation   `msgpack:"violation,omitempty"`
}

// Topic is the kind of a note.
type Topic string

// The topics of a note.
const (
	Warning Topic = "warning"
	// Refusal is a step that failed before it made any call.
	Refusal      Topic = "refusal"
	Cancellation Topic = "cancellation"
	Policy       Topic = "policy"
	// Handover is the last entry of a run that stopped so that another process could go on.
	Handover Topic = "handover"
)

// Violation names the policy rule that a note is about.
type Violation struct {
	Pack      string `msgpack:"pack" json:"pack"`
	Version   string `msgpack:"version,omitempty" json:"version,omitempty"`
	Rule      string `msgpack:"rule" json:"rule"`
	Mandatory bool   `msgpack:"mandatory,omitempty" json:"mandatory"`
}

// Keys stores the stack's key ring, in place of any earlier one.
type Keys struct {
	Recipients []string `msgpack:"recipients"`
	Generation int      `msgpack:"generation"`
	Wrapped    []byte   `msgpack:"wrapped"`
}

// Setting stores a value that holds for every later run, such as a required policy
// pack. A zero Value removes it.
type Setting struct {
	Name  string          `msgpack:"name"`
	Value resource.Digest `msgpack:"value,omitempty"`
}

// Base stores the state as of an earlier entry, so that the journal up to that
// entry can be dropped.
type Base struct {
	Through Position `msgpack:"through"`
	State   []byte   `msgpack:"state"`
}

// Kind implements [Payload].
func (Begin) Kind() string { return "begin" }

// Kind implements [Payload].
func (Success) Kind() string { return "success" }

// Kind implements [Payload].
func (Failure) Kind() string { return "failure" }

// Kind implements [Payload].
func (Outputs) Kind() string { return "outputs" }

// Kind implements [Payload].
func (Note) Kind() string { return "note" }

// Kind implements [Payload].
func (Keys) Kind() string { return "keys" }

// Kind implements [Payload].
func (Setting) Kind() string { return "setting" }

// Kind implements [Payload].
func (Base) Kind() string { return "base" }
