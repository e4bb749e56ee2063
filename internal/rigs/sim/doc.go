// Package sim drives the real engine, journal and snapshot code against a fake
// world that knows the ground truth.
//
// A [Scenario] is plain data: what people type, what they do behind the tool's
// back, and where each process dies. [Generate] draws one from a seed, [Play]
// plays it, and [Shrink] cuts a failing one down to a few lines of YAML, which
// can then be kept in testdata.
//
//	scenario.go, input.go     what a scenario can say
//	generate.go, edit.go      how one is drawn; a new feature of the engine joins here
//	sources.go                how it is split into sources, and what each may expect
//	leaders.go                what is replaced, or lost, along with something else
//	world.go, outside.go      the things that exist, and what other people do to them
//	target.go                 how a call can go wrong
//	cluster.go, provider.go,  the world as three runtimes
//	local.go
//	relay.go                  who finishes a run from its journal: resume, or agents
//	process.go, disk.go       how a process and its journal can die
//	play.go, command.go,      the person at the keyboard
//	answer.go, finish.go
//	wish.go, ledger.go        what that person has asked for, and what each stack may touch
//	judge*.go, obstacle.go    the checks, and the reasons for which a command may fail
//
// The judge decides from the world and from what was typed. It reads the journal
// for four things only: that it is sound, that a call has a durable Begin, that a
// rollback has been announced, and how a killed command would have exited. It never
// asks the engine's state what is wanted, protected or whose.
//
// Time is virtual and every delay is drawn from the scenario, so a seed replays:
//
//	go test ./internal/rigs/sim -run TestSeed -seed 1234 -shrink -v
package sim
