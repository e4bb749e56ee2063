package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// listener hears every message on a NATS server from the moment that it is made.
type listener struct {
	t            *testing.T
	subscription *nats.Subscription
}

func listen(t *testing.T, url string) listener {
	t.Helper()
	conn := testnats.Connect(t, url)
	subscription, err := conn.SubscribeSync("reckon.>")
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.Flush(); err != nil {
		t.Fatal(err)
	}
	return listener{t, subscription}
}

// next returns the next event of a type.
func (l listener) next(eventType string) events.Event {
	l.t.Helper()
	for {
		message, err := l.subscription.NextMsg(patience)
		if err != nil {
			l.t.Fatalf("no %s event came: %v", eventType, err)
		}
		var e events.Event
		isEvent := json.Unmarshal(message.Data, &e) == nil && e.Data != nil
		if isEvent && e.Data.Type() == eventType {
			return e
		}
	}
}

func TestSubscribersHearOfARunThatIsRefusedAtPlanning(t *testing.T) {
	t.Parallel()
	u, url := newUser(t), testnats.Start(t).URL
	u.setenv("RECKON_NATS", url)
	bot := listen(t, url)
	preview := u.write("preview.yaml", "resources: [{id: a, type: Local, dependsOn: [previewed], attributes: {kind: Value, value: 1}}]")
	input := u.write("input.yaml", "resources: [{id: a, type: Local, dependsOn: [applied], attributes: {kind: Value, value: 1}}]")

	u.exits(1, "plan", "-s", "shop", "-f", preview)
	u.exits(1, "apply", "-s", "shop", "-f", input, "-y", "--operator", "dana")

	e := bot.next("run-refused")
	refused := e.Data.(events.RunRefused)
	if e.Stack != "shop" || refused.Actor.Operator != "dana" || !strings.Contains(refused.Error, "applied") {
		t.Errorf("the first refusal is %+v of stack %q, and not that of the apply", refused, e.Stack)
	}
}

func TestServeTellsSubscribersOfARunThatDied(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := u.start("serve", "--listen", "127.0.0.1:0", "--web", "off")
	server.waitFor("with its streams")
	bot := listen(t, regexp.MustCompile(`nats://[\d.:]+`).FindString(server.sofar().stdout))
	crash := u.write("crash.yaml", `resources: [{id: migrate, type: Local, attributes: {kind: Command, run: [sh, -c, "kill -9 $PPID"]}}]`)

	u.ok("apply", "-s", "fine", "-f", u.write("fine.yaml", valuesSpec(1, 1)), "-y")
	u.exits(-1, "apply", "-s", "shop", "-f", crash, "-y", "--operator", "dana")

	e := bot.next("run-died")
	died := e.Data.(events.RunDied)
	if e.Stack != "shop" || e.Run != 1 || died.Actor.Operator != "dana" || died.Pending != 1 {
		t.Errorf("the first death is %+v, of run %d of stack %q", died, e.Run, e.Stack)
	}
}
