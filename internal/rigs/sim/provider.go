package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// provider behaves as the Terraform runtime does. It sees no stamps, and cannot
// tell one server from the other.
type provider struct{ target }

// ports holds the port of each server.
var ports = []string{"5432", "5433"}

func settingsFor(server int, password any) resource.Body {
	return resource.Body{"settings": resource.Body{"port": ports[server], "password": password}}
}

func setting(o runtimes.Instance, name string) string {
	value, _ := resource.Lookup(o.Config, resource.Path{"settings", name})
	return fmt.Sprint(resource.Reveal(value))
}

func (provider) SettingFields() map[string]string {
	return map[string]string{"settings": "providerMeta"}
}

// Aliases names a file by its real path, and anything else by its id.
func (provider) Aliases(_ context.Context, o runtimes.Instance) ([]string, error) {
	if Kind(o.Type) == File {
		return []string{placeOf(File, 0, fieldsOf(o.Outputs)["name"]).name}, nil
	}
	return []string{o.ID}, nil
}

// serverOf returns the server that settings lead to.
func serverOf(o runtimes.Instance) int {
	return max(slices.Index(ports, setting(o, "port")), 0)
}

// logIn fails if the server does not take the password in o's settings.
func (p provider) logIn(o runtimes.Instance) error {
	password := setting(o, "password")
	if !Kind(o.Type).onServer() || password == p.world.password() || p.world.lenient {
		return nil
	}
	p.met.refusedLogin = true
	return runtimes.Refused(fmt.Errorf("password authentication failed for %q", password))
}

// providerID returns the id that a provider gives t.
func providerID(t *thing) string {
	switch t.kind {
	case Database:
		return t.name
	case File:
		return "content " + t.fields["value"]
	default:
		return t.uid
	}
}

func showInProvider(t *thing) runtimes.Live {
	live := show(t)
	if t != nil {
		live.ID = providerID(t)
	}
	if t != nil && t.kind == File {
		live.Outputs["uid"] = live.ID
	}
	return live
}

// byID returns the thing with this id on the server that o's settings lead to.
func (p provider) byID(o runtimes.Instance, id string) *thing {
	server := serverOf(o)
	return p.world.find(func(t *thing) bool { return t.kind == Kind(o.Type) && t.server == server && providerID(t) == id })
}

// recorded returns what a call on a recorded object reaches.
func (p provider) recorded(o runtimes.Instance) *thing {
	if Kind(o.Type) == File {
		return p.world.at(placeOf(File, 0, fieldsOf(o.Outputs)["name"]))
	}
	return p.byID(o, o.ID)
}

func (provider) DataIn(o runtimes.Instance) runtimes.Data {
	if Kind(o.Type) == Database {
		return runtimes.Data{What: "a database"}
	}
	return runtimes.Data{}
}

func (p provider) Observe(_ context.Context, probes []runtimes.Probe) ([]runtimes.Live, error) {
	return p.observe(probes, func(probe runtimes.Probe) (runtimes.Live, error) {
		switch {
		case probe.Key == vaultID:
			return runtimes.Live{Presence: runtimes.Present, Outputs: fields{"password": p.world.password()}.body()}, nil
		case Kind(probe.Type) == Data:
			return runtimes.Live{Presence: runtimes.Present, Outputs: resource.Body{"uid": p.world.readingText()}}, nil
		case probe.Why == runtimes.Wanted && probe.Rules.DeclaredID == "":
			return runtimes.Live{}, nil
		}
		if err := p.logIn(probe.Instance); err != nil {
			return runtimes.Live{}, err
		}
		switch probe.Why {
		case runtimes.Wanted:
			return p.findRival(probe.Instance), nil
		case runtimes.Begun:
			return p.findBegun(probe.Instance), nil
		default:
			return p.read(probe.Instance), nil
		}
	})
}

func (p provider) findRival(o runtimes.Instance) runtimes.Live {
	live := showInProvider(p.byID(o, o.Rules.DeclaredID))
	if live.Presence == runtimes.Present {
		live.Presence = runtimes.Foreign
		live.Detail = "it has the declared id"
	}
	return live
}

