package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// envelope is an event in the JSON format of CloudEvents 1.0. The attributes from
// Stack on are reckon's extensions.
type envelope[D any] struct {
	SpecVersion string       `json:"specversion"`
	ID          string       `json:"id"`
	Source      string       `json:"source"`
	Type        string       `json:"type"`
	Subject     resource.Key `json:"subject,omitempty"`
	Time        time.Time    `json:"time"`
	ContentType string       `json:"datacontenttype"`

	Stack     string       `json:"stack"`
	Journal   string       `json:"journal,omitempty"`
	Run       int          `json:"run"`
	Seq       uint64       `json:"seq,omitempty"`
	Hash      journal.Hash `json:"hash,omitzero"`
	Prev      journal.Hash `json:"prev,omitzero"`
	Shortened bool         `json:"shortened,omitempty"`

	Data D `json:"data"`
}

const specVersion = "1.0"

// kind is one type of event.
type kind struct {
	zero   Data
	decode func([]byte) (Data, error)
}

func kindOf[D Data]() kind {
	var zero D
	return kind{zero, func(text []byte) (Data, error) {
		var d D
		err := json.Unmarshal(text, &d)
		return d, err
	}}
}

var kinds = []kind{
	kindOf[RunStarted](), kindOf[StepStarted](), kindOf[StepFinished](), kindOf[StepFailed](),
	kindOf[Outputs](), kindOf[PolicyViolation](), kindOf[Diagnostic](), kindOf[Cancelled](),
	kindOf[RunFinished](), kindOf[OutputLine](), kindOf[Progress](), kindOf[RunRefused](), kindOf[RunDied](),
}

// Types lists the name of every type of event that this version writes.
func Types() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.zero.Type()
	}
	return names
}

// wireType returns the CloudEvents type of d. Fields may be added within a
// version; any other change makes a new one.
func wireType(d Data) string {
	if u, ok := d.(Unknown); ok {
		return u.Name
	}
	return "reckon." + d.Type() + ".v1"
}

// Key returns the resource that the event is about, if it is about one.
func (e Event) Key() resource.Key {
	switch d := e.Data.(type) {
	case StepStarted:
		return d.Key
	case StepFinished:
		return d.Key
	case StepFailed:
		return d.Key
	case Outputs:
		return d.Key
	case PolicyViolation:
		return d.Key
	case Diagnostic:
		return d.Key
	case OutputLine:
		return d.Key
	case Progress:
		return d.Key
	}
	return ""
}

// ID returns the CloudEvents id. That of a stored event is the journal's id and
// the entry's number, so it is the same however often the event is derived.
func (e Event) ID() string {
	if e.Seq > 0 {
		return fmt.Sprintf("%s:%d", e.Journal, e.Seq)
	}
	if _, died := e.Data.(RunDied); died {
		return fmt.Sprintf("%s:died-%d", e.Journal, e.Run)
	}
	return fmt.Sprintf("%s:t%d-%08x", e.Journal, e.Time.UnixNano(), crc32.ChecksumIEEE(fmt.Append(nil, e.Data)))
}

// MarshalJSON writes e as a CloudEvent.
func (e Event) MarshalJSON() ([]byte, error) {
	if e.Data == nil {
		return nil, errors.New("the event has no data")
	}
	return json.Marshal(&envelope[Data]{
		SpecVersion: specVersion, ID: e.ID(), Source: "/reckon/stacks/" + StackToken(e.Stack),
		Type: wireType(e.Data), Subject: e.Key(), Time: e.Time.UTC(), ContentType: "application/json",
		Stack: e.Stack, Journal: e.Journal, Run: e.Run, Seq: e.Seq, Hash: e.Hash, Prev: e.Prev,
		Shortened: e.Shortened, Data: e.Data,
	})
}

// UnmarshalJSON reads what MarshalJSON writes. Fields that it does not know are
// ignored, and a type that it does not know gives [Unknown].
func (e *Event) UnmarshalJSON(text []byte) error {
	var env envelope[json.RawMessage]
	if err := json.Unmarshal(text, &env); err != nil {
		return err
	}
	if env.SpecVersion != specVersion || env.Type == "" {
		return fmt.Errorf("not a CloudEvent of version %s: its specversion is %q and its type %q", specVersion, env.SpecVersion, env.Type)
	}
	data, err := decode(env.Type, env.Data)
	if err != nil {
		return fmt.Errorf("the data of event %s: %w", env.ID, err)
	}
	*e = Event{
		Stack: env.Stack, Journal: env.Journal, Run: env.Run, Seq: env.Seq, Hash: env.Hash, Prev: env.Prev,
		Time: env.Time, Data: data, Shortened: env.Shortened,
	}
	return nil
}

func decode(name string, data json.RawMessage) (Data, error) {
	for _, k := range kinds {
		if wireType(k.zero) == name {
			return k.decode(data)
		}
	}
	return Unknown{Name: name, JSON: data}, nil
}
