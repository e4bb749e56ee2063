package resource

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// The msgpack extension types of a stored body. Each holds msgpack itself.
const (
	extSealed    int8 = 1
	extUnknown   int8 = 2
	extReference int8 = 3
	extNumber    int8 = 4 // a number that fits neither int64 nor float64, as text
)

// MaxDepth is the deepest nesting that a body may have.
const MaxDepth = 200

// ErrNoKey is returned when a secret must be sealed or opened without a key.
var ErrNoKey = errors.New("a secret value needs the stack's key")

var errTooDeep = fmt.Errorf("a value is nested more than %d levels deep", MaxDepth)

// Keyring seals and opens the encoded form of secret values.
type Keyring interface {
	MAC(plain []byte) []byte
	Seal(plain []byte) Sealed
	Open(s Sealed) ([]byte, error)
}

// Encode returns the stored form of b: msgpack with sorted keys and every secret
// sealed. keys may be nil if b holds no Secret.
func Encode(b Body, keys Keyring) ([]byte, error) {
	buf := emptyBuffer()
	defer buffers.Put(buf)
	err := encoder{Encoder: msgpack.NewEncoder(buf), keys: keys}.value(b, 0)
	return bytes.Clone(buf.Bytes()), err
}

// buffers holds buffers for reuse, so that each body need not grow its own. They never
// hold a secret in clear.
var buffers sync.Pool

func emptyBuffer() *bytes.Buffer {
	if buf, ok := buffers.Get().(*bytes.Buffer); ok {
		buf.Reset()
		return buf
	}
	return &bytes.Buffer{}
}

// Sum returns the digest of b, or the zero Digest for a nil body. A secret counts
// by its MAC alone, so a body has one digest whether it is sealed or open, and
// whichever data key sealed it.
func Sum(b Body, keys Keyring) (Digest, error) {
	if b == nil {
		return Digest{}, nil
	}
	buf := emptyBuffer()
	defer buffers.Put(buf)
	err := encoder{Encoder: msgpack.NewEncoder(buf), keys: keys, macOnly: true}.value(b, 0)
	return sha256.Sum256(buf.Bytes()), err
}

type encoder struct {
	*msgpack.Encoder
	keys Keyring
	// macOnly writes only the MAC of a secret, as a digest needs.
	macOnly bool
}

func (e encoder) value(v any, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	switch t := v.(type) {
	case nil, bool, float64:
		return e.Encode(t)
	case string:
		return e.EncodeString(t)
	case int:
		return e.EncodeInt(int64(t))
	case int64:
		return e.EncodeInt(t)
	case []any:
		return e.list(t, depth)
	case map[string]any:
		return e.sortedMap(t, depth)
	case Secret:
		return e.secret(t, depth)
	case Sealed:
		if e.macOnly {
			t = Sealed{MAC: t.MAC}
		}
		return e.ext(extSealed, t)
	case Unknown:
		return e.ext(extUnknown, nil)
	case Reference:
		return e.ext(extReference, t)
	case json.Number:
		return e.ext(extNumber, string(t))
	}
	return fmt.Errorf("a body cannot hold a %T", v)
}

func (e encoder) list(list []any, depth int) error {
	if err := e.EncodeArrayLen(len(list)); err != nil {
		return err
	}
	for _, element := range list {
		if err := e.value(element, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// sortedMap writes fields in the order of their keys, so that equal bodies give equal bytes.
func (e encoder) sortedMap(fields map[string]any, depth int) error {
	if err := e.EncodeMapLen(len(fields)); err != nil {
		return err
	}
	keys := make([]string, 0, 8) // most maps are small, and then this is on the stack
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		if err := e.EncodeString(key); err != nil {
			return err
		}
		if err := e.value(fields[key], depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (e encoder) secret(s Secret, depth int) error {
	if e.keys == nil {
		return ErrNoKey
	}
	var plain bytes.Buffer
	inner := encoder{Encoder: msgpack.NewEncoder(&plain)}
	if err := inner.value(s.value, depth); err != nil {
		return err
	}
	if e.macOnly {
		return e.ext(extSealed, Sealed{MAC: e.keys.MAC(plain.Bytes())})
	}
	return e.ext(extSealed, e.keys.Seal(plain.Bytes()))
}

func (e encoder) ext(id int8, v any) error {
	data, err := msgpack.Marshal(v)
	if err != nil {
		return err
	}
	if err := e.EncodeExtHeader(id, len(data)); err != nil {
		return err
	}
	_, err = e.Writer().Write(data)
	return err
}

// Decode reads a stored body. With nil keys its secrets stay [Sealed].
func Decode(data []byte, keys Keyring) (Body, error) {
	v, err := decodeValue(data, keys, 0)
	if err != nil {
		return nil, fmt.Errorf("read a stored body: %w", err)
	}
	b, ok := v.(Body)
	if !ok {
		return nil, fmt.Errorf("read a stored body: found a %T", v)
	}
	return b, nil
}

func decodeValue(data []byte, keys Keyring, depth int) (any, error) {
	return decoder{msgpack.NewDecoder(bytes.NewReader(data)), keys}.value(depth)
}

type decoder struct {
	*msgpack.Decoder
	keys Keyring
}

// maxPreallocated bounds what a damaged length can make the decoder allocate.
const maxPreallocated = 256

func (d decoder) value(depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	c, err := d.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case msgpcode.IsFixedMap(c) || c == msgpcode.Map16 || c == msgpcode.Map32:
		return d.fields(depth)
	case msgpcode.IsFixedArray(c) || c == msgpcode.Array16 || c == msgpcode.Array32:
		return d.list(depth)
	case msgpcode.IsExt(c):
		return d.ext(depth)
	}
	v, err := d.DecodeInterfaceLoose()
	if u, ok := v.(uint64); ok {
		return int64(u), err //nolint:gosec // only an int64 is ever written
	}
	return v, err
}

func (d decoder) fields(depth int) (any, error) {
	n, err := d.DecodeMapLen()
	if err != nil {
		return nil, err
	}
	fields := make(map[string]any, min(n, maxPreallocated))
	for range n {
		key, err := d.DecodeString()
		if err != nil {
			return nil, err
		}
		fields[key], err = d.value(depth + 1)
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (d decoder) list(depth int) (any, error) {
	n, err := d.DecodeArrayLen()
	if err != nil {
		return nil, err
	}
	list := make([]any, 0, min(n, maxPreallocated))
	for range n {
		element, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	return list, nil
}

func (d decoder) ext(depth int) (any, error) {
	id, _, err := d.DecodeExtHeader()
	if err != nil {
		return nil, err
	}
	switch id {
	case extUnknown:
		return Unknown{}, d.DecodeNil()
	case extNumber:
		text, err := d.DecodeString()
		return json.Number(text), err
	case extReference:
		var r Reference
		err := d.Decode(&r)
		return r, err
	case extSealed:
		return d.sealed(depth)
	}
	return nil, fmt.Errorf("unknown value type %d", id)
}

// sealed reads a secret, and opens it if there are keys.
func (d decoder) sealed(depth int) (any, error) {
	var sealed Sealed
	if err := d.Decode(&sealed); err != nil {
		return nil, err
	}
	if d.keys == nil {
		return sealed, nil
	}
	plain, err := d.keys.Open(sealed)
	if err != nil {
		return nil, err
	}
	v, err := decodeValue(plain, nil, depth)
	return Secret{v}, err
}
