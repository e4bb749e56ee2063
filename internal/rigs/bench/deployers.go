package main

import (
	"slices"
	"strconv"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// Where a pass keeps its manifests: in a chart, so that one copy serves every tool.
const (
	chartFolder = "chart"
	// firstFile holds what other objects need, and restFile those others.
	firstFile = chartFolder + "/crds/first.yaml"
	restFile  = chartFolder + "/rest.yaml"
)

// writeManifests writes the input of every tool. The chart includes restFile as
// it is, since real manifests hold text that a template would choke on.
func (s *site) writeManifests(first, rest []byte) error {
	for name, content := range map[string][]byte{
		chartFolder + "/Chart.yaml":         []byte("apiVersion: v2\nname: bench\nversion: 1.0.0\n"),
		chartFolder + "/templates/all.yaml": []byte(`{{ .Files.Get "rest.yaml" }}`),
		firstFile:                           first,
		restFile:                            rest,
	} {
		if len(content) == 0 {
			continue
		}
		if err := s.write(name, content); err != nil {
			return err
		}
	}
	return nil
}

// deployer is how one tool is told to deploy a site's manifests.
type deployer struct {
	tool string
	// commands returns what carries out a case. files is restFile, after firstFile if there is one.
	commands func(at *site, benchCase string, files []string) [][]string
}

func withFiles(files []string, command ...string) []string {
	for _, file := range files {
		command = append(command, "-f", file)
	}
	return command
}

func (b *bench) floor() deployer { return b.floorAt(b.floorConcurrency) }

func (b *bench) floorAt(concurrency int) deployer {
	return deployer{"floor", func(at *site, benchCase string, _ []string) [][]string {
		return [][]string{{b.self, floorHelper, benchCase, at.namespace, strconv.Itoa(concurrency)}}
	}}
}

func (b *bench) reckonWith(flags ...string) deployer { return reckonAt(b.reckon, flags...) }

// reckonAt deploys with any build of reckon.
func reckonAt(binary string, flags ...string) deployer {
	return deployer{"reckon", func(at *site, benchCase string, files []string) [][]string {
		command := withFiles(files, binary, "apply")
		if benchCase == remove {
			command = []string{binary, "destroy"}
		}
		return [][]string{slices.Concat(command, []string{"-s", at.stack(), "-y"}, flags)}
	}}
}

// peers returns the other tools, each with the settings that make it fastest.
func peers() []deployer {
	all := []deployer{{"kubectl", kubectl}, {"helm", helm}}
	if _, err := testenv.Find("kapp"); err == nil {
		all = append(all, deployer{"kapp", kapp})
	}
	return all
}

func kubectl(_ *site, benchCase string, files []string) [][]string {
	apply := func(files ...string) []string { return withFiles(files, "kubectl", "apply", "--server-side") }
	switch {
	case benchCase == remove:
		return [][]string{withFiles(files, "kubectl", "delete", "--wait=false")}
	case benchCase == create && len(files) > 1: // it cannot apply a CRD and that kind's objects together
		return [][]string{apply(firstFile), {"kubectl", "wait", "--for=condition=Established", "--all", "crd"}, apply(restFile)}
	default:
		return [][]string{apply(files...)}
	}
}

func helm(_ *site, benchCase string, _ []string) [][]string {
	if benchCase == remove {
		return [][]string{{"helm", "uninstall", "bench"}}
	}
	return [][]string{{"helm", "upgrade", "--install", "bench", "./" + chartFolder}}
}

func kapp(at *site, benchCase string, files []string) [][]string {
	command := withFiles(files, "kapp", "deploy")
	if benchCase == remove {
		command = []string{"kapp", "delete"}
	}
	return [][]string{append(command, "-a", "bench", "-n", at.namespace, "-y", "--wait=false", "--apply-concurrency=32")}
}
