package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/internal/view"
)

func newKeysCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Manage who can read a stack's secrets",
		Long: `A stack's secrets are sealed for its recipients, each an age public key. Every
run needs the private key of one, in RECKON_KEY or in the file that
RECKON_KEY_FILE names.`,
		Example: `  reckon keys new
  reckon keys list -s shop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "new [FILE]",
		Short: "Make a key",
		Long:  "New makes a key in FILE, by default your own key file, and prints its public\nkey. It never replaces a file.",
		Example: `  reckon keys new
  reckon keys new ci-key.txt`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.newKey(args) },
	}, &cobra.Command{
		Use:   "list",
		Short: "List a stack's recipients, or with no stack, show your public key",
		Example: `  reckon keys list
  reckon keys list -s shop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listKeys(cmd.Context()) },
	}, withDryRun(&cobra.Command{
		Use:     "add RECIPIENT...",
		Short:   "Let more keys read a stack's secrets, past ones too",
		Example: `  reckon keys add -s shop "$CI_PUBLIC_KEY"`,
		Args:    cobra.MatchAll(cobra.MinimumNArgs(1), publicKeys),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeKeys(cmd, workspace.KeyChange{Add: args})
		},
	}), withDryRun(&cobra.Command{
		Use:   "remove RECIPIENT...",
		Short: "Shut keys out of a stack's future secrets",
		Long: `Remove drops recipients and rotates the data key. A removed key can still open
every secret that the journal already holds, so change those secrets too.`,
		Example: `  reckon keys remove -s shop "$OLD_PUBLIC_KEY"`,
		Args:    cobra.MatchAll(cobra.MinimumNArgs(1), publicKeys),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.changeKeys(cmd, workspace.KeyChange{Remove: args})
			if err == nil {
				a.note("a removed key can still open the secrets that were stored before now; change them, and apply")
			}
			return err
		},
	}), withDryRun(&cobra.Command{
		Use:     "rotate",
		Short:   "Seal a stack's future secrets with a new data key",
		Example: `  reckon keys rotate -s shop`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.changeKeys(cmd, workspace.KeyChange{Rotate: true})
		},
	}))
	return cmd
}

func withDryRun(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("dry-run", false, "show the recipients that it would leave, and change nothing")
	return cmd
}

// publicKeys quotes no argument, since one might be a private key.
func publicKeys(_ *cobra.Command, args []string) error {
	for i := range args {
		args[i] = strings.TrimSpace(args[i])
		if strings.Contains(strings.ToUpper(args[i]), "AGE-SECRET-KEY-") {
			return fmt.Errorf("argument %d is a private key; give its public key, which 'reckon keys list' shows its owner", i+1)
		}
		if _, err := age.ParseX25519Recipient(args[i]); err != nil {
			return fmt.Errorf("argument %d is not a whole age public key, which is 62 characters that start with age1", i+1)
		}
	}
	return nil
}

// changeKeys makes a change to the stack's keys, or with --dry-run shows its result.
func (a *app) changeKeys(cmd *cobra.Command, change workspace.KeyChange) error {
	ctx := cmd.Context()
	dryRun, _ := cmd.Flags().GetBool("dry-run")
	return a.withStack(ctx, workspace.Access{Write: !dryRun}, func(stack *workspace.Stack) error {
		if !dryRun {
			return a.run(stack, func() (engine.Result, error) { return stack.ChangeKeys(ctx, change) })
		}
		planned, err := stack.PlanKeys(change)
		if err != nil {
			return err
		}
		doc := keysDocument{Yours: planned.Own, Stack: stack.Name(), Generation: planned.Generation, Recipients: planned.Recipients}
		return a.printKeys(doc, doc.text("would seal"))
	})
}

type keysDocument struct {
	// Yours is the public key of the key in use, or of one just made in File.
	Yours      string   `json:"publicKey,omitempty"`
	File       string   `json:"file,omitempty"`
	Stack      string   `json:"stack,omitempty"`
	Generation int      `json:"dataKey,omitempty"`
	Recipients []string `json:"recipients,omitempty"`
}

// newKeyPath returns the file that is named, or else the user's own key file.
func newKeyPath(args []string) (string, error) {
	if len(args) == 1 {
		return args[0], nil
	}
	return store.KeyFile()
}

func (a *app) newKey(args []string) error {
	path, err := newKeyPath(args)
	if err != nil {
		return err
	}
	if path == "-" {
		return errors.New("a private key is never printed; name a file for it")
	}
	key, err := store.NewKey(path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a key is never replaced; name another file, or see your public key with 'reckon keys list'", path)
	}
	if err != nil {
		return err
	}
	if len(args) == 0 && os.Getenv("RECKON_KEY") != "" {
		a.warnf("RECKON_KEY is set, and is used in place of this file")
	}
	if a.json() {
		return a.printJSON(keysDocument{Yours: key.Recipient().String(), File: path})
	}
	a.note("the key is in " + path + "; keep it secret, and keep a copy. Its public key is:")
	return a.print(key.Recipient().String() + "\n")
}

// listKeys shows the stack's recipients, or with no stack, the user's public key.
func (a *app) listKeys(ctx context.Context) error {
	if a.stack == "" {
		return a.printOwnKey()
	}
	return a.withStack(ctx, workspace.Access{}, func(stack *workspace.Stack) error {
		present := stack.Keys()
		doc := keysDocument{Yours: present.Own, Stack: stack.Name(), Generation: present.Generation, Recipients: present.Recipients}
		return a.printKeys(doc, doc.text("seals"))
	})
}

func (a *app) printOwnKey() error {
	key, err := store.FindKey()
	if errors.Is(err, store.ErrNoKey) {
		return fmt.Errorf("%w; make one with 'reckon keys new'", err)
	}
	if err != nil {
		return err
	}
	publicKey := key.Recipient().String()
	return a.printKeys(keysDocument{Yours: publicKey}, publicKey+"\n")
}

func (a *app) printKeys(doc keysDocument, text string) error {
	if a.json() {
		return a.printJSON(doc)
	}
	return a.print(text)
}

func (doc keysDocument) text(seals string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Stack %s %s its secrets with data key %d, for:\n", doc.Stack, seals, doc.Generation)
	for _, r := range doc.Recipients {
		if r == doc.Yours {
			r += "  (yours)"
		}
		fmt.Fprintf(&b, "  %s\n", view.Clean(r))
	}
	if doc.Yours != "" && !slices.Contains(doc.Recipients, doc.Yours) {
		fmt.Fprintf(&b, "Your key is not among them. One of them can add it:\n  reckon keys add -s %s %s\n", doc.Stack, doc.Yours)
	}
	return b.String()
}
