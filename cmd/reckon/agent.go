package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/journal/sign"
)

// agentFlags are the flags of the agent.
type agentFlags struct {
	options       agent.Options
	signers       signersFlag
	allowUnsigned bool
	listen        string
}

func newAgentCommand(a *app) *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:   "agent --stacks PATTERN (--signers FILE | --allow-unsigned)",
		Short: "Finish killed and detached runs, and look for drift",
		Long: `An agent watches the stacks of --state. It finishes the run of a runner that has
died, and carries out one that was detached, as reckon resume would.

It acts only on input that a listed signer has signed. It never resumes a run that
was cancelled, has failed, was superseded or is older than --max-age, it gives up
after three attempts, and it never answers a doubt. Give it a listed --sign-key of
its own, so that its runs are signed too.

Several agents share the work, and any can be killed. On SIGTERM one lets its calls
finish, leaves its runs to the others, and exits with 0.`,
		Example: `  reckon agent --state kube://deployments --stacks 'shop/*' --signers allowed_signers --sign-key agent_key
  reckon agent --state nats://127.0.0.1:4222 --stacks 'shop/*' --allow-unsigned --drift-every 10m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(f.check(), a.prepareAgent(cmd, &f)); err != nil {
				return err
			}
			return a.runAgent(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	addListFlag(flags, &f.options.Stacks, "stacks", "work on the stacks that match this `pattern` (repeatable)")
	f.signers.add(cmd)
	flags.BoolVar(&f.allowUnsigned, "allow-unsigned", false, "run whatever the state says, so that whoever can write it can run commands as this agent")
	cmd.MarkFlagsMutuallyExclusive("signers", "allow-unsigned")
	flags.DurationVar(&f.options.MaxAge, "max-age", agent.DefaultMaxAge, "leave a run that was approved longer ago than this")
	flags.DurationVar(&f.options.DriftEvery, "drift-every", 0, "check each stack for drift, with this pause between rounds; by default it never does")
	flags.IntVar(&f.options.Parallel, "parallel-stacks", store.DefaultWatchParallel, "the most stacks that are worked on at once")
	flags.StringVar(&f.listen, "listen", "", "the `address` to serve /healthz, /readyz and /metrics on; by default there is none")
	return cmd
}

func (f *agentFlags) check() error {
	switch {
	case len(f.options.Stacks) == 0:
		return errors.New("no stacks are named; pass --stacks with a pattern, such as 'shop/*'")
	case f.signers.path == "" && !f.allowUnsigned:
		return errors.New("an agent runs what the journal says, so it must know whose word to take; pass --signers FILE, or --allow-unsigned to take anyone's")
	case f.options.MaxAge <= 0 || f.options.DriftEvery < 0:
		return errors.New("--max-age must be more than zero, and --drift-every cannot be negative")
	case f.options.Parallel < 1:
		return errors.New("--parallel-stacks must be at least 1")
	}
	return nil
}

// prepareAgent reads the agent's key and its list of signers, so that a mistake shows at once.
func (a *app) prepareAgent(cmd *cobra.Command, f *agentFlags) (err error) {
	a.key, err = a.readSignKey()
	if err != nil || f.signers.path == "" {
		return err
	}
	f.options.Signers = func() (*sign.Signers, error) { return f.signers.read(cmd) }
	signers, err := f.options.Signers()
	if err != nil {
		return err
	}
	if a.key == nil {
		a.warnf("the agent has no --sign-key, so verify --signers will find its runs unsigned")
		return nil
	}
	if _, err := signers.Find(a.key.Public(), time.Now()); err != nil {
		return fmt.Errorf("the agent would sign with %w; add it to %s", err, f.signers.path)
	}
	return nil
}

func (a *app) runAgent(ctx context.Context, f *agentFlags) error {
	endProtection := a.interrupts.protect()
	defer endProtection()
	host, _ := os.Hostname()
	a.actor.Agent = true
	a.actor.Operator = cmp.Or(a.actor.Operator, host)
	// Each stack's own context and namespace come from its journal, and not from a project that happens to be here.
	a.project = nil
	options := a.workspaceOptions()
	options.Observe = a.showEveryStack()
	ws, err := workspace.Open(options)
	if err != nil {
		return err
	}
	defer ws.Close()

	f.options.Stop = a.interrupts.stop
	f.options.Warn = a.warn
	worker := agent.New(ws, f.options)
	if f.listen != "" {
		stopServing, err := a.serveHealth(ctx, f.listen, worker.Handler())
		if err != nil {
			return err
		}
		defer stopServing()
	}
	a.notice("watching", "", fmt.Sprintf("%s in %s", strings.Join(f.options.Stacks, ", "), ws))
	go func() {
		<-a.interrupts.stop
		a.notice("stopping", "", "the calls in flight are finishing, and the rest is left to other agents")
	}()
	return cmp.Or(worker.Run(ctx), ctx.Err())
}

// showEveryStack returns a function that shows the events of runs which overlap.
func (a *app) showEveryStack() func(events.Event) {
	if a.json() {
		return a.display.Show
	}
	var showing sync.Mutex
	show := showByStack(a.stdout)
	return func(e events.Event) {
		showing.Lock()
		defer showing.Unlock()
		show(e)
	}
}

func (a *app) serveHealth(ctx context.Context, address string, handler http.Handler) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve the agent's health: %w", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends when the server is closed.
	a.note("health and metrics are at http://" + listener.Addr().String())
	return func() { _ = server.Close() }, nil
}
