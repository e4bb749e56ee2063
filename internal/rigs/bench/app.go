package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/internal/rigs/testcluster"
)

// app is a real application's objects in YAML, divided as kubectl and Helm need them.
type app struct {
	first [][]byte // CRDs and Namespaces
	rest  [][]byte
}

func readApp(dir string) (*app, error) {
	a := &app{}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			return err
		}
		if err := a.read(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	if err == nil && len(a.rest) == 0 {
		err = fmt.Errorf("%s holds no manifests", dir)
	}
	return a, err
}

func (a *app) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var object unstructured.Unstructured
		switch err := decoder.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case object.IsList():
			if err := object.EachListItem(a.add); err != nil {
				return err
			}
		case len(object.Object) > 0:
			if err := a.add(&object); err != nil {
				return err
			}
		}
	}
}

func (a *app) add(object runtime.Object) error {
	document, err := yaml.Marshal(object)
	if kind := object.GetObjectKind().GroupVersionKind().Kind; kind == "CustomResourceDefinition" || kind == "Namespace" {
		a.first = append(a.first, document)
	} else {
		a.rest = append(a.rest, document)
	}
	return err
}

func (a *app) contender(d deployer) contender {
	files := []string{restFile}
	if len(a.first) > 0 {
		files = []string{firstFile, restFile}
	}
	return contender{tool: d.tool, steps: func(at *site) ([]step, error) {
		// kubectl get fails if any of the objects is missing.
		check := func(ctx context.Context) error {
			_, err := at.output(ctx, withFiles(files, "kubectl", "get", "-o", "name", "--cache-dir=check-cache", "--kubeconfig=direct")...)
			return err
		}
		separator := []byte(documentSeparator)
		return []step{
				{name: create, commands: d.commands(at, create, files), check: check},
				{name: noChange, commands: d.commands(at, noChange, files), check: check},
			}, errors.Join(
				at.writeManifests(bytes.Join(a.first, separator), bytes.Join(a.rest, separator)),
				testcluster.WriteKubeconfig(filepath.Join(at.dir, "direct"), at.cluster.Config, at.namespace),
			)
	}}
}
