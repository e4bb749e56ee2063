package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// A frame is the stored form of an entry:
//
//	+--------+----------+---------------------------------------------+---------------+
//	| format | hash     | envelope                                    | SSH signature |
//	| 1 byte | 32 bytes | msgpack map: journal, seq, prev, time, run, | if there is a |
//	|        |          | kind, payload, bodies, state                | state         |
//	+--------+----------+---------------------------------------------+---------------+
//
// The hash is the SHA-256 of all the rest. What is signed is the hash that the frame would
// have without the signature.
const headerSize = 1 + sha256.Size

// Frame is an encoded entry, which is all that a [Log] knows of it.
type Frame struct {
	Seq  uint64
	Data []byte
}

// Hash returns the hash that the frame carries, without checking it.
func (f Frame) Hash() (h Hash) {
	if len(f.Data) >= headerSize {
		copy(h[:], f.Data[1:])
	}
	return h
}

// Hash is the SHA-256 of an entry.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalJSON writes h in hexadecimal.
func (h Hash) MarshalJSON() ([]byte, error) { return []byte(`"` + h.String() + `"`), nil }

// UnmarshalJSON reads what MarshalJSON writes.
func (h *Hash) UnmarshalJSON(text []byte) error {
	raw, err := hex.DecodeString(string(bytes.Trim(text, `"`)))
	if err != nil || len(raw) != len(h) {
		return fmt.Errorf("%s is not a hash of %d hexadecimal digits", text, 2*len(h))
	}
	copy(h[:], raw)
	return nil
}

type envelope[P any] struct {
	Journal string `msgpack:"journal"`
	Seq     uint64 `msgpack:"seq"`
	Prev    Hash   `msgpack:"prev"`
	Time    int64  `msgpack:"time"`
	Run     int    `msgpack:"run"`
	Kind    string `msgpack:"kind"`
	Payload P      `msgpack:"payload"`
	Bodies  []Blob `msgpack:"bodies,omitempty"`
	State   *Hash  `msgpack:"state,omitempty"`
}

// Encode returns the frame of e. It works out the hash, and ignores e.Hash.
func Encode(e Entry) (Frame, error) {
	size := 1024
	for _, b := range e.Bodies {
		size += len(b.Data) + 256 // with its digest, and the record that names it
	}
	buf := bytes.NewBuffer(make([]byte, headerSize, size))
	enc := msgpack.NewEncoder(buf)
	enc.SetSortMapKeys(true)
	enc.UseCompactInts(true)
	env := envelope[Payload]{e.Journal, e.Seq, e.Prev, e.Time.UnixNano(), e.Run, e.Payload.Kind(), e.Payload, e.Bodies, nil}
	var signature []byte
	if e.Signature != nil {
		env.State = &e.Signature.State
		signature = e.Signature.SSH
	}
	if err := enc.Encode(&env); err != nil {
		return Frame{}, fmt.Errorf("encode entry %d: %w", e.Seq, err)
	}
	data := append(buf.Bytes(), signature...)
	data[0] = byte(e.Format())
	return Frame{Seq: e.Seq, Data: withHash(data)}, nil
}

// withHash writes the hash of a frame's data into its header.
func withHash(data []byte) []byte {
	sum := hashOf(data)
	copy(data[1:], sum[:])
	return data
}

func hashOf(data []byte) (sum Hash) {
	h := sha256.New()
	h.Write(data[:1])
	h.Write(data[headerSize:])
	h.Sum(sum[:0])
	return sum
}

var decoders = map[string]func([]byte) (Payload, error){
	RunStarted{}.Kind():  decodeAs[RunStarted],
	RunFinished{}.Kind(): decodeAs[RunFinished],
	Begin{}.Kind():       decodeAs[Begin],
	Success{}.Kind():     decodeAs[Success],
	Failure{}.Kind():     decodeAs[Failure],
	Outputs{}.Kind():     decodeAs[Outputs],
	Note{}.Kind():        decodeAs[Note],
	Keys{}.Kind():        decodeAs[Keys],
	Setting{}.Kind():     decodeAs[Setting],
	Base{}.Kind():        decodeAs[Base],
}

func decodeAs[P Payload](data []byte) (Payload, error) {
	var p P
	err := msgpack.Unmarshal(data, &p)
	return p, err
}

// Decode reads a frame and checks its hash.
func Decode(f Frame) (Entry, error) {
	if len(f.Data) <= headerSize {
		return Entry{}, &DamageError{Seq: f.Seq, Problem: "it is cut short"}
	}
	if hashOf(f.Data) != f.Hash() {
		return Entry{}, &DamageError{Seq: f.Seq, Problem: "its content does not match its hash"}
	}
	if f.Data[0] < Format || f.Data[0] > NewestFormat {
		return Entry{}, &FormatError{Seq: f.Seq, Found: fmt.Sprintf("format %d", f.Data[0])}
	}
	var env envelope[msgpack.RawMessage]
	rest := bytes.NewReader(f.Data[headerSize:])
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(rest)
	if err := decoder.Decode(&env); err != nil {
		return Entry{}, &DamageError{Seq: f.Seq, Problem: err.Error()}
	}
	if env.Seq != f.Seq {
		return Entry{}, &DamageError{Seq: f.Seq, Problem: fmt.Sprintf("entry %d stands in its place", env.Seq)}
	}
	decode, ok := decoders[env.Kind]
	if !ok {
		return Entry{}, &FormatError{Seq: f.Seq, Found: fmt.Sprintf("the kind %q", env.Kind)}
	}
	payload, err := decode(env.Payload)
	if err != nil {
		return Entry{}, &DamageError{Seq: f.Seq, Problem: err.Error()}
	}
	e := Entry{
		Journal: env.Journal, Seq: env.Seq, Prev: env.Prev, Hash: f.Hash(),
		Time: time.Unix(0, env.Time).UTC(), Run: env.Run, Payload: payload, Bodies: env.Bodies,
	}
	if env.State != nil {
		end := len(f.Data) - rest.Len()
		e.Signature = &Signature{State: *env.State, Covers: hashOf(f.Data[:end]), SSH: bytes.Clone(f.Data[end:])}
	}
	return e, nil
}

// DamageError reports an entry that is missing, altered or out of place.
type DamageError struct {
	Seq     uint64
	Problem string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the journal is damaged at entry %d: %s; restore the stack from an export or a backup", e.Seq, e.Problem)
}

// FormatError reports an entry that a newer version wrote.
type FormatError struct {
	Seq   uint64
	Found string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("entry %d has %s, and this build reads up to format %d; upgrade reckon", e.Seq, e.Found, NewestFormat)
}
