// Package helmrelease reads and writes the records that Helm keeps of a release: one
// Secret for each revision. It does no I/O. The Kubernetes runtime does that, as a
// [Keeper], when the workspace asks.
//
// It keeps clear of Helm's packages action and storage, which link kubectl and a
// database driver, and so would slow the start of every command.
package helmrelease
