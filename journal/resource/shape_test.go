package resource_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reckon/reckon/journal/resource"
)

func TestASetIsComparedByItsElements(t *testing.T) {
	rule := func(port int, more resource.Body, blocks ...any) any {
		fields := resource.Body{"port": port, "blocks": blocks}
		for name, value := range more {
			fields[name] = value
		}
		return fields
	}
	shape := resource.Shape{Sets: []string{"rules", "rules.blocks"}, Loose: true}
	filled := resource.Body{"note": "", "self": false, "groups": []any{}}
	for name, c := range map[string]struct {
		before, after []any
		want          []string
	}{
		"another order": {[]any{rule(1, nil, "a", "b"), rule(2, nil)}, []any{rule(2, nil), rule(1, nil, "b", "a")}, nil},
		"filled blanks": {[]any{rule(1, nil), rule(2, nil)}, []any{rule(1, filled), rule(2, filled)}, nil},
		"one added":     {[]any{rule(22, nil), rule(443, nil)}, []any{rule(22, nil), rule(3389, nil), rule(443, nil)}, []string{`rules[2]  {"port":3389}`}},
		"one exchanged": {[]any{rule(1, nil), rule(2, nil)}, []any{rule(2, nil), rule(3, nil)}, []string{`rules[0] {"port":1} `, `rules[2]  {"port":3}`}},
		"the only one":  {[]any{rule(1, nil)}, []any{rule(2, nil)}, []string{"rules[0].port 1 2"}},
		"a secret":      {[]any{"a", resource.NewSecret("b")}, []any{resource.NewSecret("c"), "a"}, []string{`rules[1] "(secret)" `, `rules[2]  "(secret)"`}},
		"not known":     {[]any{"a", "b"}, []any{"a", resource.Unknown{}}, []string{`rules[1] "b" `, `rules[2]  "(known after apply)"`}},
	} {
		var got []string
		for _, change := range shape.Diff(resource.Body{"rules": c.before, "tags": nil}, resource.Body{"rules": c.after, "tags": resource.Body{}}) {
			got = append(got, fmt.Sprintf("%s %s %s", change.Path, change.Before, change.After))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
