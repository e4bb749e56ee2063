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
	buf := scratch()
	defer buffers.Put(buf)
	err := encoder{Encoder: msgpack.NewEncoder(buf), keys: keys}.value(b, 0)
	return bytes.Clone(buf.Bytes()), err
}

// buffers spares each body the growing of one. They never hold an open secret.
var buffers sync.Pool

func scratch() *bytes.Buffer {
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
	buf := scratch()
	defer buffers.Put(buf)
	err := encoder{Encoder: msgpack.NewEncoder(buf), keys: keys, macOnly: true}.value(b, 0)
	return sha256.Sum256(buf.Bytes()), err
}

type encoder struct {
	*msgpack.Encoder
	keys    Keyring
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
		err := e.EncodeArrayLen(len(t))
		for i := 0; i < len(t) && err == nil; i++ {
			err = e.value(t[i], depth+1)
		}
		return err
	case map[string]any:
		err := e.EncodeMapLen(len(t))
		keys := make([]string, 0, 8) // most maps are small, and then this is on the stack
		for k := range t {
			keys = append(keys, k)
		}
		slices.Sort(keys)
		for _, k := range keys {
			if err != nil {
				break
			}
			if err = e.EncodeString(k); err == nil {
				err = e.value(t[k], depth+1)
			}
		}
		return err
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

func (e encoder) secret(s Secret, depth int) error {
	if e.keys == nil {
		return ErrNoKey
	}
	var plain bytes.Buffer
	if err := (encoder{Encoder: msgpack.NewEncoder(&plain)}).value(s.value, depth); err != nil {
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

// roomAtFirst bounds what a damaged length can make the decoder allocate.
const roomAtFirst = 256

func (d decoder) value(depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	c, err := d.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case msgpcode.IsFixedMap(c) || c == msgpcode.Map16 || c == msgpcode.Map32:
		n, err := d.DecodeMapLen()
		m := make(map[string]any, min(n, roomAtFirst))
		for i := 0; i < n && err == nil; i++ {
			var k string
			if k, err = d.DecodeString(); err == nil {
				m[k], err = d.value(depth + 1)
			}
		}
		return m, err
	case msgpcode.IsFixedArray(c) || c == msgpcode.Array16 || c == msgpcode.Array32:
		n, err := d.DecodeArrayLen()
		list := make([]any, 0, min(n, roomAtFirst))
		for i := 0; i < n && err == nil; i++ {
			var v any
			v, err = d.value(depth + 1)
			list = append(list, v)
		}
		return list, err
	case msgpcode.IsExt(c):
		return d.ext(depth)
	}
	v, err := d.DecodeInterfaceLoose()
	if u, ok := v.(uint64); ok {
		return int64(u), err //nolint:gosec // only an int64 is ever written
	}
	return v, err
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
		var s Sealed
		if err := d.Decode(&s); err != nil || d.keys == nil {
			return s, err
		}
		plain, err := d.keys.Open(s)
		if err != nil {
			return nil, err
		}
		v, err := decodeValue(plain, nil, depth)
		return Secret{v}, err
	}
	return nil, fmt.Errorf("unknown value type %d", id)
}
