// Package workspace is the front door to reckon. Given where the state is kept, it
// lists stacks, reports their status, and plans and runs them with every safety
// rule on. The commands and the web server go through it, and so should a program.
//
//	ws, err := workspace.Open(workspace.Options{})
//	stack, err := ws.Stack(ctx, "shop", workspace.Access{Write: true, Create: true})
//	p, err := stack.PlanFiles(ctx, load.Options{Paths: []string{"manifests"}}, engine.Options{})
//	result, err := stack.Apply(ctx, p)
//
// It adds these rules to those of package engine:
//
//   - A stack is made only when that is asked for, so a mistyped name is an error.
//   - A run stops as soon as another has taken the stack over.
//   - A plan that can lose data needs a person's review, or leave in advance.
//   - A stack keeps the namespace and the release name that it was deployed with.
//   - A project's cluster, namespace, policy packs and provider pins hold for each run.
//   - History is dropped only once it is verified and its events are stored, and
//     never that which a rollback needs.
//   - Nobody removes the key that they are using.
//
// An error that a program can act on has a type or a sentinel, in errors.go. None
// names a flag or a command; the command line adds those words.
package workspace
