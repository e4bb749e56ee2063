// Package fleet orders the stacks that one command works on, and takes them in waves.
//
// A stack comes after those whose outputs it reads, and otherwise keeps the place that
// it was given. A wave starts when every stack of the wave before it has succeeded.
//
// The package knows stacks only by name, and keeps no record of its own. A command
// that was killed carries on because each stack's journal knows how far that stack got.
package fleet
