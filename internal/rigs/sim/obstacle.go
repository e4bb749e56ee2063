package sim

import (
	"errors"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine"
)

// obstacles are the reasons, in the world or in what was typed, for which a run
// without faults may still fail. Each is worked out afresh for each run, so one that
// has been mended excuses nothing.
type obstacles struct {
	// bad says that a value can never be put in place.
	bad bool
	// inTheWay says that a wanted name is someone else's, and --adopt was not given.
	inTheWay bool
	// taken holds the databases whose names a create has run into.
	taken []*thing
	// protected holds the ids of what may be protected and is not certain to stay.
	protected []string
	// retained says that a retained thing may have to be replaced under its own name.
	retained bool
	// moved says that a thing is not found with the settings that the input has now, and --move was not given.
	moved bool
	// lockedOut says that a password was refused, and the command knows no better one.
	lockedOut bool
	// blind says that the command was told not to look, and something has changed.
	blind bool
	// refusable says that the command itself may make no sense: its targets, its
	// saved plan or its import do not fit the stack, or its policy forbids it.
	refusable bool
}

// beyondBadValues reports whether anything but a bad value stands in the way.
func (o obstacles) beyondBadValues() bool {
	return o.inTheWay || len(o.taken) > 0 || len(o.protected) > 0 || o.retained || o.moved || o.lockedOut || o.blind || o.refusable
}

func (o obstacles) any() bool { return o.bad || o.beyondBadValues() }

// obstaclesTo returns what stood in the way of a process that has failed.
func obstaclesTo(p *process) obstacles {
	w, l := p.wish, p.stack.ledger
	o := obstacles{taken: p.met.takenNames, lockedOut: p.met.refusedLogin && !p.knowsThePassword()}
	o.blind = w.NoRefresh && l.drifted
	mayNotFit := w.partial() || w.Replace != "" || w.verb == Import || errors.Is(p.err, engine.ErrStale)
	o.refusable = mayNotFit && !w.accepted || w.Forbid != "" && strings.Contains(p.err.Error(), "policy")

	kept := l.keepers(w)
	asked := slices.Concat(l.inputsInPlay(w)...)
	o.bad = slices.ContainsFunc(asked, func(r Resource) bool { return r.Value == badValue })
	if w.converges() {
		asked = w.input // What only an earlier input named does not excuse an automatic rollback.
	}
	for _, r := range asked {
		o.inTheWay = o.inTheWay || p.isInTheWayOf(r)
		for _, c := range l.claims {
			if !c.has(r.ID) || c.thing.kind != r.Kind {
				continue
			}
			// Another password may lead to another account, where the thing never was.
			goneUnderNewPassword := c.thing.gone && r.Kind.onServer() && p.world.rotations > 0 && p.stack.hasLiteralPassword
			o.moved = o.moved || !w.Move && (c.thing.server != r.Server || goneUnderNewPassword)
			o.retained = o.retained || c.mayBeRetained && r.mayStandAt(c.thing) && kept[r.ID] != c
		}
	}
	for _, c := range l.claims {
		isKept := slices.ContainsFunc(c.ids, func(id string) bool { return kept[id] == c })
		stays := isKept && c.sure && (len(c.ids) == 1 || c.thing.kind.inCluster())
		if c.mayBeProtected && !stays {
			o.protected = append(o.protected, c.ids...)
		}
		// A run that leaves a bad value as it is may still have to wait for it.
		o.bad = o.bad || w.partial() && c.thing.alive() && c.thing.fields.isBad()
	}
	return o
}

// isInTheWayOf reports whether r's name may be found taken by what is not the stack's.
func (p *process) isInTheWayOf(r Resource) bool {
	l := p.stack.ledger
	return p.world.find(func(t *thing) bool {
		switch {
		case !r.mayStandAt(t):
			return false
		case t.terminating && !t.stampedBy(p.stack.durable.Journal()):
			return true // It cannot even be adopted.
		case p.wish.Adopt:
			return false
		case t.kind.inCluster():
			imported := slices.ContainsFunc(l.on(t), func(c *claim) bool { return c.sure })
			return !imported && !t.stampedBy(p.stack.durable.Journal())
		}
		ours := l.continuedBy(p.wish, r)
		return r.Declared && (ours == nil || ours.thing != t)
	}) != nil
}

// knowsThePassword reports whether a command has a way to the servers' present
// password, for each thing that it may have to reach.
func (p *process) knowsThePassword() bool {
	w := p.wish
	switch {
	case w.partial():
		return false
	case !p.stack.hasLiteralPassword:
		return true
	case w.verb != Apply || p.stack.vault:
		return false
	}
	for server, used := range p.stack.servers {
		hasFellow := slices.ContainsFunc(w.input, func(r Resource) bool { return r.Kind.onServer() && r.Server == server })
		if used && !hasFellow {
			return false
		}
	}
	return true
}

// passing reports whether a run without faults has failed for a reason that the
// failure itself has removed, so that the same command may be asked once more.
func passing(p *process) bool {
	news := false
	for _, t := range p.met.broken {
		for _, c := range p.stack.ledger.on(t) {
			news = news || !c.excused
			c.excused = true
		}
	}
	// A value that is known only during a run can reveal a step that the plan did not show.
	hasReferences := slices.ContainsFunc(p.wish.input, func(r Resource) bool { return len(r.references()) > 0 || r.ReplaceWith != "" })
	revealed := hasReferences && strings.Contains(p.err.Error(), "apply again to")
	return news || revealed || p.overtaken()
}
