// Package sops decrypts files that were encrypted with SOPS. It runs the user's own
// sops, so every kind of key that works there works here, and no cloud's SDK is
// linked. What is decrypted is never written to a disk.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/journal/resource"
)

// cipherPrefix starts every value that SOPS has encrypted.
const cipherPrefix = "ENC[AES256_GCM,"

// Encrypted reports whether a document has to be decrypted before it is used. An
// object that an operator decrypts in the cluster has not.
func Encrypted(doc any) bool {
	forOperator := manifest.Text(doc, "kind") == "SopsSecret"
	hasMetadata := manifest.Get(doc, "sops", "mac") != nil && manifest.Get(doc, "sops", "version") != nil
	return hasMetadata && !forOperator
}

// AnyEncrypted reports whether any of a file's documents is [Encrypted].
func AnyEncrypted(docs []document.Node) bool {
	return slices.ContainsFunc(docs, func(doc document.Node) bool { return Encrypted(doc.Value) })
}

// Decrypt returns the text of a file in clear, and its documents. In these each value
// that was encrypted is a [resource.Secret]. encrypted is what data parses to.
func Decrypt(ctx context.Context, data []byte, encrypted []document.Node) (text []byte, docs []document.Node, err error) {
	text, err = run(ctx, document.Text(data))
	if err != nil {
		return nil, nil, err
	}

	// A parser's message is not passed on, since it might quote a secret.
	decrypted := document.Parse("", text)
	if decrypted.Problems != nil {
		return nil, nil, errors.New("what sops made of it is not YAML or JSON; check it with: sops decrypt")
	}
	// A document that holds nothing but the metadata of SOPS comes out empty.
	encrypted = slices.DeleteFunc(slices.Clone(encrypted), func(doc document.Node) bool { return len(manifest.Map(doc.Value)) == 1 })
	if len(decrypted.Documents) != len(encrypted) {
		return nil, nil, errors.New("some of its documents are not encrypted; keep those in a file of their own")
	}
	for i, doc := range encrypted {
		docs = append(docs, doc.With(mark(decrypted.Documents[i].Value, doc.Value)))
	}
	return text, docs, nil
}

func run(ctx context.Context, encrypted []byte) ([]byte, error) {
	program, err := exec.LookPath("sops")
	if err != nil {
		return nil, errors.New("it is encrypted with SOPS, and there is no sops on PATH to decrypt it; install sops")
	}

	// sops is given a copy, since the text may have come from a URL or a pipe, and
	// since it tells the format by the file's name.
	dir, err := os.MkdirTemp("", "reckon-sops-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	name := filepath.Join(dir, "encrypted.yaml")
	if bytes.HasPrefix(bytes.TrimSpace(encrypted), []byte("{")) {
		name = filepath.Join(dir, "encrypted.json")
	}
	if err := os.WriteFile(name, encrypted, 0o600); err != nil {
		return nil, err
	}

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, "--decrypt", name) //nolint:gosec // the user's own sops
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("sops could not decrypt it (%w); check that you have one of its keys, and that only sops has edited it:\n%s", err, strings.TrimSpace(stderr.String()))
	}
	return text, nil
}

// mark returns plain with each value made secret that is ciphertext in encrypted.
// Where the two differ in shape, it takes everything for secret.
func mark(plain, encrypted any) any {
	switch t := plain.(type) {
	case map[string]any:
		others := manifest.Map(encrypted)
		marked := make(map[string]any, len(t))
		for key, child := range t {
			marked[key] = mark(child, others[key])
		}
		return marked
	case []any:
		others, _ := encrypted.([]any)
		others = slices.DeleteFunc(slices.Clone(others), isComment)
		if len(others) != len(t) {
			others = make([]any, len(t))
		}
		marked := make([]any, len(t))
		for i, child := range t {
			marked[i] = mark(child, others[i])
		}
		return marked
	}
	if plain == nil || resource.Equal(plain, encrypted) {
		return plain
	}
	return resource.NewSecret(plain)
}

// isComment reports whether an item of a list is a comment, which SOPS stores as an item.
func isComment(item any) bool {
	text, _ := item.(string)
	return strings.HasPrefix(text, cipherPrefix) && strings.HasSuffix(text, ",type:comment]")
}
