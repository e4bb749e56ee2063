// Package trust decides whether a process that nobody watches may act on a journal. It does
// no I/O.
//
// The start and the end of a run are signed, and what lies between them is covered by the end.
// So a killed run's last entries are unsigned, and anyone who can write the state could have
// written them. They are believed about what happened, and never about what to start: each
// command, check and provider that they name must be one that a signed entry names too.
package trust

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/internal/link"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

// Checker folds the entries from a signed one on, and finds the first that goes too far.
type Checker struct {
	signers *sign.Signers
	keys    resource.Keyring
	state   *snapshot.State
	// signed is what the state had after the latest signed entry.
	signed *known
	// fault is the first of the open run. The run's signed end, if that comes, lifts it.
	fault error
}

// known is what a signed state says may be started.
type known struct {
	state *snapshot.State
	// targets holds each Config, and inputs each Inputs, with their runtime and type.
	targets, inputs map[use]bool
	// templates holds the declarations of the input, by the key of their object.
	templates map[resource.Key][]resource.Declaration
}

type use struct {
	runtime, resourceType string
	body                  resource.Digest
}

// NewChecker starts from a state that nobody has vouched for. The first entry must do that.
func NewChecker(signers *sign.Signers, keys resource.Keyring, before *snapshot.State) *Checker {
	return &Checker{signers: signers, keys: keys, state: before}
}

// NewCheckerAfter starts from the state after a run's end, which has to vouch for it.
func NewCheckerAfter(signers *sign.Signers, keys resource.Keyring, after *snapshot.State, end journal.Entry) (*Checker, error) {
	_, err := end.SignedBy(signers)
	if err == nil {
		err = after.CheckSigned(end) // Folding an end twice changes nothing more.
	}
	if err != nil {
		return nil, &snapshot.SignatureError{Run: end.Run, Seq: end.Seq, Ends: true, Err: err}
	}
	return &Checker{signers: signers, keys: keys, state: after, signed: knownIn(after.Clone())}, nil
}

// Add takes in the next entry.
func (c *Checker) Add(e journal.Entry) error {
	_, starts := e.Payload.(journal.RunStarted)
	_, ends := e.Payload.(journal.RunFinished)
	if starts && c.fault != nil {
		return c.fault
	}
	_, err := e.SignedBy(c.signers)
	vouched := err == nil && (starts || ends)
	if vouched {
		err = c.state.CheckSigned(e)
	}
	if err != nil && (vouched || c.signed == nil) {
		return &snapshot.SignatureError{Run: e.Run, Seq: e.Seq, Ends: ends, Err: err}
	}
	if err := c.state.Apply(e); err != nil {
		return err
	}
	switch {
	case vouched:
		c.signed = knownIn(c.state.Clone())
		c.fault = nil
	case c.fault == nil:
		if err := c.checkUnsigned(e); err != nil {
			c.fault = fmt.Errorf("no listed signer vouches for entry %d of run %d, which %w", e.Seq, e.Run, err)
		}
	}
	return nil
}

// End returns an error unless all was well, and the entries have led to the given state.
func (c *Checker) End(loaded *snapshot.State) error {
	want, errWant := c.state.Digest()
	got, errGot := loaded.Digest()
	if err := errors.Join(c.fault, errWant, errGot); err != nil {
		return err
	}
	if got != want || loaded.Position() != c.state.Position() {
		return errors.New("its checkpoint is altered, since it differs from the signed entries")
	}
	return nil
}

func knownIn(state *snapshot.State) *known {
	k := &known{state: state, targets: map[use]bool{}, inputs: map[use]bool{}, templates: map[resource.Key][]resource.Declaration{}}
	objects := state.Objects()
	for _, op := range state.Pending() {
		objects = append(objects, op.Object)
	}
	for _, watched := range state.Watched() {
		objects = append(objects, watched.Object)
	}
	for _, o := range objects {
		k.targets[use{o.Runtime, o.Type, o.Config}] = true
		k.inputs[use{o.Runtime, o.Type, o.Inputs}] = true
	}
	for _, d := range state.Input() {
		k.targets[use{d.Runtime, d.Type, d.Config}] = true
		k.inputs[use{d.Runtime, d.Type, d.Inputs}] = true
		k.templates[link.ObjectKey(d)] = append(k.templates[link.ObjectKey(d)], d)
	}
	return k
}

// checkUnsigned returns what an entry, just folded, says that only a signer may.
func (c *Checker) checkUnsigned(e journal.Entry) error {
	for _, blob := range e.Bodies {
		body, errDecode := resource.Decode(blob.Data, nil)
		sum, errSum := resource.Sum(body, nil)
		if errDecode != nil || errSum != nil || sum != blob.Digest {
			return errors.New("has a body that does not match its digest")
		}
	}
	var objects []resource.Object
	switch p := e.Payload.(type) {
	case journal.RunStarted:
		return c.checkStart(p)
	case journal.Keys:
		return errors.New("changes the stack's keys")
	case journal.Setting:
		if !strings.HasPrefix(p.Name, snapshot.ValuesPrefix) { // Those are only ever shown.
			return fmt.Errorf("changes the setting %s", p.Name)
		}
	case journal.Begin:
		objects = append(objects, p.Object)
	}
	for _, effect := range journal.Effects(e.Payload) {
		if effect.Object != nil {
			objects = append(objects, *effect.Object)
		}
	}
	for _, o := range objects {
		if !c.isKnown(o) {
			return fmt.Errorf("has a %s for %s that the signed input does not", o.Type, o.Key)
		}
	}
	return nil
}

// checkStart allows a run that goes on with the signed input, as an agent with no key does.
func (c *Checker) checkStart(started journal.RunStarted) error {
	if started.Keys != nil {
		return errors.New("changes the stack's keys")
	}
	in := started.Input
	if in == nil {
		return nil
	}
	signed, _ := c.signed.state.Rollout()
	if len(in.Set)+len(in.Remove) > 0 || !reflect.DeepEqual(in.Rollout, signed) {
		return errors.New("changes the input")
	}
	return nil
}

// isKnown reports whether an object is reached, and was made, as a signed entry says.
func (c *Checker) isKnown(o resource.Object) bool {
	if !c.signed.targets[use{o.Runtime, o.Type, o.Config}] || !isAllSealed(o.Pinned) {
		return false
	}
	if o.Inputs.IsZero() || c.signed.inputs[use{o.Runtime, o.Type, o.Inputs}] {
		return true
	}
	inputs, err := c.state.Body(o.Inputs, c.keys)
	return err == nil && slices.ContainsFunc(c.signed.templates[o.Key], func(d resource.Declaration) bool {
		template, err := c.signed.state.Body(d.Inputs, c.keys)
		return err == nil && d.Runtime == o.Runtime && d.Type == o.Type && link.Fits(inputs, template)
	})
}

// isAllSealed reports whether an encoded body has only values that took the stack's key to write.
func isAllSealed(data []byte) bool {
	if data == nil {
		return true
	}
	body, err := resource.Decode(data, nil)
	for _, value := range body {
		if _, sealed := value.(resource.Sealed); !sealed {
			return false
		}
	}
	return err == nil
}
