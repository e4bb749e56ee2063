package load

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/spec/internal/chart"
	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
	"github.com/reckon/reckon/engine/spec/internal/sops"
	"github.com/reckon/reckon/journal/resource"
)

// kustomization is one build of a kustomization. It is also the file system that
// kustomize reads: the disk, with SOPS files decrypted and helmCharts rendered.
type kustomization struct {
	filesys.FileSystem
	ctx     context.Context //nolint:containedctx // kustomize passes none to its file system
	file    string
	fetcher *chart.Fetcher
	// contrast is as in [spec.Env].
	contrast bool

	// rendered holds the manifests of charts, by a path that is on no disk.
	rendered map[string][]byte
	// decrypted holds the documents of SOPS files, with their secrets marked.
	decrypted []resource.Body
	// failure is why a file could not be read. Kustomize would only say that it is missing.
	failure error
	// inputs sums up all that was read. It stands for the documents if they are unsteady.
	inputs   []string
	unsteady bool

	documents          []parsed
	problems, warnings spec.Problems
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

func (f *files) kustomize(ctx context.Context, file string, contrast bool) *kustomization {
	k := &kustomization{
		FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, file: file, fetcher: &f.fetcher, contrast: contrast, rendered: map[string][]byte{},
	}
	pos := spec.Pos{File: file}
	dir := filepath.Dir(file)
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(k, dir)
	if k.failure != nil {
		err = k.failure
	}
	if err != nil {
		var redactor resource.Redactor
		for _, doc := range k.decrypted {
			redactor.Learn(doc)
		}
		k.problems.Addf(pos, "", "%s", redactor.Redact(err.Error()))
		return k
	}

	for _, r := range built.Resources() {
		text, err := r.AsYAML()
		if err != nil {
			k.problems.Addf(pos, r.GetName(), "%v", err)
			continue
		}
		result := document.Parse(file, text)
		k.problems = append(k.problems, result.Problems...)
		for _, doc := range result.Documents {
			k.documents = append(k.documents, parsed{Node: document.At(pos, doc.Value), dir: absolute(dir), secrets: k.secretsOf(manifest.Map(doc.Value))})
		}
	}
	return k
}

// secretsOf returns the decrypted documents as sources of secrecy for one result. In
// one that it may have come from, secrets count by their place too, and not only by
// their text.
func (k *kustomization) secretsOf(result resource.Body) (sources []resource.Body) {
	h := manifest.HeadOf(result)
	for _, doc := range k.decrypted {
		from := manifest.HeadOf(resource.RevealBody(doc))
		if from.Kind != h.Kind || !strings.Contains(h.Name, from.Name) {
			doc = resource.Body{"(another object)": doc}
		}
		sources = append(sources, doc)
	}
	return sources
}

// CleanedAbs implements [filesys.FileSystem].
func (k *kustomization) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := k.rendered[path]; ok {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return k.FileSystem.CleanedAbs(path)
}

// ReadFile implements [filesys.FileSystem].
func (k *kustomization) ReadFile(path string) ([]byte, error) {
	if text, ok := k.rendered[path]; ok {
		return text, nil
	}
	data, err := k.readDecrypted(path)
	if err != nil || !isKustomization(filepath.Base(path)) {
		return data, err
	}
	data, err = k.withChartsRendered(path, data)
	if err != nil {
		k.failure = err
	}
	return data, err
}

func (k *kustomization) readDecrypted(path string) ([]byte, error) {
	data, err := k.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if strings.Contains(string(data), "ENC[") {
		data, err = k.decrypt(path, data)
		if err != nil {
			k.failure = fmt.Errorf("%s: %w", path, err)
			return nil, k.failure
		}
	}
	k.inputs = append(k.inputs, fmt.Sprintf("%x", sha256.Sum256(data)))
	return data, nil
}

func (k *kustomization) decrypt(path string, data []byte) ([]byte, error) {
	encrypted := document.Parse(path, data).Documents
	if !sops.AnyEncrypted(encrypted) {
		return data, nil
	}
	// Any other file is data for a generator, and may be meant to stay encrypted.
	if manifest.Get(encrypted[0].Value, "kind") == nil {
		k.warnings.Addf(spec.Pos{File: path}, "", "it is encrypted with SOPS and is no manifest, so it is deployed encrypted")
		return data, nil
	}
	text, docs, err := sops.Decrypt(k.ctx, data, encrypted)
	for _, doc := range docs {
		k.decrypted = append(k.decrypted, manifest.Map(doc.Value))
	}
	return text, err
}