func (p provider) findBegun(o runtimes.Instance) runtimes.Live {
	cannotTell := runtimes.Live{Presence: runtimes.CannotTell}
	switch {
	case Kind(o.Type) == File:
		return runtimes.Live{}
	case o.Rules.Repeatable: // It can be looked up by a tag.
		return showInProvider(p.world.byStamp(o.Stamp))
	case o.Rules.DeclaredID == "":
		return cannotTell
	}
	t := p.byID(o, o.Rules.DeclaredID)
	if t != nil && o.Rules.Retain && !t.fields.agree(fieldsOf(o.Inputs), t.kind.fixedFields()) {
		return cannotTell // It may be the one that the create was to replace.
	}
	return showInProvider(t)
}

func (p provider) read(o runtimes.Instance) runtimes.Live {
	t := p.recorded(o)
	if t == nil || t.kind != File {
		return showInProvider(t)
	}
	// A file with other content counts as gone. By whichever path it was written,
	// it is shown under the recorded one.
	if !t.fields.agree(fieldsOf(o.Outputs), []string{"shape", "value", "password"}) {
		return runtimes.Live{}
	}
	return runtimes.Live{Presence: runtimes.Present, ID: o.ID, Outputs: o.Outputs}
}

func (p provider) Plan(_ context.Context, c runtimes.Change) (runtimes.Verdict, error) {
	return p.compare(c), nil
}

func (p provider) Apply(_ context.Context, c runtimes.Change) (runtimes.Live, error) {
	at := placeOf(Kind(c.New.Type), serverOf(c.New), fieldsOf(c.New.Inputs)["name"])
	aim := func() *thing {
		if c.Old == nil {
			return p.world.at(at)
		}
		old := *c.Old
		old.Config = c.New.Config
		return p.recorded(old)
	}
	return p.send(verbOf(c), c.New, aim, func(r request, t *thing) (runtimes.Live, error) {
		if err := p.logIn(c.New); err != nil {
			return runtimes.Live{}, err
		}
		switch {
		case fieldsOf(r.Inputs).isBad():
			return runtimes.Live{}, runtimes.Refused(errors.New("its value is not valid"))
		case r.verb == journal.Create:
			return p.create(r, at, t)
		case t == nil || t.kind != File && !t.fields.agree(fieldsOf(r.Inputs), t.kind.fixedFields()):
			return runtimes.Live{}, runtimes.Refused(errors.New("it is not there as it was"))
		}
		p.world.update(r, t)
		return showInProvider(t), nil
	})
}

func (p provider) create(r request, at place, rival *thing) (runtimes.Live, error) {
	switch {
	case rival != nil && rival.kind == File:
		p.world.judge.changed(r, rival)
		p.world.remove(rival)
	case rival != nil:
		p.met.takenNames = append(p.met.takenNames, rival)
		return runtimes.Live{}, runtimes.Refused(errors.New("it exists already"))
	}
	t := p.world.create(r, at, at.kind == Cloud && chance(r.rng, p.faults))
	if t.broken {
		return showInProvider(t), runtimes.Refused(errors.New("it was only half made"))
	}
	return showInProvider(t), nil
}

func (p provider) Delete(_ context.Context, o runtimes.Instance) error {
	aim := func() *thing { return p.recorded(o) }
	_, err := p.send(journal.Delete, o, aim, func(r request, t *thing) (runtimes.Live, error) {
		if err := p.logIn(o); err != nil {
			return runtimes.Live{}, err
		}
		return p.world.delete(r, t)
	})
	return err
}

func (p provider) Import(_ context.Context, o runtimes.Instance) (runtimes.Imported, error) {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	if err := p.logIn(o); err != nil {
		return runtimes.Imported{}, err
	}
	t := p.byID(o, o.ID)
	if t == nil {
		return runtimes.Imported{}, nil
	}
	return runtimes.Imported{Live: showInProvider(t), Inputs: t.fields.body()}, nil
}
