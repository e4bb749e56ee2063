// Package agent finishes the runs that others have left: those of runners that died, and
// those that were detached. It also looks for drift.
//
// An agent keeps nothing of its own. What it should do follows from a stack's journal, by
// [Decide], so several agents may serve one state and any of them may be killed. The stack's
// lease and the journal's fence keep them to one writer.
//
// It acts only on what a listed signer has signed, never answers a doubt, and never goes
// beyond the plan that was approved.
package agent
