package main

import (
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func TestAnAnswerCanBePastedIntoAShell(t *testing.T) {
	t.Setenv("RECKON_STATE", "")
	for _, c := range []struct {
		key     resource.Key
		state   string
		needsID bool
		want    string
	}{
		{"migrate", "", false, "reckon resolve -s shop migrate --done"},
		{"-it's $odd", "", false, `reckon resolve -s shop --done -- '-it'\''s $odd'`},
		{"bucket", "my state", true, "reckon resolve -s shop --state 'my state' bucket --id ID"},
		{"migrate", "nats://ci:hunter2@one:4222", false, "reckon resolve -s shop --state nats://one:4222 migrate --done"},
		{"migrate", "nats://token@one:4222,nats://token@two:4222", false, "reckon resolve -s shop --state nats://one:4222,nats://two:4222 migrate --done"},
	} {
		a := &app{state: c.state}
		if got := a.replies("shop", engine.Doubt{Step: journal.Step{Key: c.key}, NeedsID: c.needsID})[0].Command; got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
