package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/internal/refusal"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// A saved plan is planMagic, a format byte, and a msgpack map of the wrapped key
// ring, the encoded savedPlan, and the MAC of that under the ring. Its format is that
// of the entry which would hold its input.
const planMagic = "reckon plan\n"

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
	// Values holds the values of charts, by source.
	Values map[string][]byte `msgpack:"values,omitempty"`
	// Steps holds the steps that change something, by name.
	Steps map[string]savedStep `msgpack:"steps"`
}

// shape holds the options that decide which steps a plan has, and how they are marked.
type shape struct {
	Targets          []string `msgpack:"targets"`
	Exclude          []string `msgpack:"exclude"`
	Replace          []string `msgpack:"replace"`
	TargetDependents bool     `msgpack:"targetDependents"`
	Adopt            bool     `msgpack:"adopt"`
	Move             bool     `msgpack:"move"`
	ApplyUnchanged   bool     `msgpack:"applyUnchanged"`
	Sources          []string `msgpack:"sources,omitempty"`
	// Strict says that the plan was made under [StrictGuard]. That holds wherever it is applied.
	Strict bool `msgpack:"strict,omitempty"`
}

func shapeOf(o Options) shape {
	return shape{
		Targets:          o.Targets,
		Exclude:          o.Exclude,
		Replace:          o.Replace,
		TargetDependents: o.TargetDependents,
		Adopt:            o.Adopt,
		Move:             o.Move,
		ApplyUnchanged:   o.ApplyUnchanged,
		Sources:          o.Sources,
		Strict:           o.Guard == StrictGuard,
	}
}

// onto returns the options with this shape. They always look at the targets, since
// that is how a plan is found to be stale.
func (sh shape) onto(o Options) Options {
	o.Targets = sh.Targets
	o.Exclude = sh.Exclude
	o.Replace = sh.Replace
	o.TargetDependents = sh.TargetDependents
	o.Adopt = sh.Adopt
	o.Move = sh.Move
	o.ApplyUnchanged = sh.ApplyUnchanged
	o.Sources = sh.Sources
	o.NoRefresh = false
	o.StampTags = nil // The saved rollout has it.
	if sh.Strict {
		o.Guard = StrictGuard
	}
	return o
}

func (p savedPlan) Blob(d resource.Digest) ([]byte, bool) {
	data, ok := p.Bodies[d.String()]
	return data, ok
}

func (p savedPlan) format() byte {
	input := journal.Input{Set: p.Input}
	if p.Rollout != nil {
		input.Rollout = *p.Rollout
	}
	return byte(journal.FormatOf(journal.RunStarted{Input: &input}))
}

// Save returns an apply or destroy plan as a file, with its secrets sealed.
func (p *Plan) Save() ([]byte, error) {
	stack := p.session.stack
	savable := p.Command == journal.ApplyRun || p.Command == journal.DestroyRun
	if !savable || p.session.options.Offline || p.at != stack.state.Position() {
		return nil, errors.New("only a fresh apply or destroy plan, made with access to its targets, can be saved")
	}
	saved, err := p.toSaved()
	if err != nil {
		return nil, err
	}
	keys, err := stack.keys()
	if err != nil {
		return nil, err
	}
	content, err := msgpack.Marshal(saved)
	if err != nil {
		return nil, err
	}
	file, err := msgpack.Marshal(planFile{Keys: keys, Content: content, MAC: stack.ring.MAC(content)})
	return slices.Concat([]byte(planMagic), []byte{saved.format()}, file), err
}

func (p *Plan) toSaved() (savedPlan, error) {
	saved := savedPlan{
		Stack:   p.Stack,
		Journal: p.session.stack.id,
		At:      p.at,
		Command: p.Command,
		Shape:   shapeOf(p.session.options),
		Bodies:  map[string][]byte{},
		Notes:   p.Notes,
		Steps:   p.savedSteps(),
	}
	if p.goal.rollout != nil {
		saved.Rollout = &p.goal.rollout.Rollout
	}
	for _, r := range p.goal.resources {
		saved.Input = append(saved.Input, r.Declaration)
		for digest, body := range (bodies.Set{r.Inputs: r.Body, r.Config: r.ConfigBody}) {
			data, err := p.session.codec.Marshal(body)
			if err != nil {
				return saved, err
			}
			saved.Bodies[digest.String()] = data
		}
	}
	var err error
	saved.Values, err = p.session.encodeValues(p.goal.values)
	return saved, err
}

