// Package executor carries out the steps of a plan. The scheduler says when each
// starts, the recorder journals it, and the gateway makes its calls.
//
// Its parts:
//
//	Execute     ties those three together on one loop, and tallies the outcomes
//	control     says whether the run is stopping, and ends its waits
//	bookkeeper  journals what needs no call: renames, adoptions, edges and rules
//	step        does what one node of the schedule stands for
//	caller      makes one call: Begin, sync, the call, then Success or Failure
//
// All of it runs on one loop, so it needs no locks. Only what is passed to a task's
// Block leaves the loop, and that must not touch the state or the recorder.
package executor
