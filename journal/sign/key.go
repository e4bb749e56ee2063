package sign

import (
	"errors"
	"fmt"
	"io"
	"net"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// ParseKey reads a private SSH key. Given a public key, a certificate, or a private key that
// has a passphrase, it has the ssh-agent at agentSocket sign.
func ParseKey(text []byte, agentSocket string) (*Key, error) {
	text = plainText(text)
	signer, err := ssh.ParsePrivateKey(text)
	if err == nil {
		return NewKey(signer), nil
	}
	public, _, _, _, errPublic := ssh.ParseAuthorizedKey(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey == nil {
			return nil, errors.New("the key has a passphrase; add it to ssh-agent, and give its public half")
		}
		public = locked.PublicKey
	} else if errPublic != nil {
		return nil, errors.New("it is not an SSH key; make one with: ssh-keygen -t ed25519")
	}
	if agentSocket == "" {
		return nil, errors.New("only ssh-agent can sign with this key, and SSH_AUTH_SOCK is not set; start an agent, or give a private key with no passphrase")
	}
	held := agentSigner{socket: agentSocket, public: public}
	if err := held.use(func(ssh.AlgorithmSigner) error { return nil }); err != nil {
		return nil, err
	}
	return NewKey(held), nil
}

// agentSigner asks ssh-agent for each signature, on a connection of its own, so that it
// outlasts a restart of that.
type agentSigner struct {
	socket string
	public ssh.PublicKey
}

func (s agentSigner) PublicKey() ssh.PublicKey { return s.public }

func (s agentSigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s agentSigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	err = s.use(func(signer ssh.AlgorithmSigner) (err error) {
		signature, err = signer.SignWithAlgorithm(random, data, algorithm)
		return err
	})
	return signature, err
}

func (s agentSigner) use(sign func(ssh.AlgorithmSigner) error) error {
	conn, err := net.Dial("unix", s.socket) //nolint:noctx // A local socket answers or refuses at once.
	if err != nil {
		return fmt.Errorf("reach ssh-agent: %w", err)
	}
	defer conn.Close()
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		return fmt.Errorf("ask ssh-agent for its keys: %w", err)
	}
	for _, signer := range signers {
		if able, ok := signer.(ssh.AlgorithmSigner); ok && sameKey(signer.PublicKey(), s.public) {
			return sign(able)
		}
	}
	return fmt.Errorf("ssh-agent does not hold the key %s; add it with ssh-add", Fingerprint(s.public))
}
