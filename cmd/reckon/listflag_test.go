package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestAListIsSplitAtCommasOutsideBracketsAndQuotes(t *testing.T) {
	for text, want := range map[string][]string{
		``:                                 nil,
		`a,b`:                              {"a", "b"},
		`metadata.labels["helm.sh/chart"]`: {`metadata.labels["helm.sh/chart"]`},
		`web["a,]b"],spec.replicas`:        {`web["a,]b"]`, "spec.replicas"},
		`ports[name=a,port=1].x,y`:         {"ports[name=a,port=1].x", "y"},
		`"a,b.yaml",c.yaml`:                {"a,b.yaml", "c.yaml"},
		`"labels[""a/b""]"`:                {`labels["a/b"]`},
		`odd[.yaml,b.yaml`:                 {"odd[.yaml", "b.yaml"},
	} {
		if got := splitList(text); !slices.Equal(got, want) {
			t.Errorf("%s is read as %q, want %q", text, got, want)
		}
	}
}

func TestEveryListFlagTakesQuotes(t *testing.T) {
	const item = `web["a"]`
	lists := 0
	for _, cmd := range documented(quietRoot()) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() != "stringSlice" {
				return
			}
			lists++
			// Several commands may share one list, so the item need not be the first.
			err := f.Value.Set(item)
			if err != nil || !strings.HasSuffix(f.Value.String(), item) {
				t.Errorf("%s --%s reads %s as %s (%v); add it with addListFlag", cmd.CommandPath(), f.Name, item, f.Value, err)
			}
		})
	}
	if lists == 0 {
		t.Error("no list flag was found")
	}
}
