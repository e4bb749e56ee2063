package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// configMapsLabel tells the benchmark's ConfigMaps from those that tools and controllers add.
const configMapsLabel = "bench"

// documentSeparator starts each document of a file.
const documentSeparator = "---\n"

// filler makes a ConfigMap's value 1 KiB. It compresses well, or a Helm release would outgrow its Secret.
var filler = strings.Repeat("0123456789abcdef", 64)

// configMapFile returns n ConfigMaps in YAML. The first has one revision and the others another.
func configMapFile(n int, first, others string) []byte {
	var file bytes.Buffer
	for i := range n {
		revision := others
		if i == 0 {
			revision = first
		}
		fmt.Fprintf(&file, "%sapiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  labels:\n    %s: x\ndata:\n  revision: %s\n  filler: %q\n",
			documentSeparator, configMapName(i), configMapsLabel, revision, filler)
	}
	return file.Bytes()
}

func configMapName(i int) string { return fmt.Sprintf("settings-%d", i) }

// configMaps is the contender that takes n ConfigMaps through all five cases.
func configMaps(d deployer, variant string, n int) contender {
	return contender{tool: d.tool, variant: variant, steps: func(at *site) ([]step, error) {
		apply := func(name, first, others string) step {
			want := map[string]int{first: 1}
			if n > 1 {
				want[others] += n - 1
			}
			return step{
				name:     name,
				before:   func() error { return at.writeManifests(nil, configMapFile(n, first, others)) },
				commands: d.commands(at, name, []string{restFile}),
				check:    func(ctx context.Context) error { return at.checkRevisions(ctx, want) },
			}
		}
		return []step{
			apply(create, "a", "a"), apply(noChange, "a", "a"), apply(changeOne, "b", "a"), apply(changeAll, "c", "c"),
			{
				name: remove, commands: d.commands(at, remove, []string{restFile}),
				check: func(ctx context.Context) error { return at.checkRevisions(ctx, nil) },
			},
		}, nil
	}}
}

// checkRevisions compares how many ConfigMaps the server has of each revision.
func (s *site) checkRevisions(ctx context.Context, want map[string]int) error {
	list, err := s.cluster.Client.CoreV1().ConfigMaps(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: configMapsLabel})
	if err != nil {
		return err
	}
	got := map[string]int{}
	for _, item := range list.Items {
		got[item.Data["revision"]]++
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the server has ConfigMaps of the revisions %v, want %v", got, want)
	}
	return nil
}
