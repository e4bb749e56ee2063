package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"
)

// catalog is a provider's answer to a call for schemas, still encoded, and cut up so
// that one type can be decoded without the rest. A large provider declares
// thousands of types, and a stack uses tens.
type catalog struct {
	// Head holds the fields of the answer that are not maps.
	Head []byte `msgpack:"head"`
	// Entries holds the maps, by the name of the field and then by key. Each is an
	// answer with only that entry in it, compressed.
	Entries map[string]map[string][]byte `msgpack:"entries"`
}

// askCatalog makes a call that takes no arguments, and cuts up its answer.
func (p *Process) askCatalog(ctx context.Context, method string) (catalog, error) {
	in, out, err := p.protocol.messages(method)
	if err != nil {
		return catalog{}, err
	}
	// A message with no fields keeps all that it is sent, undecoded.
	var raw emptypb.Empty
	if err := p.conn.Invoke(ctx, p.protocol.path(method), in.Interface(), &raw); err != nil {
		return catalog{}, p.noAnswer(ctx, method, err)
	}
	c, err := cutUp(raw.ProtoReflect().GetUnknown(), out.Descriptor())
	if err != nil {
		return catalog{}, fmt.Errorf("read the provider's answer to %s: %w", method, err)
	}
	head, err := p.protocol.answer(method, c.Head)
	if err != nil {
		return catalog{}, err
	}
	if err := head.failure(ctx); err != nil {
		return catalog{}, err
	}
	return c, nil
}

func cutUp(answer []byte, shape protoreflect.MessageDescriptor) (catalog, error) {
	c := catalog{Entries: map[string]map[string][]byte{}}
	var scratch []byte
	for len(answer) > 0 {
		number, _, size := protowire.ConsumeField(answer)
		if size < 0 {
			return catalog{}, protowire.ParseError(size)
		}
		encoded := answer[:size]
		answer = answer[size:]
		field := shape.Fields().ByNumber(number)
		if field == nil || !field.IsMap() {
			c.Head = append(c.Head, encoded...)
			continue
		}
		key, err := keyOf(encoded)
		if err != nil {
			return catalog{}, err
		}
		name := string(field.Name())
		if c.Entries[name] == nil {
			c.Entries[name] = map[string][]byte{}
		}
		scratch = s2.Encode(scratch[:cap(scratch)], encoded)
		c.Entries[name][key] = append([]byte(nil), scratch...)
	}
	return c, nil
}

// keyOf returns the key of an encoded map entry, which is the entry's field 1.
func keyOf(encoded []byte) (string, error) {
	entry := contentOf(encoded)
	for len(entry) > 0 {
		number, _, size := protowire.ConsumeField(entry)
		if size < 0 {
			return "", protowire.ParseError(size)
		}
		if number == 1 {
			return string(contentOf(entry[:size])), nil
		}
		entry = entry[size:]
	}
	return "", errors.New("a type has no name")
}

// contentOf returns what a whole field of text or of a message holds.
func contentOf(field []byte) []byte {
	_, _, tagSize := protowire.ConsumeTag(field)
	content, _ := protowire.ConsumeBytes(field[tagSize:])
	return content
}

// entry decodes one entry of the catalog that method gave.
func (c catalog) entry(p *protocol, method, field, key string) (message, error) {
	encoded, err := s2.Decode(nil, c.Entries[field][key])
	if err != nil {
		return message{}, err
	}
	answer, err := p.answer(method, encoded)
	if err != nil {
		return message{}, err
	}
	for _, m := range answer.entries(field) {
		return m, nil
	}
	return message{}, errors.New("its entry is empty")
}

// answer decodes an answer to method, or a part of one.
func (p *protocol) answer(method string, encoded []byte) (message, error) {
	_, out, err := p.messages(method)
	if err != nil {
		return message{}, err
	}
	if err := proto.Unmarshal(encoded, out.Interface()); err != nil {
		return message{}, fmt.Errorf("read the provider's answer to %s: %w", method, err)
	}
	return message{out}, nil
}
