package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/spec/transform"
)

// inputFlags name the input of plan, apply, render and graph.
type inputFlags struct {
	options             load.Options
	labels, annotations []string
	config              []string
}

func (in *inputFlags) add(cmd *cobra.Command, a *app) {
	o := &in.options
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.Paths, "file", "f", nil, "a `file`, folder, chart, kustomization or URL to read, or - for standard input (repeatable)")
	a.addSourceFlag(cmd, &o.Sources)
	flags.StringArrayVar(&in.config, "config", nil, "a setting for this run alone, as `key=value`; the run records it (repeatable)")
	flags.StringVar(&o.Chart, "chart", "", "the `name` of a chart in --repo, or REPOSITORY/NAME for one that helm repo add has added")
	flags.StringVar(&o.Repo, "repo", "", "the `URL` of the repository that has --chart")
	flags.StringVar(&o.ChartVersion, "chart-version", "", "the `version` or range of a chart that is fetched; by default the newest")
	flags.BoolVar(&o.PlainHTTP, "plain-http", false, "reach an OCI registry without TLS")
	flags.StringVar(&o.Release, "release", "", "a chart's release `name`; by default the stack's own, else its last segment")
	addListFlag(flags, &o.Values, "values", "a `file` or URL of chart values (repeatable)")
	addListFlag(flags, &o.SecretValues, "secret-values", "a `file` or URL of chart values that are all secret (repeatable)")
	flags.StringArrayVar(&o.Set, "set", nil, "a chart value, as `key=value` (repeatable)")
	flags.StringArrayVar(&o.SetString, "set-string", nil, "a chart value that stays text, as `key=value` (repeatable)")
	flags.StringArrayVar(&o.SetJSON, "set-json", nil, "a chart value, as `key=JSON` (repeatable)")
	flags.StringArrayVar(&o.SetFile, "set-file", nil, "a chart value from a file, as `key=path` (repeatable)")
	flags.StringArrayVar(&o.SetLiteral, "set-literal", nil, "a chart value in which no character is special, as `key=value` (repeatable)")
	flags.StringVar(&o.PostRenderer, "post-renderer", "", "a `program` that reads a chart's manifests, and prints those to deploy")
	flags.StringArrayVar(&o.PostRendererArgs, "post-renderer-args", nil, "an `argument` for the post-renderer (repeatable)")
	flags.BoolVar(&o.CreateNamespace, "create-namespace", false, "make the namespace if it is missing; it is never deleted")
	flags.StringArrayVar(&in.labels, "label", nil, "a label for every Kubernetes object, as `key=value` (repeatable)")
	flags.StringArrayVar(&in.annotations, "annotation", nil, "an annotation for every Kubernetes object, as `key=value` (repeatable)")
	flags.StringArrayVar(&o.PatchFiles, "patch", nil, "a `file` of strategic merge, merge or JSON patches (repeatable)")
	addListFlag(flags, &o.IgnoreFields, "ignore-fields", "leave the field at this `path` out of every object's diff and write (repeatable)")
	flags.StringVar(&o.UpdateStrategy, "update-strategy", "", "the `strategy` of objects that state none: fallback-on-replace, always-replace or skip")
	completeFlag(cmd, "update-strategy", cobra.FixedCompletions([]string{"fallback-on-replace", "always-replace", "skip"}, cobra.ShellCompDirectiveNoFileComp))
}

// given reports whether the flags name any input.
func (in *inputFlags) given() bool { return in.options.Chart != "" || len(in.options.Paths) > 0 }

// readsStandardInput reports whether any flag names "-" as its file.
func (in *inputFlags) readsStandardInput() bool {
	return slices.Contains(slices.Concat(in.options.Paths, in.options.Values, in.options.SecretValues), "-")
}

// files returns what the flags say to load.
func (in *inputFlags) files(stdin io.Reader) (load.Options, error) {
	labels, labelErr := pairs("label", in.labels)
	annotations, annotationErr := pairs("annotation", in.annotations)
	config, configErr := pairs("config", in.config)
	if err := errors.Join(labelErr, annotationErr, configErr); err != nil {
		return load.Options{}, err
	}
	files := in.options
	files.Stdin = stdin
	files.Config = map[string]any{}
	for key, text := range config {
		files.Config[key] = settingValue(text)
	}
	if len(labels)+len(annotations) > 0 {
		files.Transformers = []transform.Transformer{transform.Labels(labels), transform.Annotations(annotations)}
	}
	return files, nil
}

// pairs reads the values of a flag that takes key=value.
func pairs(flag string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range given {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--%s %q is not of the form key=value", flag, pair)
		}
		values[key] = value
	}
	return values, nil
}
