package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testmoto"
	"github.com/reckon/reckon/internal/rigs/testtofu"
)

// The cases of the AWS suite, beside the create of all its resources.
const (
	planAll = "plan"
	planOne = "plan-one"
	resolve = "resolve"
)

const (
	oneVPCSpec = "resources:\n- {id: vpc, type: Terraform, attributes: {cidr_block: 10.9.0.0/16}, " +
		"extensions: {provider: " + testmoto.Provider + ", resourceType: aws_vpc}}\n"
	oneVPCInHCL = `resource "aws_vpc" "vpc" { cidr_block = "10.9.0.0/16" }`
)

// awsSuite runs the real AWS provider against moto. It is run from the project's root.
func (b *bench) awsSuite() (suite, error) {
	mirror, errMirror := testenv.FindMirror()
	chart, errChart := filepath.Abs(filepath.Join("examples", "aws"))
	if err := errors.Join(errMirror, errChart); err != nil {
		return suite{}, err
	}
	moto, err := testmoto.Run(context.Background())
	if err != nil {
		return suite{}, err
	}
	b.cleanups = append(b.cleanups, moto.Stop)
	return suite{
		title:      "The 20 resources of examples/aws, and one VPC, against moto",
		cluster:    noCluster,
		contenders: []contender{b.reckonOnAWS(moto, mirror, chart), tofuOnAWS(moto)},
	}, nil
}

func (b *bench) reckonOnAWS(moto *testmoto.Server, mirror, chart string) contender {
	return contender{tool: "reckon", steps: func(at *site) ([]step, error) {
		at.env = append(at.env, "RECKON_PROVIDER_MIRROR="+mirror, "RECKON_PROVIDER_CACHE="+testenv.ProviderCache())
		at.env = append(at.env, moto.Env()...)
		ofChart := []string{"-s", "shop", "--chart", chart, "--set", "provider.s3_use_path_style=true"}
		applyOne := []string{b.reckon, "apply", "-s", "one", "-f", "one.yaml", "-y"}

		one := at.prints(planOne, "no changes", b.reckon, "plan", "-s", "one", "-f", "one.yaml")
		one.before = func() error {
			_, err := at.output(context.Background(), applyOne...)
			return err
		}
		// The id to answer with is known only once the create has been lost.
		answer := []string{b.reckon, "resolve", "-s", "lost", "vpc", "--id", ""}
		answered := at.prints(resolve, "no changes", b.reckon, "plan", "-s", "lost", "-f", "one.yaml")
		answered.commands = [][]string{answer}
		answered.before = func() (err error) {
			answer[len(answer)-1], err = at.loseVPC(moto, b.reckon, "apply", "-s", "lost", "-f", "one.yaml", "-y", "--stamp-tags=false")
			return err
		}
		return []step{
			at.prints(create, "20 unchanged", append([]string{b.reckon, "apply", "-y"}, ofChart...)...),
			at.prints(planAll, "no changes", append([]string{b.reckon, "plan"}, ofChart...)...),
			one, answered,
		}, errors.Join(moto.Reset(context.Background()), at.write("one.yaml", []byte(oneVPCSpec)))
	}}
}

// loseVPC kills a command once it has made a VPC, and returns the VPC's id.
func (s *site) loseVPC(moto *testmoto.Server, command ...string) (string, error) {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	before, err := moto.Inventory(ctx, nil)
	if err != nil {
		return "", err
	}
	trap := moto.NewTrap()
	defer trap.Close()
	trap.Set(1, regexp.MustCompile("CreateVpc"), func(land func()) {
		land()
		kill()
	})
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = s.dir
	cmd.Env = append(append([]string{}, s.env...), trap.Env()...)
	printed, _ := cmd.CombinedOutput() // It is killed.
	made, err := moto.Inventory(context.Background(), before)
	if err != nil || len(made["vpc"]) != 1 {
		return "", errors.Join(err, fmt.Errorf("no VPC was lost: %s", printed))
	}
	return made["vpc"][0], nil
}

func tofuOnAWS(moto *testmoto.Server) contender {
	return contender{tool: "tofu", steps: func(at *site) ([]step, error) {
		ctx := context.Background()
		for dir, resources := range map[string]string{"all": testtofu.AWS, "one": oneVPCInHCL} {
			if err := at.write(filepath.Join(dir, "main.tf"), nil); err != nil {
				return nil, err
			}
			project, err := testtofu.Init(ctx, filepath.Join(at.dir, dir), moto.Env(), resources)
			if err != nil {
				return nil, err
			}
			at.env = append(at.env, project.Env...)
		}
		one := at.prints(planOne, "No changes", "tofu", "-chdir=one", "plan")
		one.before = func() error {
			_, err := at.output(ctx, "tofu", "-chdir=one", "apply", "-auto-approve")
			return err
		}
		return []step{
			at.prints(create, "0 added", "tofu", "-chdir=all", "apply", "-auto-approve"),
			at.prints(planAll, "No changes", "tofu", "-chdir=all", "plan"),
			one,
		}, moto.Reset(ctx)
	}}
}
