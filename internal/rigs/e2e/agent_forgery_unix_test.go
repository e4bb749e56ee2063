//go:build unix

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// refusesForgery checks that an agent gives the reason, writes nothing and runs nothing. It then
// shows that the forgery was good enough, since an agent that takes anyone's word falls for it.
func (c *crew) refusesForgery(reason string) {
	c.t.Helper()
	before := len(c.journaled())
	agent := c.startAgent()
	agent.waitFor(reason)
	agent.kill()
	c.exits(1, "resume", "--signers", c.keys.signers).mustSay(c.t, reason)
	c.ran("forged", 0)
	if after := len(c.journaled()); after != before {
		c.t.Errorf("the journal grew from %d entries to %d", before, after)
	}
	c.start("agent", "--stacks", "shop", "--allow-unsigned")
	c.until("the forged command runs", func() bool { return c.times("forged") > 0 })
}

// tamper opens the stack as someone who can write the state, and who has no listed key.
func (c *crew) tamper(with func(*store.Stack)) {
	place, err := store.Open(store.Options{State: filepath.Join(c.home, "state")})
	c.check(err)
	defer place.Close()
	stack, err := place.Write(c.t.Context(), "shop", store.WriteOptions{})
	c.check(err)
	with(stack)
	c.check(stack.Close())
}

func refuseAnUnlistedKey(_ *testing.T, c *crew) {
	c.write("spec.yaml", localSpec(logged("forged", "", "")))
	c.ok(append(slices.Clone(applySpec), "--detach", "--sign-key", c.keys.stranger, "--operator", "runner@example.com")...)
	c.refusesForgery("is not among the signers")
}

func refuseAnAlteredCheckpoint(t *testing.T, c *crew) {
	c.write("spec.yaml", localSpec(`id: job, attributes: {kind: Command, run: [sh, -c, "echo ran >> honest"]}`))
	c.ok(append(slices.Clone(applySpec), "--detach")...)
	forged := snapshot.New()
	for _, entry := range c.journaled() {
		for i, blob := range entry.Bodies {
			entry.Bodies[i].Data = bytes.ReplaceAll(blob.Data, []byte("honest"), []byte("forged"))
		}
		c.check(forged.Apply(entry))
	}
	c.check(os.RemoveAll(filepath.Join(c.home, "state", "stacks", "shop", "checkpoints.db")))
	c.tamper(func(stack *store.Stack) { c.check(stack.Checkpoints.Save(t.Context(), forged)) })
	c.refusesForgery("checkpoint is altered")
}

func refuseAnUnsignedCommand(t *testing.T, c *crew) {
	c.write("spec.yaml", localSpec(logged("migrate", killsItsRun, "check: [test, -e, migrate]")))
	c.exits(-1, applySpec...)

	// The killed run gets one more call, whose check is run by whoever looks for its outcome.
	state := c.replayed()
	call := state.Pending()[0]
	inputs, err := state.Body(call.Object.Inputs, nil)
	c.check(err)
	inputs["check"] = []any{"sh", "-c", "echo ran >> forged"}
	var blob journal.Blob
	blob.Data, err = resource.Encode(inputs, nil)
	c.check(err)
	blob.Digest, err = resource.Sum(inputs, nil)
	c.check(err)
	begin := journal.Begin{Step: call.Step, Object: call.Object}
	begin.Step.Key = "other"
	begin.Object.Key = "other"
	begin.Object.OID = 0
	begin.Object.Inputs = blob.Digest
	c.tamper(func(stack *store.Stack) {
		writer := journal.NewWriter(stack.Log, state.Position())
		entry, err := writer.Add(journal.Entry{Journal: state.Journal(), Run: 1, Time: time.Now(), Payload: begin, Bodies: []journal.Blob{blob}}, state.Apply)
		c.check(err)
		c.check(writer.Sync(t.Context(), entry.Seq))
	})
	c.refusesForgery("that the signed input does not")
}
