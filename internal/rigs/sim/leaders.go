package sim

import "slices"

// following says which thing another was in place with, under the rule to replace it
// with that one. Its zero value says that this is not certain.
type following struct {
	id, leaderID string
	leader       *thing
	// successor is the latest thing that has been made for leaderID since.
	successor *thing
}

// staysWith reports whether r's rule still names the thing that it was in place with.
// uid is that of the thing which certainly stays under the rule's id, if any does.
func (f following) staysWith(r Resource, uid string) bool {
	return f.leader != nil && f.leaderID == r.ReplaceWith && f.leader.uid == uid && f.successor == nil
}

// loosenFollowers ends the certainty of each rule that a command may change the meaning of.
func (l *ledger) loosenFollowers(w *wish) {
	movesRecords := w.Adopt || slices.Contains([]Verb{Forget, Import, Compact}, w.verb)
	for _, c := range l.claims {
		f := c.following
		saysOtherwise := func(in Input) bool {
			r, _ := in.find(f.id)
			return r.ReplaceWith != f.leaderID
		}
		if movesRecords || w.converges() && (saysOtherwise(w.input) || slices.ContainsFunc(l.inputsInPlay(w), saysOtherwise)) {
			c.following = following{}
		}
	}
}

// noteNewLeader notes that t has been made for an id.
func (l *ledger) noteNewLeader(id string, t *thing) {
	for _, c := range l.claims {
		if c.following.leaderID == id {
			c.following.successor = t
		}
	}
}

// checkFollowers checks, at exit 0, that no thing has outlived the one that it is
// replaced with. It then notes which things stand together now.
func (j *judge) checkFollowers(p *process, confirmed map[string]*claim) {
	for _, r := range p.wish.input {
		c, leader := confirmed[r.ID], confirmed[r.ReplaceWith]
		if c == nil || leader == nil {
			continue
		}
		if c.following.id == r.ID && c.following.successor == leader.thing {
			j.failf(notReplaced, "%v is older than %v", c.thing, leader.thing)
		}
		c.following = following{id: r.ID, leaderID: r.ReplaceWith, leader: leader.thing}
	}
}

// loseContents ends the things inside a database that a request has deleted to replace it.
// Only a whole apply promises to bring them back.
func (w *world) loseContents(r request) {
	p := r.process
	wholeApply := p.wish.verb == Apply && !p.undoing && !p.wish.partial()
	if !wholeApply || !p.begun[r.Stamp].Replacing {
		return
	}
	for _, inner := range p.wish.input {
		c := p.stack.ledger.continuedBy(p.wish, inner)
		if inner.Inside == r.id() && c != nil && c.thing.alive() {
			w.trace("    %v goes with it", c.thing)
			w.judge.disturbed(c.thing, nil)
			w.remove(c.thing)
		}
	}
}
