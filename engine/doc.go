// Package engine is reckon as a Go API: open a stack, plan, and apply the plan.
// It imports no concrete runtime and no concrete log; package store opens the
// usual ones.
//
//	stack, err := engine.Open(ctx, config)
//	p, err := stack.Plan(ctx, input, engine.Options{})
//	result, err := stack.Apply(ctx, p)
//
// Planning writes nothing. It first looks up every call that an earlier run began
// and did not finish, and plans from what it finds; Apply journals those findings
// before anything else. An old plan is never resumed, and recovery never deletes.
//
// While a run goes on:
//
//   - A step's Begin is durable before its call. That sync also covers every
//     earlier entry, so what the step depends on is durable too.
//   - After a failed journal write no new call is made.
//   - An object is deleted only if it is not protected and nothing that stays
//     needs it, unless it is replaced in place.
//   - Closing [Options.Stop] starts nothing new and lets calls finish. Cancelling
//     the context stops at once, which is no worse than a crash. Only a provider is
//     given a few seconds first, to stop and to say what it has made.
//
// A Stack is not safe for concurrent use.
package engine
