package sign_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/journal/sign"
)

var hash = sha256.Sum256([]byte("an entry"))

// keygen is OpenSSH's ssh-keygen, in a folder of its own.
type keygen struct {
	t   *testing.T
	dir string
}

func newKeygen(t *testing.T) keygen { return keygen{t, t.TempDir()} }

// run gives ssh-keygen the text that is signed as its standard input.
func (k keygen) run(args ...string) []byte {
	k.t.Helper()
	cmd := exec.CommandContext(k.t.Context(), testenv.Program(k.t, "ssh-keygen"), args...)
	var complaint bytes.Buffer
	cmd.Dir = k.dir
	cmd.Env = []string{"HOME=" + k.dir}
	cmd.Stdin = strings.NewReader(hex.EncodeToString(hash[:]))
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		k.t.Fatalf("ssh-keygen %q: %v: %s%s", args, err, printed, &complaint)
	}
	return printed
}

func (k keygen) read(name string) []byte { return must(os.ReadFile(filepath.Join(k.dir, name))) }

func (k keygen) write(name string, content []byte) {
	if err := os.WriteFile(filepath.Join(k.dir, name), content, 0o600); err != nil {
		k.t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOpenSSHAndReckonAcceptEachOthersSignatures(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		k := newKeygen(t)
		k.run("-q", "-t", kind, "-N", "", "-f", "key")
		k.write("signers", append([]byte("ci "), k.read("key.pub")...))
		key := must(sign.ParseKey(k.read("key"), ""))
		k.write("ours", pem.EncodeToMemory(&pem.Block{Type: "SSH SIGNATURE", Bytes: must(key.Sign(hash))}))
		k.run("-Y", "verify", "-f", "signers", "-I", "ci", "-n", sign.Namespace, "-s", "ours")

		theirs, _ := pem.Decode(k.run("-Y", "sign", "-f", "key", "-n", sign.Namespace))
		signer := must(sign.Check(theirs.Bytes, hash))
		if listed := string(k.run("-l", "-f", "key.pub")); !strings.Contains(listed, sign.Fingerprint(signer)) {
			t.Errorf("the signer is %s, and the key is %s", sign.Fingerprint(signer), listed)
		}
		if _, err := sign.Check(theirs.Bytes, sha256.Sum256([]byte("another entry"))); err == nil {
			t.Errorf("%s: the signature fits another entry", kind)
		}
		ofCommit, _ := pem.Decode(k.run("-Y", "sign", "-f", "key", "-n", "git"))
		if _, err := sign.Check(ofCommit.Bytes, hash); err == nil {
			t.Errorf("%s: a signature for git was taken", kind)
		}
	}
}

func TestWhoAListLetsSign(t *testing.T) {
	k := newKeygen(t)
	k.run("-q", "-t", "ed25519", "-N", "", "-f", "key")
	public := must(sign.ParseKey(k.read("key"), "")).Public()
	at := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
	for line, want := range map[string]string{
		`ci`:                             "ci",
		`"the pipeline"`:                 "the pipeline",
		`ci namespaces="git,reckon"`:     "ci",
		`ci namespaces="git"`:            "may use only in the namespaces",
		`ci namespaces="*,!reckon"`:      "may use only in the namespaces",
		`ci valid-after="20260101Z"`:     "ci",
		`ci valid-before="20260101Z"`:    "was not valid",
		`ci valid-after="202607011200Z"`: "was not valid",
		`ci cert-authority`:              "is not among the signers",
	} {
		got, err := must(sign.ParseSigners("signers", append([]byte(line+" "), k.read("key.pub")...))).Find(public, at)
		refusedRightly := err != nil && len(want) > len("the pipeline") && strings.Contains(err.Error(), want)
		if got != want && !refusedRightly {
			t.Errorf("%s: got %q and %v, want %q", line, got, err, want)
		}
	}
}

func TestFilesMayBeSavedAsOnWindows(t *testing.T) {
	k := newKeygen(t)
	k.run("-q", "-t", "ed25519", "-N", "", "-f", "key")
	withCRLF := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }
	for name, save := range map[string]func([]byte) ([]byte, error){
		"UTF-8 with a mark": unicode.UTF8BOM.NewEncoder().Bytes,
		"UTF-16":            unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes,
	} {
		key := must(sign.ParseKey(must(save(withCRLF(k.read("key")))), ""))
		list := append([]byte("# Our pipeline\n\nci "), k.read("key.pub")...)
		if got, err := must(sign.ParseSigners("signers", must(save(withCRLF(list))))).Find(key.Public(), time.Now()); got != "ci" {
			t.Errorf("%s: the signer is %q: %v", name, got, err)
		}
	}
}

func TestSSHAgentSignsWithACertificateOfALockedKey(t *testing.T) {
	k := newKeygen(t)
	k.run("-q", "-t", "ed25519", "-N", "", "-f", "authority")
	k.run("-q", "-t", "ed25519", "-N", "", "-f", "key")
	k.run("-q", "-s", "authority", "-I", "pipeline", "-n", "ci@example.com", "key.pub")
	socket := filepath.Join(must(os.MkdirTemp("", "agent")), "socket") // A socket's path must be short.
	t.Cleanup(func() { _ = os.RemoveAll(filepath.Dir(socket)) })
	agent := exec.CommandContext(t.Context(), testenv.Program(t, "ssh-agent"), "-D", "-a", socket)
	printed := must(agent.StdoutPipe())
	if err := agent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = agent.Wait() })
	must(printed.Read(make([]byte, 1))) // It prints once it listens.

	if _, err := sign.ParseKey(k.read("key.pub"), socket); err == nil || !strings.Contains(err.Error(), "ssh-add") {
		t.Errorf("an agent with no key gave %v", err)
	}
	add := exec.CommandContext(t.Context(), testenv.Program(t, "ssh-add"), filepath.Join(k.dir, "key"))
	add.Env = []string{"SSH_AUTH_SOCK=" + socket}
	must(add.CombinedOutput())
	k.run("-q", "-p", "-N", "a passphrase", "-f", "key")

	list := "*@example.com cert-authority " + string(k.read("authority.pub")) + "plain " + string(k.read("key.pub"))
	signers := must(sign.ParseSigners("signers", []byte(list)))
	for file, want := range map[string]string{"key": "plain", "key.pub": "plain", "key-cert.pub": "ci@example.com"} {
		signature := must(must(sign.ParseKey(k.read(file), socket)).Sign(hash))
		if got, err := signers.Find(must(sign.Check(signature, hash)), time.Now()); got != want {
			t.Errorf("%s signs as %q, want %q: %v", file, got, want, err)
		}
	}
}
