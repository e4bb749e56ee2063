package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// addSourceFlag adds --source, which fills in sources.
func (a *app) addSourceFlag(cmd *cobra.Command, sources *[]string) {
	addListFlag(cmd.Flags(), sources, "source", "work only on the source of this `name`, and leave the others alone (repeatable)")
	completeFlag(cmd, "source", a.completeSources)
}

// checkSourceFlag refuses an empty --source, as an unset variable in a script gives.
func checkSourceFlag(cmd *cobra.Command) error {
	flag := cmd.Flags().Lookup("source")
	if flag == nil || !flag.Changed {
		return nil
	}
	if slices.Contains(strings.Split(flag.Value.String(), ","), "") {
		return errors.New("--source is empty, which would mean every source; name one, or leave the flag out")
	}
	return nil
}

// chartText reads "web 1.2.0 (app 4.1)". It names the source too, if that is called otherwise.
func chartText(source string, chart resource.Chart) string {
	text := chart.Name + " " + chart.Version
	if source != chart.Name {
		text = source + ": " + text
	}
	if chart.AppVersion != "" {
		text += " (app " + chart.AppVersion + ")"
	}
	return text
}

func releasesText(releases []snapshot.Release) string {
	var texts []string
	for _, release := range releases {
		texts = append(texts, chartText(release.Source, release.Chart))
	}
	return strings.Join(texts, ", ")
}

// releasesOfRun returns the charts to show beside a run. Of several, those are the
// ones whose revisions its rollout began.
func releasesOfRun(run snapshot.Run) []snapshot.Release {
	if len(run.Releases) == 1 {
		return run.Releases
	}
	return slices.DeleteFunc(slices.Clone(run.Releases), func(release snapshot.Release) bool { return release.Since != run.Rollout })
}

func releasesTable(style view.Style, releases []snapshot.Release) string {
	var rows [][]string
	for _, r := range releases {
		rows = append(rows, []string{r.Source, r.Chart.Name, r.Chart.Version, r.Chart.AppVersion, strconv.Itoa(r.Revision), strconv.Itoa(r.Since)})
	}
	return filledTable(style, []string{"SOURCE", "CHART", "VERSION", "APP VERSION", "REVISION", "SINCE RUN"}, rows)
}

// chartChangeText reads "web: chart 1.0.0 → 1.5.0, app 3 → 4".
func chartChangeText(c engine.ChartChange) string {
	switch {
	case c.Before == nil:
		return fmt.Sprintf("%s: no chart → %s", c.Source, chartText(c.After.Name, *c.After))
	case c.After == nil:
		return fmt.Sprintf("%s: %s → no chart", c.Source, chartText(c.Before.Name, *c.Before))
	case c.Before.Name != c.After.Name:
		return fmt.Sprintf("%s: chart %s → %s", c.Source, chartText(c.Before.Name, *c.Before), chartText(c.After.Name, *c.After))
	}
	text := fmt.Sprintf("%s: chart %s %s", c.Source, c.After.Name, c.Before.Version)
	if c.Before.Version != c.After.Version {
		text += " → " + c.After.Version
	}
	if c.Before.AppVersion != c.After.AppVersion {
		text += fmt.Sprintf(", app %s → %s", orNone(c.Before.AppVersion), orNone(c.After.AppVersion))
	}
	return text
}

func orNone(version string) string {
	if version == "" {
		return "none"
	}
	return version
}

// movedCharts describes the charts that a plan moves from one version to another.
func movedCharts(p *engine.Plan) (lines []string) {
	for _, c := range p.Charts {
		if c.Before != nil && c.After != nil {
			lines = append(lines, chartChangeText(c))
		}
	}
	return lines
}

// releaseValues is a chart with the values that it was given.
type releaseValues struct {
	snapshot.Release
	Values resource.Body `json:"values"`
}

// showValues prints a YAML document for each chart, or for those of some sources.
func (a *app) showValues(ctx context.Context, p *past, s *snapshot.State, sources []string) error {
	keys, err := p.keyring(ctx)
	if err != nil {
		return fmt.Errorf("a chart's values are sealed: %w", err)
	}
	shown := []releaseValues{}
	for _, release := range s.Releases() {
		if len(sources) > 0 && !spec.Within(release.Source, sources) {
			continue
		}
		values, err := s.Values(release.Source, keys)
		if err != nil {
			return err
		}
		if p.reveal != nil {
			values = resource.RevealBody(values)
		}
		shown = append(shown, releaseValues{release, values})
	}
	if len(sources) > 0 && len(shown) == 0 {
		return fmt.Errorf("at %s, the stack had no chart in the source %q", momentOf(s), sources[0])
	}

	rollout, _ := s.Rollout()
	if a.json() {
		return a.printJSON(map[string]any{"stack": p.name, "at": momentOf(s), "releases": shown, "config": rollout.Config})
	}
	text := fmt.Sprintf("# Stack %s at %s\n", p.name, momentOf(s))
	for _, key := range slices.Sorted(maps.Keys(rollout.Config)) {
		text += view.Clean(fmt.Sprintf("# --config %s=%s", key, rollout.Config[key])) + "\n"
	}
	if len(shown) == 0 {
		text += "# No chart is recorded.\n"
	}
	for _, r := range shown {
		values, err := yaml.Marshal(r.Values)
		if err != nil {
			return err
		}
		text += fmt.Sprintf("---\n# %s, revision %d\n%s", view.Clean(chartText(r.Source, r.Chart)), r.Revision, values)
	}
	return a.print(view.CleanLines(text))
}
