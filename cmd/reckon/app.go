package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/events/display"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/events/tracing"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/runtimes/kubernetes"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// screen, if set, is where what is written to stdout will be shown later.
	screen     io.Writer
	interrupts *interrupts
	// display shows the events of a run. It is set before a command starts.
	display *display.Display

	// tracer is nil unless the spans of a run are being exported.
	tracer *tracing.Tracer

	// project is nil if there is no reckon.yaml.
	project               *project.File
	lookedForProjectAbove bool

	// outcome is what the command has found or done so far.
	outcome outcome

	// The global flags.
	projectFile   string
	stack         string
	state         string
	stateReplicas int
	nats          string
	natsAuth      natsconn.Options
	cluster       kubernetes.Options
	output        string
	actor         journal.Actor
	signKey       string
	lockTimeout   time.Duration
	debug         bool

	// key signs runs. It is set once a command is known to write, and may be nil.
	key *sign.Key
	// providerLimit is zero unless the environment sets it.
	providerLimit int

	// policy holds the flags of the commands that check a plan against packs.
	policy policyFlags
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&a.stack, "stack", "s", "", "the stack, as `[tenant/][project/]name`; plan, apply, status and refresh also take a pattern ($RECKON_STACK)")
	flags.StringVar(&a.projectFile, "project", "", "the project `file`; by default reckon.yaml in this folder, if there is one")
	flags.StringVar(&a.state, "state", "", "the `place` that holds the journals: a folder, kube://NAMESPACE, s3://BUCKET/PREFIX or a nats:// URL ($RECKON_STATE)")
	flags.IntVar(&a.stateReplicas, "state-replicas", 0, "the `number` of NATS servers that keep a nats:// state; by default as before, or 1")
	flags.StringVar(&a.nats, "nats", "", "the `URL` of the NATS server that events go to ($RECKON_NATS)")
	a.addNATSFlags(flags)
	flags.StringVar(&a.cluster.Kubeconfig, "kubeconfig", "", "the kubeconfig `file`, as for kubectl")
	flags.StringVar(&a.cluster.Context, "context", "", "the `name` of a kubeconfig context")
	flags.StringVarP(&a.cluster.Namespace, "namespace", "n", "", "the `namespace` of objects that name none; by default the stack's own, else the context's")
	flags.StringVarP(&a.output, "output", "o", textFormat, "the output `format`: text, json, or one that the command's help names")
	flags.StringVar(&a.actor.Operator, "operator", "", "the `name` to record as a run's operator; by default the CI actor or the user ($RECKON_OPERATOR)")
	flags.StringVar(&a.signKey, "sign-key", "", "sign each run with the SSH key in this `file`, or with ssh-agent if it is a public one ($RECKON_SIGN_KEY)")
	flags.StringVarP(&a.actor.Message, "message", "m", "", "the `text` to record as the reason for a run")
	flags.DurationVar(&a.lockTimeout, "lock-timeout", 0, "how long to wait for another run to release the stack")
	flags.BoolVar(&a.debug, "debug", false, "log requests and provider output, with secrets masked")
	completeFlag(root, "stack", a.completeStacks)
	completeFlag(root, "output", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return formatsOf(cmd), cobra.ShellCompDirectiveNoFileComp
	})
}

// start completes the global flags once they are parsed. The environment is not
// their default, since the help text would then print its credentials.
func (a *app) start(cmd *cobra.Command) error {
	if cmd.Flags().Changed("stack") && a.stack == "" {
		return errors.New("the stack's name is empty; check what was given to -s")
	}
	if cmd.Flags().Changed("sign-key") && a.signKey == "" {
		return errors.New("--sign-key is empty; check what was given to it")
	}
	a.readEnvironment()
	a.display = display.New(a.stdout, a.displayMode())
	return errors.Join(checkFormat(cmd, a.output), a.readProviderLimit(), a.readProject(cmd))
}

func (a *app) displayMode() display.Mode {
	switch {
	case a.json():
		return display.JSON
	case a.debug: // Log lines would tear the block that a live display redraws.
		return display.Lines
	}
	return display.Live
}

func (a *app) readEnvironment() {
	a.stack = cmp.Or(a.stack, os.Getenv("RECKON_STACK"))
	a.state = cmp.Or(a.state, os.Getenv("RECKON_STATE"))
	a.nats = cmp.Or(a.nats, os.Getenv("RECKON_NATS"))
	a.actor.Operator = cmp.Or(a.actor.Operator, os.Getenv("RECKON_OPERATOR"))
}

// json reports whether -o json was given.
func (a *app) json() bool { return a.output == jsonFormat }

// style is that of standard output.
func (a *app) style() view.Style { return view.StyleOf(cmp.Or(a.screen, a.stdout)) }

// print writes text that is already clean to standard output.
func (a *app) print(text string) error {
	_, err := io.WriteString(a.stdout, text)
	return err
}

// printJSON writes the one document of a reading command.
func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// notice writes a line such as "warning: KEY: message" to standard error. It is
// safe during a run, from any goroutine.
func (a *app) notice(label, key, message string) {
	if a.display != nil {
		a.display.Flush()
	}
	_, _ = io.WriteString(a.stderr, view.StyleOf(a.stderr).Notice(label, key, message))
}

func (a *app) note(message string) { a.notice("note", "", message) }

func (a *app) warn(err error) { a.notice("warning", "", explain(err)) }

func (a *app) warnf(format string, args ...any) {
	a.notice("warning", "", fmt.Sprintf(format, args...))
}

func (a *app) logger() *slog.Logger {
	if !a.debug {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
}
