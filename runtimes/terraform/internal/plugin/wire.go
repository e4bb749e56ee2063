package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	// These register the protocols' messages, whose Go types are not exported.
	_ "github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	_ "github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// protocol is one version of the plugin protocol. Methods go by their names in
// version 6; the fields that we use have the same names in both.
type protocol struct {
	service protoreflect.FullName
	renamed map[string]string
}

var protocols = map[int]*protocol{
	6: {service: "tfplugin6.Provider"},
	5: {service: "tfplugin5.Provider", renamed: map[string]string{
		"GetProviderSchema":          "GetSchema",
		"ValidateProviderConfig":     "PrepareProviderConfig",
		"ValidateResourceConfig":     "ValidateResourceTypeConfig",
		"ValidateDataResourceConfig": "ValidateDataSourceConfig",
		"ConfigureProvider":          "Configure",
		"StopProvider":               "Stop",
	}},
}

// fields are the fields of a request: strings, numbers, bytes, values and fields.
// One that is nil is left out.
type fields map[string]any

// typed is a value with the type that the schema gives it.
type typed struct {
	value cty.Value
	block *schema.Block
}

var errUnimplemented = errors.New("the provider does not have this call")

// invoke makes one call. It fails only if the provider gave no answer.
func (p *Process) invoke(ctx context.Context, method string, request fields) (message, error) {
	in, out, err := p.protocol.messages(method)
	if err == nil {
		err = fill(in, request)
	}
	if err != nil {
		return message{}, fmt.Errorf("prepare the call %s: %w", p.protocol.name(method), err)
	}
	if err := p.conn.Invoke(ctx, p.protocol.path(method), in.Interface(), out.Interface()); err != nil {
		return message{}, p.noAnswer(ctx, method, err)
	}
	return message{out}, nil
}

// noAnswer explains the error of a call that the provider did not answer.
func (p *Process) noAnswer(ctx context.Context, method string, err error) error {
	method = p.protocol.name(method)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case status.Code(err) == codes.Unimplemented:
		return fmt.Errorf("%s: %w", method, errUnimplemented)
	case status.Code(err) == codes.Unavailable || status.Code(err) == codes.Canceled:
		p.Close() // so that it is certainly at rest, and all that it printed is in
		return fmt.Errorf("the provider died during %s%s", method, p.stderr.last())
	}
	return fmt.Errorf("the provider failed in %s: %s", method, status.Convert(err).Message())
}

// name is what this version of the protocol calls a method.
func (p *protocol) name(method string) string { return cmp.Or(p.renamed[method], method) }

// path is the method's full name in gRPC.
func (p *protocol) path(method string) string { return "/" + string(p.service) + "/" + p.name(method) }

func (p *protocol) messages(method string) (in, out protoreflect.Message, err error) {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(p.service.Append(protoreflect.Name(p.name(method))))
	m, ok := found.(protoreflect.MethodDescriptor)
	if !ok {
		return nil, nil, fmt.Errorf("no such method: %w", err)
	}
	request, err := protoregistry.GlobalTypes.FindMessageByName(m.Input().FullName())
	if err != nil {
		return nil, nil, err
	}
	response, err := protoregistry.GlobalTypes.FindMessageByName(m.Output().FullName())
	if err != nil {
		return nil, nil, err
	}
	return request.New(), response.New(), nil
}

func fill(m protoreflect.Message, values fields) error {
	for name, v := range values {
		if v == nil {
			continue
		}
		field := message{m}.field(name)
		if t, ok := v.(typed); ok {
			packed, err := msgpack.Marshal(t.value, t.block.Type)
			if err != nil {
				return err
			}
			v = fields{"msgpack": packed}
		}
		if inner, ok := v.(fields); !ok {
			m.Set(field, protoreflect.ValueOf(v))
		} else if err := fill(m.Mutable(field).Message(), inner); err != nil {
			return err
		}
	}
	return nil
}

// message reads a protocol message by the names of its fields.
type message struct{ m protoreflect.Message }

func (m message) field(name string) protoreflect.FieldDescriptor {
	return m.m.Descriptor().Fields().ByName(protoreflect.Name(name))
}

func (m message) has(name string) bool {
	field := m.field(name)
	return field != nil && m.m.Has(field)
}

func (m message) get(name string) protoreflect.Value { return m.m.Get(m.field(name)) }

func (m message) child(name string) message { return message{m.get(name).Message()} }

func (m message) list(name string) iter.Seq[message] {
	return func(yield func(message) bool) {
		list := m.get(name).List()
		for i := 0; i < list.Len() && yield(message{list.Get(i).Message()}); i++ {
		}
	}
}

func (m message) entries(name string) iter.Seq2[string, message] {
	return func(yield func(string, message) bool) {
		m.get(name).Map().Range(func(k protoreflect.MapKey, v protoreflect.Value) bool {
			return yield(k.String(), message{v.Message()})
		})
	}
}

// value decodes a field that holds an object of the block's type, or nothing.
func (m message) value(name string, b *schema.Block) (v cty.Value, err error) {
	holder := m.child(name)
	switch {
	case holder.has("msgpack"):
		v, err = msgpack.Unmarshal(holder.get("msgpack").Bytes(), b.Type)
	case holder.has("json"):
		v, err = json.Unmarshal(holder.get("json").Bytes(), b.Type)
	default:
		return b.Null(), nil
	}
	if err != nil {
		return b.Null(), fmt.Errorf("the provider's answer does not fit its own schema: %w", err)
	}
	return b.Normalize(v), nil
}
