package e2e

import (
	"crypto/ed25519"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
)

// keyring holds the paths of three private keys, and of a list of signers that has the first two.
type keyring struct {
	runner, agent, stranger, signers string
}

func newKeyring(u *user) keyring {
	u.t.Helper()
	generate := func(name string) (path, line string) {
		public, private, err := ed25519.GenerateKey(nil)
		u.check(err)
		block, err := ssh.MarshalPrivateKey(private, name)
		u.check(err)
		key, err := ssh.NewPublicKey(public)
		u.check(err)
		return u.write("keys/"+name, string(pem.EncodeToMemory(block))), name + "@example.com " + string(ssh.MarshalAuthorizedKey(key))
	}
	runner, runnerLine := generate("runner")
	agent, agentLine := generate("agent")
	stranger, _ := generate("stranger")
	return keyring{runner: runner, agent: agent, stranger: stranger, signers: u.write("keys/signers", runnerLine+agentLine)}
}
