package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/snapshot"
)

var writeSamples = flag.Bool("write-samples", false, "write the stored samples of a format that is not released yet")

// writeSampleOfFormat3 stores a signed stack whose first run was detached and resumed, and whose
// last is still detached.
func writeSampleOfFormat3(t *testing.T, folder string) {
	u := newUser(t)
	keys := newKeyring(u)
	identity, err := age.GenerateX25519Identity()
	u.check(err)
	u.env = append(u.env, "RECKON_STACK=shop", "RECKON_SIGN_KEY="+keys.runner, "RECKON_KEY="+identity.String())
	u.write("one.yaml", localSpec(`id: one, attributes: {kind: Value, value: 1}`))
	u.write("two.yaml", localSpec(`id: two, attributes: {kind: Value, value: 2}`))
	u.ok("apply", "-f", "one.yaml", "-y", "--detach")
	u.ok("resume", "--sign-key", keys.agent)
	u.ok("apply", "-f", "two.yaml", "-y", "--detach")
	state, err := u.replayed().MarshalBinary()
	u.check(err)
	signers, err := os.ReadFile(keys.signers)
	u.check(err)
	u.check(os.MkdirAll(folder, 0o755))
	for name, content := range map[string][]byte{
		"export.reckon": []byte(u.ok("export", "-").stdout), "state.bin": state, "signers": signers, "key.txt": []byte(identity.String() + "\n"),
	} {
		u.check(os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
}

// The signatures cover a digest of the state, so this also holds that digest to what it was.
func TestTheStoredSampleOfFormat3OpensVerifiesAndIsFinished(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(repoRoot, "internal", "rigs", "e2e", "testdata", "format3")
	if *writeSamples {
		writeSampleOfFormat3(t, folder)
	}
	u := newUser(t)
	u.env = append(u.env, "RECKON_STACK=shop", "RECKON_KEY_FILE="+filepath.Join(folder, "key.txt"))
	signers := filepath.Join(folder, "signers")
	u.ok("restore", filepath.Join(folder, "export.reckon"))
	u.ok("verify", "--signers", signers).mustSay(t, "runner@example.com, agent@example.com")

	stored, err := os.ReadFile(filepath.Join(folder, "state.bin"))
	u.check(err)
	var checkpoint snapshot.State
	u.check(checkpoint.UnmarshalBinary(stored))
	got, err := checkpoint.Digest()
	u.check(err)
	want, err := u.replayed().Digest()
	u.check(err)
	if stored[0] != 3 || got != want {
		t.Errorf("the stored state has format %d and the digest %s, and the replay has %s", stored[0], got, want)
	}
	u.shows(u.ok("resume", "--signers", signers), "1 created", "1 deleted")
}
