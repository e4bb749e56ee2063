// Package sim drives the real engine, journal and snapshot code against a fake
// world that knows the ground truth.
//
// A seed draws a scenario: a graph of resources, a series of commands on changing
// input, and faults. A run can die before or after any call and any journal
// write, or in the middle of one. Calls fail, succeed but report an error, or land
// long after their run has died, and people edit and delete objects between runs.
// No combination is left out.
//
// Time is virtual and every delay is drawn from the seed, so a seed replays its
// scenario:
//
//	go test ./internal/rigs/sim -run TestSeed -seed 1234 -v
//
// A new feature of the engine joins the generator in model.go or orders.go.
package sim