// LoadPlan plans again from a saved plan's input. It fails with [ErrStale] unless
// the result is the saved plan, or what an unfinished run of it has left to do.
// The options that decide which steps there are come from the file.
func (s *Stack) LoadPlan(ctx context.Context, file []byte, options Options) (*Plan, error) {
	saved, id, err := s.readPlan(file)
	if err != nil {
		return nil, err
	}
	return s.plan(saved.Shape.onto(options), func(sess *session) (*Plan, error) {
		if saved.At != s.state.Position() && saved.Rollout != nil {
			unfinishedUndo, err := sess.resumeUndo(ctx, saved.Rollout.Fingerprint)
			if unfinishedUndo != nil || err != nil {
				return unfinishedUndo, err
			}
		}
		return sess.planAgain(ctx, saved, id)
	})
}

// planAgain plans from the input of the saved plan with the given id, and compares.
func (s *session) planAgain(ctx context.Context, saved savedPlan, id string) (*Plan, error) {
	state := s.stack.state
	latest, converged := state.Rollout()
	last := state.LastRun()
	leftUnfinished := last.Rollout == latest.Number && last.Result != journal.Succeeded
	// A plan can have work for an input that was in place already, as with --replace.
	hasWorkLeft := !converged || len(latest.Replace) > 0
	justAnswered := last.Command == journal.ResolveRun && hasWorkLeft
	resuming := latest.Saved == id && (leftUnfinished || justAnswered)
	if !resuming && saved.At != state.Position() {
		return nil, fmt.Errorf("%w: it was made at entry %d of the journal, and run %d has moved the stack on; plan again", ErrStale, saved.At.Seq, last.Number)
	}
	resources, err := s.codec.Resources(saved, saved.Input)
	if err != nil {
		return nil, err
	}
	values, err := s.decodeValues(saved.Values)
	if err != nil {
		return nil, err
	}
	g := goal{command: saved.Command, resources: resources, values: values, notes: saved.Notes}
	if saved.Rollout != nil {
		rollout := planner.NextRollout(state, saved.Rollout.Fingerprint, saved.Rollout.Number == latest.Number)
		rollout.Rollout = *saved.Rollout
		rollout.Saved = id
		g.rollout = &rollout
	}
	p, err := s.converge(ctx, g)
	if err != nil {
		return nil, err
	}
	p.session = s
	return p, compareSteps(saved.Steps, p.savedSteps(), resuming)
}

// readPlan checks a file and returns its content and its id. A stack that is still
// new takes on the id and the keys that the plan was made with.
func (s *Stack) readPlan(data []byte) (saved savedPlan, id string, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(planMagic))
	if !ok || len(rest) == 0 {
		return saved, "", refusal.New(ErrNotAPlan, "this is not a saved plan")
	}
	if rest[0] > journal.NewestFormat {
		return saved, "", fmt.Errorf("the plan has format %d, and this build reads up to format %d; upgrade reckon", rest[0], journal.NewestFormat)
	}
	damaged := errors.New("the saved plan is damaged or has been edited; plan again")
	var file planFile
	if msgpack.Unmarshal(rest[1:], &file) != nil || msgpack.Unmarshal(file.Content, &saved) != nil {
		return saved, "", damaged
	}
	if saved.Stack != s.config.Name {
		return saved, "", fmt.Errorf("the plan was made for stack %s, not %s", saved.Stack, s.config.Name)
	}
	bothNew := s.state.Position().Seq == 0 && saved.At.Seq == 0
	if bothNew {
		s.ring, err = s.unwrap(file.Keys)
		s.id = saved.Journal
	} else if saved.Journal != s.state.Journal() {
		return saved, "", fmt.Errorf("%w: it was made for another journal than the one that the stack has now; plan again", ErrStale)
	}
	err = cmp.Or(err, s.unlock())
	if err != nil {
		return saved, "", err
	}
	if !hmac.Equal(file.MAC, s.ring.MAC(file.Content)) {
		return saved, "", damaged
	}
	return saved, hex.EncodeToString(file.MAC), nil
}
