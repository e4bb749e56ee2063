// Package snapshot turns a journal into state.
//
// One fold, [State.Apply], serves the live run, recovery and history. It uses no
// disk, clock or network, knows nothing of replacement, hooks or import, and
// refuses an entry that would break an invariant:
//
//   - each key stands for an object that exists and has that key;
//   - no two objects of a runtime share an identity;
//   - an object has at most one pending op, and each end has one Begin;
//   - every body that the state refers to is held.
//
// A checkpoint is only a short cut: with the entries after it, it equals a full
// replay. One that is missing or damaged is rebuilt. One that is ahead of the
// journal shows that entries were lost, and is reported instead.
//
// [History] reads the past by the same replay: runs, the state at any point, a
// resource's log and blame, a run's timeline, and a stack's health and drift.
// [Verify] takes no short cut.
package snapshot
