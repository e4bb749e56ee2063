package chart

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine/spec/internal/document"
	"github.com/reckon/reckon/engine/spec/internal/manifest"
)

// PostRenderer is a program that rewrites a chart's manifests, as in Helm 3: it reads
// them on standard input and prints those to deploy. It sees no hook, and nothing
// from crds/.
type PostRenderer struct {
	// Command is the program and its arguments. It is empty if there is none.
	Command []string
	// Dir is the folder that it runs in.
	Dir string
}

// postRender puts what the program prints in the place of the ordinary objects.
func (out *Output) postRender(ctx context.Context, p PostRenderer, label string) error {
	var stdin, stderr bytes.Buffer
	var bypassed []*manifest.Object
	for _, o := range out.Objects {
		if !o.Rendered || manifest.Annotations(o.Inputs)["helm.sh/hook"] != nil {
			bypassed = append(bypassed, o)
			continue
		}
		text, err := yaml.Marshal(o.Node.Value)
		if err != nil {
			return err
		}
		fmt.Fprintf(&stdin, "---\n# Source: %s\n%s", out.templates[o], text)
	}
	given := stdin.Len()

	cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...) //nolint:gosec // the user names the program
	cmd.Dir = p.Dir
	cmd.Stdin = &stdin
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("the post-renderer %s failed: %w", p.Command[0], withOutput(err, stderr.String()))
	}
	if len(text) > document.MaxBytes {
		return fmt.Errorf("the output of the post-renderer %s: %w", p.Command[0], document.ErrTooLarge)
	}

	// These objects are not marked as rendered. The program may read files that no
	// fingerprint covers, so a resumed rollout must take what it prints now.
	out.Objects = bypassed
	printed := out.add(label+" (post-rendered)", string(text))
	if len(printed) == 0 && given > 0 && out.Problems == nil {
		return fmt.Errorf("the post-renderer %s printed no object, which would delete them all; have it print its result on standard output", p.Command[0])
	}
	return nil
}

func withOutput(err error, output string) error {
	output = strings.TrimSpace(output)
	if output == "" {
		return err
	}
	return fmt.Errorf("%w:\n%s", err, output)
}
