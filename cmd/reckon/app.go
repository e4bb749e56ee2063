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
	"github.com/reckon/reckon/internal/view"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	interrupts     interrupts
	// display shows the events of a run. It is set before a command starts.
	display *display.Display

	// project is nil if there is no reckon.yaml.
	project *project.File

	// The global flags.
	projectFile                    string
	stack, state, nats             string
	kubeconfig, context, namespace string
	output                         string
	operator, message              string
	stateReplicas                  int
	lockTimeout                    time.Duration
	debug                          bool
	natsAuth                       natsconn.Options

	// forceConflicts is a flag of the commands that write an input.
	forceConflicts bool
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&a.stack, "stack", "s", "", "the stack, as `[tenant/][project/]name` ($RECKON_STACK)")
	flags.StringVar(&a.projectFile, "project", "", "the project `file`; by default reckon.yaml in this folder, if there is one")
	flags.StringVar(&a.state, "state", "", "the `folder` or nats:// URL that holds the journals ($RECKON_STATE)")
	flags.IntVar(&a.stateReplicas, "state-replicas", 0, "the `number` of NATS servers that keep a nats:// state; by default as before, or 1")
	flags.StringVar(&a.nats, "nats", "", "the `URL` of the NATS server that events go to ($RECKON_NATS)")
	a.addNATSFlags(flags)
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "the kubeconfig `file`, as for kubectl")
	flags.StringVar(&a.context, "context", "", "the `name` of a kubeconfig context")
	flags.StringVarP(&a.namespace, "namespace", "n", "", "the `namespace` of objects that name none; by default the stack's own, else the context's")
	flags.StringVarP(&a.output, "output", "o", textFormat, "the output `format`: text, json, or one that the command's help names")
	flags.StringVar(&a.operator, "operator", "", "the `name` to record as a run's operator; by default the CI actor or the user ($RECKON_OPERATOR)")
	flags.StringVarP(&a.message, "message", "m", "", "the `text` to record as the reason for a run")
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
	a.readEnvironment()
	a.display = display.New(a.stdout, a.displayMode())
	return errors.Join(checkFormat(cmd, a.output), a.readProject(cmd))
}

func (a *app) displayMode() display.Mode {
	switch {
	case a.json():
		return display.JSON
	case a.debug: // log lines would tear the moving block
		return display.Lines
	}
	return display.Live
}

func (a *app) readEnvironment() {
	for variable, value := range map[string]*string{
		"RECKON_STACK": &a.stack, "RECKON_STATE": &a.state, "RECKON_NATS": &a.nats, "RECKON_OPERATOR": &a.operator,
	} {
		*value = cmp.Or(*value, os.Getenv(variable))
	}
}

// json reports whether -o json was given.
func (a *app) json() bool { return a.output == jsonFormat }

// style is that of standard output.
func (a *app) style() view.Style { return view.StyleOf(a.stdout) }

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

func (a *app) warnf(format string, args ...any) {
	a.notice("warning", "", fmt.Sprintf(format, args...))
}

func (a *app) logger() *slog.Logger {
	if !a.debug {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
}
