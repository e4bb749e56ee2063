package sim

import (
	"fmt"
	"maps"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/runtimetest"
)

func TestTheFakeWorldKeepsTheRuntimeContract(t *testing.T) {
	for _, kind := range []Kind{Named, Volume, Cloud, Database, File, Command} {
		t.Run(string(kind), func(t *testing.T) { runtimetest.Run(t, subject(kind)) })
	}
}

// subject returns one kind of the world, with no engine in front of it and its judge ignored.
func subject(kind Kind) runtimetest.Subject {
	pl := &player{Setup: Setup{Disk: &Memory{}}, world: newWorld(nil)}
	w, s := pl.world, pl.stack("")
	s.wish = newWish(Apply, Flags{})
	subject := runtimetest.Subject{
		Factory: newProcess(w, s, s.wish).runtimes()[kind.runtime()],
		Resource: func(_ *testing.T, name string) runtimes.Instance {
			r := Resource{ID: name, Kind: kind, Name: name, Value: name, Declared: true}.fitted().spec(w.password())
			return runtimes.Instance{Key: resource.Key(name), Type: r.Type, Inputs: r.Inputs, Config: r.Config, Rules: r.Rules}
		},
		Change: func(inputs resource.Body) resource.Body {
			changed := maps.Clone(inputs)
			changed["value"] = fmt.Sprint(inputs["value"], "2")
			return changed
		},
		// A file whose create was not seen to end is written again, and not looked for.
		Traceless: kind == Command || kind == File,
	}
	if !subject.Traceless {
		subject.Tamper = func(_ *testing.T, o runtimes.Instance) { w.editByHand(w.byStamp(o.Stamp)) }
		subject.ImportID = func(o runtimes.Instance) string { return o.ID }
	}
	return subject
}
