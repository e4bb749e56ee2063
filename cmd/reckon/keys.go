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
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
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
			return a.setKeys(cmd, false, func(now []string, _ string) ([]string, error) { return slices.Concat(now, args), nil })
		},
	}), withDryRun(&cobra.Command{
		Use:   "remove RECIPIENT...",
		Short: "Shut keys out of a stack's future secrets",
		Long: `Remove drops recipients and rotates the data key. A removed key can still open
every secret that the journal already holds, so change those secrets too.`,
		Example: `  reckon keys remove -s shop "$OLD_PUBLIC_KEY"`,
		Args:    cobra.MatchAll(cobra.MinimumNArgs(1), publicKeys),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.setKeys(cmd, true, func(now []string, mine string) ([]string, error) { return withoutRecipients(now, args, mine) })
			if err == nil {
				a.notice("note", "", "a removed key can still open the secrets that were stored before now; change them, and apply")
			}
			return err
		},
	}), withDryRun(&cobra.Command{
		Use:     "rotate",
		Short:   "Seal a stack's future secrets with a new data key",
		Example: `  reckon keys rotate -s shop`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.setKeys(cmd, true, func(now []string, _ string) ([]string, error) { return now, nil })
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

func withoutRecipients(now, gone []string, mine string) ([]string, error) {
	for _, r := range gone {
		switch {
		case !slices.Contains(now, r):
			return nil, fmt.Errorf("%s is not a recipient of this stack; 'reckon keys list' shows who is", r)
		case r == mine:
			return nil, fmt.Errorf("%s is the key in use; remove it with another of the stack's keys, which proves that one works", r)
		}
	}
	return slices.DeleteFunc(slices.Clone(now), func(r string) bool { return slices.Contains(gone, r) }), nil
}

// setKeys records the recipients that change makes of the present ones.
func (a *app) setKeys(cmd *cobra.Command, rotate bool, change func(now []string, mine string) ([]string, error)) (err error) {
	ctx := cmd.Context()
	dryRun, _ := cmd.Flags().GetBool("dry-run")
	s, err := a.open(ctx, access{locked: !dryRun})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if _, err := s.Keyring(); err != nil {
		return err
	}
	mine, err := ownRecipient()
	if err != nil {
		return err
	}
	recipients, err := change(s.State().Keys().Recipients, mine)
	if err != nil {
		return err
	}
	if dryRun {
		doc := keysDocument{Yours: mine, Stack: s.name, Generation: s.State().Keys().Generation, Recipients: slices.Compact(slices.Sorted(slices.Values(recipients)))}
		if rotate {
			doc.Generation++
		}
		return a.printKeys(doc, doc.text("would seal"))
	}
	return a.run(ctx, s, func(ctx context.Context) (engine.Result, error) {
		return s.SetKeys(ctx, recipients, rotate, a.actor(ctx))
	})
}

func ownRecipient() (string, error) {
	key, err := store.FindKey()
	if err != nil {
		return "", err
	}
	return key.Recipient().String(), nil
}

type keysDocument struct {
	// Yours is the public key of the key in use, or of one just made in File.
	Yours      string   `json:"publicKey,omitempty"`
	File       string   `json:"file,omitempty"`
	Stack      string   `json:"stack,omitempty"`
	Generation int      `json:"dataKey,omitempty"`
	Recipients []string `json:"recipients,omitempty"`
}

func (a *app) newKey(args []string) (err error) {
	var path string
	if len(args) == 1 {
		path = args[0]
	} else if path, err = store.KeyFile(); err != nil {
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
	a.notice("note", "", "the key is in "+path+"; keep it secret, and keep a copy. Its public key is:")
	return a.print(key.Recipient().String() + "\n")
}

func (a *app) listKeys(ctx context.Context) error {
	mine, err := ownRecipient()
	if errors.Is(err, store.ErrNoKey) && a.stack == "" {
		return fmt.Errorf("%w; make one with 'reckon keys new'", err)
	} else if err != nil && !errors.Is(err, store.ErrNoKey) {
		return err
	}
	doc, text := keysDocument{Yours: mine}, mine+"\n"
	if a.stack != "" {
		s, err := a.openStored(ctx, access{})
		if err != nil {
			return err
		}
		state, err := snapshot.Load(ctx, s.Log, s.Checkpoints)
		if err = errors.Join(err, s.Close()); err != nil {
			return err
		}
		doc.Stack, doc.Generation, doc.Recipients = s.Name, state.Keys().Generation, state.Keys().Recipients
		text = doc.text("seals")
	}
	return a.printKeys(doc, text)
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

func (a *app) noteNewKey(path string) {
	a.notice("note", "", "a key for sealing secrets was made in "+path+"; keep a copy, since no run can do without it")
}
