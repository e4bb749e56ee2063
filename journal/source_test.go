package journal_test

import (
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func TestOnlyAnInputThatFormatOneWouldMisreadHasFormatTwo(t *testing.T) {
	since := func(number int) journal.Rollout {
		return journal.Rollout{Number: 7, Sources: map[string]journal.Source{"web": {Since: 7}, "db": {Since: number}}}
	}
	variant := resource.Declaration{Rules: resource.Rules{Hook: &resource.Hook{Variant: 2}}}
	for name, c := range map[string]struct {
		input journal.Input
		want  int
	}{
		"every source has a new revision": {journal.Input{Rollout: since(7)}, 1},
		"one keeps its revision":          {journal.Input{Rollout: since(3)}, 2},
		"one is chosen":                   {journal.Input{Rollout: journal.Rollout{Only: []string{"web"}}}, 2},
		"a hook shares its object":        {journal.Input{Set: []resource.Declaration{variant}}, 2},
	} {
		if got := journal.FormatOf(journal.RunStarted{Input: &c.input}); got != c.want {
			t.Errorf("%s: the format is %d", name, got)
		}
	}
}
