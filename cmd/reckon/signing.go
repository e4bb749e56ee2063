package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/journal/sign"
)

// keyText matches the start of an SSH key, which no file's name looks like.
var keyText = regexp.MustCompile(`^\s*(-----BEGIN |(ssh|ecdsa|sk)-\S+ AAAA)`)

// readSignKey returns the key of --sign-key or of the environment, or nil. It is read only by
// a command that writes, so that one which reads needs no ssh-agent.
func (a *app) readSignKey() (*sign.Key, error) {
	given := cmp.Or(a.signKey, os.Getenv("RECKON_SIGN_KEY"))
	if given == "" {
		return nil, nil
	}
	text := []byte(given)
	name := "that was given as text"
	if !keyText.MatchString(given) {
		var err error
		name = given
		text, err = os.ReadFile(given)
		if err != nil {
			// A key that has lost its first line must not be printed as a file's name.
			return nil, fmt.Errorf("the signing key is neither an SSH key nor a file that can be read: %w", errors.Unwrap(err))
		}
	}
	key, err := sign.ParseKey(text, os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, fmt.Errorf("the signing key %s: %w", name, err)
	}
	return key, nil
}

// signersFlag is the file of --signers.
type signersFlag struct{ path string }

func (f *signersFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "signers", "", "a `file` that lists the trusted keys, in git's allowed_signers format")
}

// read returns the list, or nil if the flag was not given.
func (f *signersFlag) read(cmd *cobra.Command) (*sign.Signers, error) {
	if !cmd.Flags().Changed("signers") {
		return nil, nil
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, fmt.Errorf("read the signers: %w", err)
	}
	return sign.ParseSigners(f.path, text)
}

func newRequireSignatureCommand(a *app) *cobra.Command {
	var list signersFlag
	cmd := &cobra.Command{
		Use:   "require-signature --signers FILE",
		Short: "Make every run of the stack need a listed signer",
		Long: `Require-signature copies a list of signers into the stack's journal, in place of
any other. This run and every later one must be signed by one of them. List more
than one key, since only a listed key can change the list.`,
		Example: `  reckon policy require-signature -s shop --signers allowed_signers --sign-key ~/.ssh/id_ed25519`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			signers, err := list.read(cmd)
			if err != nil {
				return err
			}
			return a.withStack(ctx, workspace.Access{Write: true, Create: true}, func(stack *workspace.Stack) error {
				return a.run(stack, func() (engine.Result, error) { return stack.RequireSignature(ctx, signers) })
			})
		},
	}
	list.add(cmd)
	_ = cmd.MarkFlagRequired("signers") // The flag exists.
	return cmd
}

func newAllowUnsignedCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "allow-unsigned",
		Short:   "Stop requiring a signature, by a signed run that stays in the history",
		Example: `  reckon policy allow-unsigned -s shop --sign-key ~/.ssh/id_ed25519`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return a.withStack(ctx, workspace.Access{Write: true}, func(stack *workspace.Stack) error {
				return a.run(stack, func() (engine.Result, error) { return stack.AllowUnsigned(ctx) })
			})
		},
	}
}
