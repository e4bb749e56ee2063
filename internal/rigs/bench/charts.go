package main

import (
	"context"
	"errors"
	"fmt"
)

// sourceCount is how many releases the sources suite has.
const sourceCount = 20

// settingsTemplate renders ConfigMaps like those of the other suites, from a chart's values.
var settingsTemplate = `{{- range $i := until (int .Values.count) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $i }}
  labels:
    ` + configMapsLabel + `: x
data:
  revision: {{ $.Values.revision }}
  filler: "` + filler + `"
{{- end }}
`

// writeChart writes a chart of count ConfigMaps, at revision a.
func (s *site) writeChart(count int) error {
	return errors.Join(
		s.write(chartFolder+"/Chart.yaml", []byte("apiVersion: v2\nname: bench\nversion: 1.0.0\n")),
		s.write(chartFolder+"/values.yaml", fmt.Appendf(nil, "count: %d\nrevision: a\n", count)),
		s.write(chartFolder+"/templates/settings.yaml", []byte(settingsTemplate)),
	)
}

// deploys is a step after which the server must have so many ConfigMaps of each revision.
func (s *site) deploys(name string, want map[string]int, command []string) step {
	check := func(ctx context.Context) error { return s.checkRevisions(ctx, want) }
	return step{name: name, commands: [][]string{command}, check: check}
}

// chartSuite has reckon render a chart, as Helm must.
func (b *bench) chartSuite() (suite, error) {
	s := suite{title: fmt.Sprintf("A chart that renders %d ConfigMaps of 1 KiB", b.objects)}
	for _, tool := range []struct {
		name    string
		command []string
	}{
		{"reckon", []string{b.reckon, "apply", "-s", "bench", "-f", chartFolder, "-y"}},
		{"helm", []string{"helm", "upgrade", "--install", "bench", "./" + chartFolder}},
	} {
		steps := func(at *site) ([]step, error) {
			all := map[string]int{"a": b.objects}
			return []step{at.deploys(create, all, tool.command), at.deploys(noChange, all, tool.command)}, at.writeChart(b.objects)
		}
		s.contenders = append(s.contenders, contender{tool: tool.name, steps: steps})
	}
	return s, nil
}

// releaseList is how a tool is told of several releases of the chart.
type releaseList struct {
	tool    string
	command []string
	file    string
	// key names the list. Each entry is to be filled in with a number and a revision.
	key, entry string
}

// sourcesSuite changes the values of one release among many. No tool is told which.
func (b *bench) sourcesSuite() (suite, error) {
	each := max(b.objects/sourceCount, 1)
	s := suite{title: fmt.Sprintf("%d releases of a chart, each with %d ConfigMaps of 1 KiB", sourceCount, each)}
	for _, list := range []releaseList{
		{
			tool: "reckon", command: []string{b.reckon, "apply", "-s", "bench", "-y"},
			file: "reckon.yaml", key: "sources", entry: "- {name: part-%d, path: chart, values: {revision: %s}}\n",
		},
		{
			tool: "helmfile", command: []string{"helmfile", "sync"},
			file: "helmfile.yaml", key: "releases", entry: "- {name: part-%d, chart: ./chart, values: [{revision: %s}]}\n",
		},
	} {
		s.contenders = append(s.contenders, list.contender(each))
	}
	return s, nil
}

func (l releaseList) contender(each int) contender {
	return contender{tool: l.tool, steps: func(at *site) ([]step, error) {
		at.env = append(at.env, "HELMFILE_UPGRADE_NOTICE_DISABLED=true")
		change := at.deploys(changeOne, map[string]int{"b": each, "a": (sourceCount - 1) * each}, l.command)
		change.before = func() error { return at.write(l.file, l.text("b")) }
		steps := []step{at.deploys(create, map[string]int{"a": sourceCount * each}, l.command), change}
		return steps, errors.Join(at.writeChart(each), at.write(l.file, l.text("a")))
	}}
}

// text returns the file, with the first release at a revision and the others at a.
func (l releaseList) text(first string) []byte {
	text := fmt.Appendf(nil, "%s:\n"+l.entry, l.key, 0, first)
	for i := 1; i < sourceCount; i++ {
		text = fmt.Appendf(text, l.entry, i, "a")
	}
	return text
}
