package relay

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

func TestDocumentedPermissionsAreEnoughAndKeepRolesApart(t *testing.T) {
	t.Parallel()
	permissions, err := os.ReadFile("../../examples/nats/permissions.conf")
	if err != nil {
		t.Fatal(err)
	}
	url := testnats.StartProcess(t, string(permissions), `authorization { timeout: 30, users: [
		{user: deployer, password: d, permissions: $DEPLOYER}
		{user: reader, password: r, permissions: $READER}
	] }`).URL
	deployer, reader := strings.Replace(url, "//", "//deployer:d@", 1), strings.Replace(url, "//", "//reader:r@", 1)

	old, b := newBook(t, "old"), newBook(t, "j")
	old.write(2)
	old.send(deployer, 2)
	b.write(5)
	b.send(deployer, 5)
	b.isStored(reader)

	conn, shop := testnats.Connect(t, reader), []string{"shop"}
	for _, s := range []events.Subscription{
		{Durable: "audit", Passing: true},
		{Stacks: shop, From: events.Start{LatestRun: true}, Types: []string{"step-started", "step-finished"}},
	} {
		read := 0
		s.StopAtEnd = true
		for _, err := range events.Subscribe(t.Context(), conn, s) {
			if read++; err != nil {
				t.Fatal(err)
			}
		}
		if err := errors.Join(conn.Flush(), conn.LastError()); read != 7 || err != nil {
			t.Errorf("%+v read %d events: %v", s, read, err)
		}
	}

	b.write(1)
	otherStack := b.config(deployer)
	otherStack.Stack = "billing"
	for name, config := range map[string]Config{"a reader": b.config(reader), "another stack": otherStack} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, _, err := Send(t.Context(), config); !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("got %v", err)
			}
		})
	}
}
