package web_test

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/events/web"
)

func TestEveryStateHasItsNextCommand(t *testing.T) {
	for actions, want := range map[string]string{
		"apply":                        "refresh --dry-run",
		"break, apply":                 "apply",
		"apply, edit, break, apply":    "apply; rollback 1",
		"apply, lose, doom, apply":     "resume; apply",
		"apply, destroy, doom, apply":  "resume; apply",
		"apply, doom, destroy":         "resume; destroy",
		"apply, doom, destroy migrate": "resume; apply",
		"apply, edit, apply page":      "apply",
		"apply, tamper, refresh":       "plan; apply",
		"apply, destroy":               "apply",

		"apply, edit, apply, doom, rollback": "resume; rollback 1",
		"doom in the command, apply, apply":  "resolve migrate --done; resolve migrate --absent",
	} {
		t.Run(actions, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.play(actions)
			doc := answer[struct {
				Summary struct{ Next []struct{ Command string } }
			}](s, "stack?stack=shop")
			var commands []string
			for _, advice := range doc.Summary.Next {
				commands = append(commands, strings.NewReplacer("reckon ", "", " -s shop", "").Replace(advice.Command))
			}
			if got := strings.Join(commands, "; "); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestACommandNamesTheStateThatTheServerWasGiven(t *testing.T) {
	h := web.NewHandler(deployTwice(t), web.Options{State: "/srv/our state"})
	const want = "reckon refresh -s shop --state '/srv/our state' --dry-run"
	if body := get(h, "/api/v1/stacks", nil).Body.String(); !strings.Contains(body, want) {
		t.Errorf("%s lacks %s", body, want)
	}
}
