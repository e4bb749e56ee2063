package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/grpc"
)

// maxListed is how many objects a list may have. One that is cut short proves nothing.
const maxListed = 100_000

// List returns every object of a type that the arguments select, with its identity.
func (p *Process) List(ctx context.Context, t Type, arguments cty.Value) ([]State, error) {
	const method = "ListResource"
	request, event, err := p.protocol.messages(method)
	if err == nil {
		err = fill(request, fields{
			"type_name": t.Name, "config": typed{arguments, t.List}, "include_resource_object": true, "limit": int64(maxListed),
		})
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the call %s: %w", method, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, p.protocol.path(method))
	if err == nil {
		err = errors.Join(stream.SendMsg(request.Interface()), stream.CloseSend())
	}
	if err != nil {
		return nil, p.noAnswer(ctx, method, err)
	}

	var listed []State
	for len(listed) < maxListed {
		reply := message{event.New()}
		err := stream.RecvMsg(reply.m.Interface())
		if errors.Is(err, io.EOF) {
			return listed, nil
		}
		if err != nil {
			return nil, p.noAnswer(ctx, method, err)
		}
		if err := reply.failureIn(ctx, "diagnostic"); err != nil {
			return nil, err
		}
		value, errValue := reply.value("resource_object", t.Block)
		identity, errIdentity := reply.identity("identity", t)
		if err := errors.Join(errValue, errIdentity); err != nil {
			return nil, err
		}
		if !identity.IsNull() { // An event may hold only a warning.
			listed = append(listed, State{Value: cty.UnknownAsNull(value), Identity: identity})
		}
	}
	return nil, Diagnostics{{Summary: fmt.Sprintf("there are more than %d objects of the type %s", maxListed, t.Name)}}
}
