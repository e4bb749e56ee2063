// Package testtofu runs OpenTofu with the pinned AWS provider against moto, for the tests
// and benchmarks that compare reckon with it.
//
// Tofu gets its provider from the mirror alone, and none of the user's environment, so it
// reaches nothing but moto. Each command costs many seconds, most of them in hashing the
// provider and reading its schema.
package testtofu

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testmoto"
)

// AWS is the resources of examples/aws in HCL. The arguments "-var", "queue=true" add
// the queue, which is slow to make.
//
//go:embed testdata/aws.tf
var AWS string

const providerTemplate = `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/%s", version = %q }
  }
}

provider "aws" {
  s3_use_path_style = true
}
`

// With no "direct" block, tofu asks no registry.
const settingsTemplate = `disable_checkpoint = true

provider_installation {
  filesystem_mirror {
    path = %q
  }
}
`

// Project is a folder in which "tofu init" has run.
type Project struct {
	Dir string
	// Env is the whole environment of its commands.
	Env []string

	program string
}

// Start is [Init] for a test, in a folder of its own.
func Start(tb testing.TB, cloud []string, resources string) *Project {
	tb.Helper()
	project, err := Init(tb.Context(), tb.TempDir(), cloud, resources)
	testenv.Check(tb, err)
	return project
}

// Init makes a project in dir. cloud is the environment that leads to moto, and resources is
// HCL with no provider block, such as [AWS].
func Init(ctx context.Context, dir string, cloud []string, resources string) (*Project, error) {
	program, err := testenv.Find("tofu")
	if err != nil {
		return nil, err
	}
	mirror, err := testenv.FindMirror()
	if err != nil {
		return nil, err
	}
	files := map[string]string{
		"main.tf":     resources,
		"provider.tf": fmt.Sprintf(providerTemplate, path.Dir(testmoto.Provider), path.Base(testmoto.Provider)),
		"tofurc":      fmt.Sprintf(settingsTemplate, mirror),
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	env := append(slices.Clip(cloud), "HOME="+dir, "TF_CLI_CONFIG_FILE="+filepath.Join(dir, "tofurc"), "TF_INPUT=0", "TF_CLI_ARGS=-no-color")
	project := &Project{Dir: dir, program: program, Env: env}
	output, err := project.Command(ctx, "init").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("tofu init: %w\n%s", err, output)
	}
	return project, nil
}

// Command prepares a tofu command in the project, for a caller that times or kills it.
func (p *Project) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.program, args...)
	command.Dir = p.Dir
	command.Env = p.Env
	testenv.DieWithParent(command)
	return command
}

// Run runs a tofu command, which must succeed, and returns what it printed.
func (p *Project) Run(tb testing.TB, args ...string) string {
	tb.Helper()
	output, err := p.Command(tb.Context(), args...).CombinedOutput()
	if err != nil {
		tb.Fatalf("tofu %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// StateFile returns the path of the project's state.
func (p *Project) StateFile() string { return filepath.Join(p.Dir, "terraform.tfstate") }
