package resource_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reckon/reckon/journal/resource"
)

func TestADiffOfHugeValuesIsShortAndShowsWhereTheyDiffer(t *testing.T) {
	lines := strings.Repeat("the same line\n", 100_000)
	oneLine := strings.Repeat("é", 1<<20)
	for name, c := range map[string]struct {
		before, after any
		want          string
	}{
		"an edit in the middle": {lines + "old\n" + lines, lines + "new\n" + lines, "the same line\nnew\nthe same line\n"},
		"an edit in one line":   {oneLine + "old" + oneLine, oneLine + "new" + oneLine, "énewé"},
		"an addition":           {lines, lines + "more\n", "the same line\nmore\n"},
		"all of it":             {lines, strings.ToUpper(lines), "THE SAME LINE\n"},
		"from nothing":          {nil, lines, "the same line\n"},
		"within a map":          {nil, map[string]any{"key": lines}, `{"key":"the same line`},
	} {
		change := resource.Diff(resource.Body{"f": c.before}, resource.Body{"f": c.after})[0]
		if size := len(change.Before) + len(change.After); size > 40<<10 || !change.Shortened {
			t.Errorf("%s: it has %d bytes, and Shortened is %t", name, size, change.Shortened)
			continue
		}
		var after string
		if err := json.Unmarshal(change.After, &after); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(after, c.want) || strings.ContainsRune(after, utf8.RuneError) {
			t.Errorf("%s: it shows %.500q", name, after)
		}
		if whole, ok := c.after.(string); ok && !strings.HasPrefix(whole[change.Offset:], after) {
			t.Errorf("%s: the part is not at the offset %d", name, change.Offset)
		}
	}
}

func TestADiffShowsNothingOfAHugeSecret(t *testing.T) {
	text := strings.Repeat("hush\n", 1<<19)
	change := resource.Diff(resource.Body{"f": text}, resource.Body{"f": resource.NewSecret(text + "!")})[0]
	if string(change.Before) != `"(secret)"` || string(change.After) != `"(secret)"` || change.Offset != 0 {
		t.Errorf("got %.100s and %.100s at %d", change.Before, change.After, change.Offset)
	}
}
