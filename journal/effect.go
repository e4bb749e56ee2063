package journal

import (
	"time"

	"github.com/reckon/reckon/journal/resource"
)

// Effect is one change to the state. The functions below make each kind.
type Effect struct {
	Kind   EffectKind       `msgpack:"kind"`
	Object *resource.Object `msgpack:"object,omitempty"`
	OID    resource.OID     `msgpack:"oid,omitempty"`
	Key    resource.Key     `msgpack:"key,omitempty"`
	Until  time.Time        `msgpack:"until,omitempty"`
	Mark   string           `msgpack:"mark,omitempty"`
}

// EffectKind names an effect on disk.
type EffectKind string

// The kinds of effect.
const (
	PutEffect     EffectKind = "put"
	DropEffect    EffectKind = "drop"
	BindEffect    EffectKind = "bind"
	WatchEffect   EffectKind = "watch"
	UnwatchEffect EffectKind = "unwatch"
	MarkEffect    EffectKind = "mark"
)

// Put stores o under its OID. If o had another key, that key stops standing for it.
func Put(o resource.Object) Effect { return Effect{Kind: PutEffect, Object: &o} }

// Drop removes an object, and its key's binding to it.
func Drop(oid resource.OID) Effect { return Effect{Kind: DropEffect, OID: oid} }

// Bind makes key stand for oid. The object that it stood for is then deposed.
func Bind(key resource.Key, oid resource.OID) Effect {
	return Effect{Kind: BindEffect, Key: key, OID: oid}
}

// Watch remembers that a request to create o may still land, until the given time.
func Watch(o resource.Object, until time.Time) Effect {
	return Effect{Kind: WatchEffect, Object: &o, Until: until}
}

// Unwatch forgets a watched create.
func Unwatch(oid resource.OID) Effect { return Effect{Kind: UnwatchEffect, OID: oid} }

// Mark remembers, until the next rollout starts, that something is done.
func Mark(name string) Effect { return Effect{Kind: MarkEffect, Mark: name} }

// Effects returns the effects of any payload.
func Effects(p Payload) []Effect {
	switch p := p.(type) {
	case Success:
		return p.Effects
	case Failure:
		return p.Effects
	case Outputs:
		return p.Effects
	}
	return nil
}

// Digests lists the bodies that p refers to, zero digests included.
func Digests(p Payload) (digests []resource.Digest) {
	switch p := p.(type) {
	case Begin:
		return p.Object.Bodies()
	case Setting:
		return []resource.Digest{p.Value}
	case RunStarted:
		if p.Input != nil {
			for _, d := range p.Input.Set {
				digests = append(digests, d.Inputs, d.Config)
			}
		}
	}
	for _, e := range Effects(p) {
		if e.Object != nil {
			digests = append(digests, e.Object.Bodies()...)
		}
	}
	return digests
}
