// Package runtimes is the contract between the engine and the code that touches
// a target. A runtime implements [Runtime], and any of the optional interfaces
// that its target calls for.
//
// The engine journals; a runtime only looks and acts. Its methods are called
// from many goroutines, but never for one object at once. Only Apply, Delete and
// Finish may write to the target.
//
// An error from a write means "it may have happened" unless it is wrapped with
// [Refused]. The engine then asks Observe, and a runtime that cannot tell says so
// rather than guess.
//
// Bodies arrive with their secrets marked. A runtime reveals them for the call,
// and marks the secrets that it knows of in what it returns. The engine also
// carries the secrecy of inputs over to outputs, diffs and error text.
package runtimes
