package view

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/plan"
	"github.com/reckon/reckon/journal/resource"
)

func TestALongDifferenceIsBoundedAndShowsTheChange(t *testing.T) {
	long := strings.Repeat("x", 300<<10)
	for name, c := range map[string]struct{ before, after, want string }{
		"every line of a huge text": {strings.Repeat("old line\n", 1<<20), strings.Repeat("new line\n", 1<<20), "only the start was kept"},
		"many added lines":          {"a\nb\n", "a\nb\n" + strings.Repeat("new line\n", 5000), "more lines, which"},
		"one long line":             {long + "old" + long, long + "new" + long, "xxnewxx"},
		"a long line among others":  {"a\n" + long + "old\n", "a\n" + long + "new\n", "xxnew"},
	} {
		changes := resource.Diff(resource.Body{"content": c.before}, resource.Body{"content": c.after})
		layout := Arrange([]plan.Step{{Key: "file", Action: plan.Update, Diff: changes}}, all, Brief)
		for _, text := range []string{Style{}.Diff("", changes), Style{}.Plan(layout, false), Markdown("", "", nil, layout)} {
			if len(text) > 60<<10 || !strings.Contains(text, c.want) {
				t.Errorf("%s: got %d bytes, which start with %.300q", name, len(text), text)
			}
		}
	}
}

func TestALongLineOfANewResourceIsWholeOnlyInFullDetail(t *testing.T) {
	content := strings.Repeat("x", 100_000)
	rows := Rows([]plan.Step{{Key: "file", Action: plan.Create, Inputs: resource.Body{"content": content}}}, all)
	if brief, full := len(Style{}.Details(rows, Brief)), len(Style{}.Details(rows, Full)); brief > 3000 || full < len(content) {
		t.Errorf("it takes %d bytes in brief, and %d in full", brief, full)
	}
}
