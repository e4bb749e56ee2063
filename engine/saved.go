package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// A saved plan is planMagic, a format byte, and a msgpack map of the wrapped key
// ring, the encoded savedPlan, and the MAC of that under the ring.
const (
	planMagic  = "reckon plan\n"
	planFormat = 1
)

type planFile struct {
	Keys    journal.Keys `msgpack:"keys"`
	Content []byte       `msgpack:"content"`
	MAC     []byte       `msgpack:"mac"`
}

// savedPlan is the input of a plan, and enough of its steps to know them again.
type savedPlan struct {
	Stack   string           `msgpack:"stack"`
	Journal string           `msgpack:"journal"`
	At      journal.Position `msgpack:"at"`
	Command journal.RunKind  `msgpack:"command"`
	Shape   shape            `msgpack:"shape"`
	// Rollout is nil for a plan that leaves the stack's input as it is.
	Rollout *journal.Rollout       `msgpack:"rollout"`
	Input   []resource.Declaration `msgpack:"input"`
	Bodies  map[string][]byte      `msgpack:"bodies"`
	Notes   string                 `msgpack:"notes"`
	// Steps holds the steps that change something, by name.
	Steps map[string]savedStep `msgpack:"steps"`
}

// shape holds the options that decide which steps a plan has.
type shape struct {
	Targets          []string `msgpack:"targets"`
	Exclude          []string `msgpack:"exclude"`
	Replace          []string `msgpack:"replace"`
	TargetDependents bool     `msgpack:"targetDependents"`
	Adopt            bool     `msgpack:"adopt"`
	Move             bool     `msgpack:"move"`
	ApplyUnchanged   bool     `msgpack:"applyUnchanged"`
}

func (p savedPlan) Blob(d resource.Digest) ([]byte, bool) {
	data, ok := p.Bodies[d.String()]
	return data, ok
}

// Save returns an apply or destroy plan as a file, with its secrets sealed.
func (p *Plan) Save() ([]byte, error) {
	stack, o := p.session.stack, p.session.options
	if p.Command != journal.ApplyRun && p.Command != journal.DestroyRun || o.Offline || p.at != stack.state.Position() {
		return nil, errors.New("only a fresh apply or destroy plan, made with access to its targets, can be saved")
	}
	saved := savedPlan{
		Stack: p.Stack, Journal: stack.id, At: p.at, Command: p.Command, Notes: p.Notes, Bodies: map[string][]byte{}, Steps: p.savedSteps(),
		Shape: shape{o.Targets, o.Exclude, o.Replace, o.TargetDependents, o.Adopt, o.Move, o.ApplyUnchanged},
	}
	if p.goal.rollout != nil {
		saved.Rollout = &p.goal.rollout.Rollout
	}
	var file planFile
	var err error
	for _, r := range p.goal.resources {
		saved.Input = append(saved.Input, r.Declaration)
		for d, body := range (bodies.Set{r.Inputs: r.Body, r.Config: r.ConfigBody}) {
			if saved.Bodies[d.String()], err = resource.Encode(body, stack.ring); err != nil {
				return nil, err
			}
		}
	}
	if file.Keys, err = stack.keys(); err != nil {
		return nil, err
	}
	if file.Content, err = msgpack.Marshal(saved); err != nil {
		return nil, err
	}
	file.MAC = stack.ring.MAC(file.Content)
	data, err := msgpack.Marshal(file)
	return append(append([]byte(planMagic), planFormat), data...), err
}

// LoadPlan plans again from a saved plan's input. It fails with [ErrStale] unless
// the result is the saved plan, or what an unfinished run of it has left to do.
// The options that decide which steps there are come from the file.
func (s *Stack) LoadPlan(ctx context.Context, file []byte, options Options) (*Plan, error) {
	saved, id, err := s.readPlan(file)
	if err != nil {
		return nil, err
	}
	sh := saved.Shape
	options.Targets, options.Exclude, options.Replace, options.TargetDependents = sh.Targets, sh.Exclude, sh.Replace, sh.TargetDependents
	options.Adopt, options.Move, options.ApplyUnchanged, options.NoRefresh = sh.Adopt, sh.Move, sh.ApplyUnchanged, false
	if saved.At != s.state.Position() && saved.Rollout != nil && s.undoing(saved.Rollout.Fingerprint, options) {
		return s.plan(options, func(sess *session) (*Plan, error) { return sess.resumeRollback(ctx) })
	}
	before, converged := s.state.Rollout()
	last := s.state.LastRun()
	unfinished := last.Rollout == before.Number && last.Result != journal.Succeeded || last.Command == journal.ResolveRun
	resuming := before.Saved == id && !converged && unfinished
	if !resuming && saved.At != s.state.Position() {
		return nil, fmt.Errorf("%w: it was made at entry %d of the journal, and run %d has moved the stack on; plan again", ErrStale, saved.At.Seq, last.Number)
	}
	return s.plan(options, func(sess *session) (p *Plan, err error) {
		g := goal{command: saved.Command, notes: saved.Notes}
		if g.resources, err = sess.codec.Resources(saved, saved.Input); err != nil {
			return nil, err
		}
		if saved.Rollout != nil {
			rollout := planner.NextRollout(s.state, saved.Rollout.Fingerprint, saved.Rollout.Number == before.Number)
			rollout.Rollout, g.rollout = *saved.Rollout, &rollout
			rollout.Saved = id
		}
		if p, err = sess.converge(ctx, g); err != nil {
			return nil, err
		}
		p.session = sess
		return p, compareSteps(saved.Steps, p.savedSteps(), resuming)
	})
}

// readPlan checks a file and returns its content and its id. A stack that is still
// new takes on the id and the keys that the plan was made with.
func (s *Stack) readPlan(data []byte) (saved savedPlan, id string, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(planMagic))
	if !ok || len(rest) == 0 {
		return saved, "", errors.New("this is not a saved plan; make one with 'reckon plan --out FILE'")
	}
	if rest[0] != planFormat {
		return saved, "", fmt.Errorf("the plan has format %d, and this build reads format %d; upgrade reckon", rest[0], planFormat)
	}
	damaged := errors.New("the saved plan is damaged or has been edited; plan again")
	var file planFile
	if msgpack.Unmarshal(rest[1:], &file) != nil || msgpack.Unmarshal(file.Content, &saved) != nil {
		return saved, "", damaged
	}
	if saved.Stack != s.config.Name {
		return saved, "", fmt.Errorf("the plan was made for stack %s, not %s", saved.Stack, s.config.Name)
	}
	if isNew := s.state.Position().Seq == 0; isNew && saved.At.Seq == 0 {
		s.ring, err = s.unwrap(file.Keys)
		s.id = saved.Journal
	} else if saved.Journal != s.state.Journal() {
		return saved, "", fmt.Errorf("%w: it was made for another journal than the one that the stack has now; plan again", ErrStale)
	}
	if err = cmp.Or(err, s.unlock()); err != nil {
		return saved, "", err
	}
	if !hmac.Equal(file.MAC, s.ring.MAC(file.Content)) {
		return saved, "", damaged
	}
	return saved, hex.EncodeToString(file.MAC), nil
}
