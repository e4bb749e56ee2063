// Package journal is the append-only record of a stack, and its only truth.
//
// An [Entry] is stored as a [Frame] in a [Log]. Entries are numbered from 1
// without gaps, and each holds the hash of the one before, so an edit, a removal
// or a reordering shows. A format that is too new is refused, never skipped.
//
// What must be durable before what:
//
//   - A [Begin] is synced before its call is made.
//   - A [Success] or [Outputs] is synced before anything that depends on it starts.
//   - An entry is synced before its event is shown or sent.
//   - After a failed write nothing more is written, so no new call is made.
//
// The [Writer] lets any number of waiting steps share one sync.
package journal
