package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal/resource"
)

// maxSetting bounds a value that is read from standard input.
const maxSetting = 1 << 20

func newConfigCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Read and write a stack's settings in reckon.yaml",
		Long: `Any input reads a setting as ${reckon:config.KEY}. A secret one is encrypted, so
reckon.yaml stays safe to commit. With set and unset, -s may be a glob.`,
		Example: `  reckon config set -s prod replicas 3
  reckon config list -s prod`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigSetCommand(a), newConfigUnsetCommand(a), newConfigGetCommand(a), newConfigListCommand(a))
	return cmd
}

// configStack returns the stack whose settings are meant, or "" for all.
func (a *app) configStack(all bool) (string, error) {
	switch {
	case a.project == nil:
		return "", fmt.Errorf("there is no %s in this folder; make one with 'reckon init', or name one with --project", project.FileName)
	case all:
		return "", nil
	}
	return a.stackOrPattern()
}

func newConfigSetCommand(a *app) *cobra.Command {
	var secret, asString, all bool
	cmd := &cobra.Command{
		Use:   "set KEY [VALUE]",
		Short: "Write a setting",
		Long: `Set reads the value from standard input if none is given, which keeps a secret out
of the shell's history. A plain whole number, true or false keeps that type.`,
		Example: `  reckon config set -s prod replicas 3
  reckon config set -s prod --secret db.password < password.txt`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeSettings,
		RunE: func(_ *cobra.Command, args []string) error {
			stack, err := a.configStack(all)
			if err != nil {
				return err
			}
			key := args[0]
			if key == "" || strings.ContainsAny(key, "{}= \t\n") {
				return errors.New(`a key cannot be empty or hold a brace, a space or "="; give the key and the value as two arguments`)
			}
			text, err := a.settingText(args[1:], secret)
			switch {
			case err != nil:
				return err
			case secret:
				return a.project.SetSecret(stack, key, text, a.ownKey)
			case asString:
				return a.project.Set(stack, key, text)
			}
			return a.project.Set(stack, key, settingValue(text))
		},
	}
	cmd.Flags().BoolVar(&secret, "secret", false, "encrypt the value for the stack's recipients; if it has none, your key becomes the first")
	cmd.Flags().BoolVar(&asString, "string", false, "keep the value as text, whatever it looks like")
	cmd.Flags().BoolVar(&all, "all-stacks", false, "write the default of every stack")
	return cmd
}

// settingValue reads a number or a boolean only if it would be written back the same.
func settingValue(text string) any {
	n, err := strconv.ParseInt(text, 10, 64)
	if err == nil && strconv.FormatInt(n, 10) == text {
		return n
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

// settingText returns the value that was given, or else reads one from standard input.
func (a *app) settingText(given []string, secret bool) (string, error) {
	if len(given) > 0 {
		return given[0], nil
	}
	file, isFile := a.stdin.(*os.File)
	if isFile && isTerminal(file) {
		if !secret {
			return "", errors.New("no value was given; put it after the key, or pipe it in")
		}
		_, _ = io.WriteString(a.stderr, "Value (not shown): ")
		text, err := term.ReadPassword(int(file.Fd())) //nolint:gosec // a file descriptor is small
		_, _ = io.WriteString(a.stderr, "\n")
		return string(text), err
	}
	data, err := io.ReadAll(io.LimitReader(a.stdin, maxSetting+1))
	switch {
	case err != nil:
		return "", err
	case len(data) == 0:
		return "", errors.New(`standard input is empty; to set an empty value, give "" after the key`)
	case len(data) > maxSetting:
		return "", errors.New("the value is larger than the limit of 1 MiB; keep it in a secret store, and refer to it with ref://")
	}
	// A single line comes from echo or an editor, and its line end is not meant.
	line := strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r")
	if !strings.Contains(line, "\n") {
		return line, nil
	}
	return string(data), nil
}

// ownKey returns the user's key, and makes one if there is none.
func (a *app) ownKey() (*age.X25519Identity, error) {
	key, err := store.FindKey()
	if !errors.Is(err, store.ErrNoKey) {
		return key, err
	}
	path, err := store.KeyFile()
	if err != nil {
		return nil, err
	}
	key, err = store.NewKey(path)
	if err != nil {
		return nil, err
	}
	a.showNotice(workspace.KeyMade{Path: path})
	return key, nil
}

func newConfigUnsetCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               "unset KEY",
		Short:             "Remove a setting",
		Example:           "  reckon config unset -s prod replicas",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeSettings,
		RunE: func(_ *cobra.Command, args []string) error {
			stack, err := a.configStack(all)
			if err != nil {
				return err
			}
			return a.project.Unset(stack, args[0])
		},
	}
	cmd.Flags().BoolVar(&all, "all-stacks", false, "remove the default of every stack")
	return cmd
}

// readingSettings completes a command that shows the stack's settings. A secret one
// is opened, which needs a key, only if it is to be shown.
func (a *app) readingSettings(cmd *cobra.Command, show func(values resource.Body, args []string) error) *cobra.Command {
	showSecrets := cmd.Flags().Bool("show-secrets", false, "print secret values in clear")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		stack, err := a.configStack(false)
		if err != nil {
			return err
		}
		settings := a.project.For(stack)
		values := resource.Body{}
		keys := args
		if len(keys) == 0 {
			keys = settings.Keys()
		}
		for _, key := range keys {
			_, isSecret := settings.Secrets[key]
			if isSecret && !*showSecrets {
				values[key] = resource.Sealed{}
				continue
			}
			values[key], err = settings.Get(key, store.FindKey)
			if err != nil {
				return err
			}
		}
		return show(resource.RevealBody(values), args)
	}
	return cmd
}

func newConfigGetCommand(a *app) *cobra.Command {
	return a.readingSettings(&cobra.Command{
		Use:               "get KEY",
		Short:             "Print one setting",
		Example:           "  reckon config get -s prod replicas",
		ValidArgsFunction: a.completeSettings,
		Args:              cobra.ExactArgs(1),
	}, func(values resource.Body, args []string) error { return a.printValue(args[0], values[args[0]]) })
}

func newConfigListCommand(a *app) *cobra.Command {
	return a.readingSettings(&cobra.Command{
		Use:     "list",
		Short:   "Print every setting that the stack sees",
		Example: "  reckon config list -s prod",
		Args:    cobra.NoArgs,
	}, func(values resource.Body, _ []string) error { return a.printValues("SETTING", values) })
}
