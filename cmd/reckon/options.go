package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/engine"
)

// runFlags are the flags of the commands that plan and run. Each command adds the
// groups of them that mean something to it.
type runFlags struct {
	options   engine.Options
	noWait    negated
	noRefresh negated
	yes       bool
	dryRun    bool
	// detach leaves the run to an agent, and follow waits for that.
	detach, follow bool
	preview        previewFlags
}

// addTargets adds the flags that limit a run to some resources.
func (f *runFlags) addTargets(cmd *cobra.Command, a *app) {
	o := &f.options
	flags := cmd.Flags()
	addListFlag(flags, &o.Targets, "target", "work only on the resources that match this `key` or glob, and their members (repeatable)")
	addListFlag(flags, &o.Exclude, "exclude", "leave out the resources that match this `key` or glob (repeatable)")
	flags.BoolVar(&o.TargetDependents, "target-dependents", false, "also take in whatever depends on a --target or --exclude")
	completeFlag(cmd, "target", a.completeKeys)
	completeFlag(cmd, "exclude", a.completeKeys)
}

// addConverging adds the flags that decide the steps towards an input.
func (f *runFlags) addConverging(cmd *cobra.Command, a *app) {
	o := &f.options
	flags := cmd.Flags()
	addListFlag(flags, &o.Replace, "replace", "replace the resources that match this `key` or glob, changed or not (repeatable)")
	flags.BoolVar(&o.Adopt, "adopt", false, "take over objects that exist and belong to someone else")
	flags.BoolVar(&o.ApplyUnchanged, "apply-ignored", false, "also write unchanged objects, and those that kapp's noop or skip would leave alone")
	flags.BoolVar(&o.WaitUnchanged, "wait-ignored", false, "also wait for unchanged objects, and for those annotated as not to be awaited")
	completeFlag(cmd, "replace", a.completeKeys)
}

// addLooking adds the flags that say how the targets are looked at.
func (f *runFlags) addLooking(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.Move, "move", false, "accept another cluster, namespace or release name than the stack's own, or provider settings under which its objects are not found")
	f.noRefresh.add(cmd, "refresh", "look at what is live; --refresh=false trusts the journal")
}

// addRunning adds the flags that say how calls are made.
func (f *runFlags) addRunning(cmd *cobra.Command) {
	o := &f.options
	flags := cmd.Flags()
	flags.IntVar(&o.Parallel, "parallel", 0, "the most calls in flight at once (default 96 for Kubernetes and files, 32 for providers and commands)")
	flags.DurationVar(&o.Timeout, "timeout", 0, "the limit for carrying out the plan, which leaves out planning and the prompt; by default there is none")
	flags.DurationVar(&o.ResourceTimeout, "resource-timeout", engine.DefaultResourceTimeout, "the limit for each wait, unless the resource has its own")
	flags.DurationVar(&o.RetryFor, "retry-for", engine.DefaultRetryFor, "how long to repeat a call whose errors are transient")
	flags.BoolVar(&o.ContinueOnError, "continue-on-error", false, "after a failure, skip only what depends on it")
	f.noWait.add(cmd, "wait", "wait until resources are ready; --wait=false waits only for those that a change needs")
}

// addConsent adds the flags that answer the prompt, or stop short of it.
func (f *runFlags) addConsent(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan, and change nothing")
	f.preview.add(cmd, "with --dry-run, ")
}

func (f *runFlags) addAllowDelete(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.AllowDelete, "allow-delete", false, "with --yes, also allow the losses that --guard asks consent for")
}

func (f *runFlags) addGuard(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(&f.options.Guard), "guard", "",
		"which losses need --allow-delete: the `level` standard guards claims, Namespaces and CRDs; strict guards all data, and most of a stack")
	completeFlag(cmd, "guard", cobra.FixedCompletions([]string{string(engine.StandardGuard), string(engine.StrictGuard)}, cobra.ShellCompDirectiveNoFileComp))
}

// addRuntimeFlags adds the flags that say how the runtimes write.
func (a *app) addRuntimeFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.cluster.ForceConflicts, "force-conflicts", false, "take fields that another Kubernetes field manager holds")
	a.addDeleteFlags(cmd)
}

// addDeleteFlags adds the flags that say what the runtimes may delete.
func (a *app) addDeleteFlags(cmd *cobra.Command) {
	if a.cluster.DeleteWithNamespace == nil { // Several commands share the list.
		a.cluster.DeleteWithNamespace = new([]string)
	}
	addListFlag(cmd.Flags(), a.cluster.DeleteWithNamespace, "delete-with-namespace",
		"let a Namespace take along someone else's objects that match this `kind/name`, key or glob (repeatable)")
}

// engineOptions returns the options that the flags stand for.
func (a *app) engineOptions(f *runFlags) engine.Options {
	o := f.options
	o.NoWait = f.noWait.is()
	o.NoRefresh = f.noRefresh.is()
	o.Thorough = f.dryRun || !f.yes // A person is going to read the plan.
	o.Stop = a.interrupts.stop
	return o
}

// check refuses flags that cannot be meant.
func (f *runFlags) check(cmd *cobra.Command) error {
	o := f.options
	given := cmd.Flags().Changed
	switch {
	case given("parallel") && o.Parallel < 1:
		return errors.New("--parallel must be at least 1")
	case o.Timeout < 0 || o.ResourceTimeout < 0 || o.RetryFor < 0:
		return errors.New("a time limit cannot be negative")
	case given("target") && len(o.Targets) == 0:
		return errors.New("--target is empty, which would mean every resource; name one, or leave the flag out")
	case o.TargetDependents && len(o.Targets)+len(o.Exclude) == 0:
		return errors.New("--target-dependents needs --target or --exclude")
	case f.follow && !f.detach:
		return errors.New("--follow needs --detach")
	case f.preview.exitCode && !f.dryRun:
		return errors.New("--exit-code needs --dry-run")
	case cmd.Flags().Lookup("output").Value.String() == markdownFormat && !f.dryRun:
		return errors.New("-o markdown needs --dry-run")
	}
	return f.preview.check()
}

// negated is a flag that is on by default, for an option that turns it off.
type negated struct{ on *bool }

func (n *negated) add(cmd *cobra.Command, name, usage string) {
	n.on = cmd.Flags().Bool(name, true, usage)
}

// is reports whether the flag was turned off.
func (n negated) is() bool { return n.on != nil && !*n.on }

func flagNames(cmd *cobra.Command) (names []string) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}
