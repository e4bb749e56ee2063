package agent_test

import (
	"testing"
	"time"

	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

func TestWhatAnAgentTakesUp(t *testing.T) {
	for name, c := range map[string]struct {
		result                   journal.Result
		cancelled, unapproved    bool
		attempts, doubts, failed int
		age                      time.Duration
		want                     agent.Verdict
	}{
		"killed":                     {result: journal.Interrupted, want: agent.Resume},
		"detached":                   {result: journal.Detached, want: agent.Resume},
		"killed twice under agents":  {result: journal.Interrupted, attempts: 2, want: agent.Resume},
		"killed three times":         {result: journal.Interrupted, attempts: 3, want: agent.GiveUp},
		"cancelled":                  {result: journal.Cancelled, cancelled: true, want: agent.Leave},
		"cancelled, and then killed": {result: journal.Interrupted, cancelled: true, want: agent.Leave},
		"failed":                     {result: journal.Failed, failed: 1, want: agent.Leave},
		"in doubt":                   {result: journal.InDoubt, doubts: 1, want: agent.Leave},
		"in doubt, and answered":     {result: journal.InDoubt, attempts: 3, want: agent.Resume},
		"answered, beside a failure": {result: journal.InDoubt, failed: 1, want: agent.Leave},
		"too old":                    {result: journal.Detached, age: 2 * time.Hour, want: agent.Decline},
		"begun by the first release": {result: journal.Interrupted, unapproved: true, want: agent.Decline},
	} {
		u := &snapshot.Unfinished{Latest: snapshot.Run{Result: c.result, Counts: journal.Counts{Failed: c.failed}}, Cancelled: c.cancelled, Attempts: c.attempts}
		if !c.unapproved {
			u.Started.Approval = &journal.Approval{}
		}
		if got, why := agent.Decide(u, c.doubts, c.age, time.Hour); got != c.want {
			t.Errorf("%s: the verdict is %d (%v), want %d", name, got, why, c.want)
		}
	}
}
