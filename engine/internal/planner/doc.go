// Package planner decides. It does no I/O and knows no kind of resource: package
// survey looks at the targets, and hands over what it saw.
//
// The passes, in order:
//
//	Recover  what an observation says about a call whose outcome was not seen
//	Select   which keys a targeted run covers
//	Matcher  which recorded object each resource continues
//	Decide   what each resource needs
//	Variants which of several declarations of one object stands for it
//	Hooks    a step for each moment at which a hook is due
//	Prune    what the input has no more use for
//	Guard    whether each of those may go, by the rows of [Gate]
//	Order    the graph that the run walks
//
// One [Item] per resource carries all that the passes know of it. The package also
// works out what entries say (entries.go), for the executor to journal.
package planner
