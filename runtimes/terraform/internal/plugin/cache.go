package plugin

import (
	"context"
	"errors"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/reckon/reckon/runtimes/terraform/internal/memo"
	"github.com/reckon/reckon/runtimes/terraform/internal/schema"
)

// SchemaCache holds the schema of one provider binary, for all its processes and
// for later runs. It is used only if the provider declares that it works without
// having been asked for its schema: others set themselves up in that call.
type SchemaCache struct {
	File memo.File

	mu    sync.Mutex
	known *schema.Provider
}

// declaration is all that a provider says of its types, as it is cached.
type declaration struct {
	Format     int     `msgpack:"format"`
	Service    string  `msgpack:"service"`
	Schemas    catalog `msgpack:"schemas"`
	Identities catalog `msgpack:"identities"`
}

// declarationFormat is raised with any change to a declaration. One of another
// format is asked for again.
const declarationFormat = 1

// schemaOf returns the schema of a process that has just started. Processes that
// start together wait for the first one's answer.
func (c *SchemaCache) schemaOf(ctx context.Context, p *Process) (*schema.Provider, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = c.read(p.protocol)
	}
	if c.known != nil {
		return c.known, nil
	}
	d, err := p.askDeclaration(ctx)
	if err != nil {
		return nil, err
	}
	s, err := d.decode(p.protocol)
	if err != nil || !s.Cacheable {
		return s, err
	}
	c.known = s
	if data, err := msgpack.Marshal(d); err == nil {
		c.File.Write(data)
	}
	return s, nil
}

// read returns the schema in the file, or nil if that is of no use.
func (c *SchemaCache) read(p *protocol) *schema.Provider {
	data, ok := c.File.Read()
	if !ok {
		return nil
	}
	var d declaration
	err := msgpack.Unmarshal(data, &d)
	if err != nil || d.Format != declarationFormat || d.Service != string(p.service) {
		return nil
	}
	s, err := d.decode(p)
	if err != nil {
		return nil
	}
	return s
}

func (p *Process) askDeclaration(ctx context.Context) (d declaration, err error) {
	d = declaration{Format: declarationFormat, Service: string(p.protocol.service)}
	d.Schemas, err = p.askCatalog(ctx, getSchemas)
	if err != nil {
		return d, err
	}
	// A provider from before identities lacks the call, and one that joins several
	// answers with an error if any of them does.
	d.Identities, err = p.askCatalog(ctx, getIdentities)
	if _, refused := errors.AsType[Diagnostics](err); refused || errors.Is(err, errUnimplemented) {
		return d, nil
	}
	return d, err
}
