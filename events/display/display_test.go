package display

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func show(mode Mode, data ...events.Data) string {
	var b strings.Builder
	d := New(&b, mode)
	for _, one := range data {
		d.Show(events.Event{Stack: "shop", Run: 2, Seq: 9, Time: time.Unix(1, 0), Data: one})
	}
	d.Flush()
	return b.String()
}

func TestAPipeGetsALineForEachPieceOfNews(t *testing.T) {
	web := journal.Step{Verb: journal.Create, Key: "web"}
	expect(t, show(Live,
		events.RunStarted{Command: journal.ApplyRun},
		events.Outputs{Step: journal.Step{Key: "idle"}, Status: resource.Ready},
		events.StepStarted{Step: web},
		events.StepFinished{Step: web, Status: resource.Unready},
		events.Progress{Key: "web", Waiting: "0 of 1 ready"},
		events.Progress{Key: "web", Waiting: "0 of 1 ready"},
		events.OutputLine{Key: "web", Line: "  \x1b[32mlistening\x1b[0m\r50%\r"},
		events.Outputs{Step: web, Status: resource.Ready},
		events.StepFailed{Step: journal.Step{Key: "job"}, Error: "one\ntwo"},
		events.RunFinished{
			Result: journal.Failed, Milliseconds: 1234, Skipped: []journal.Hold{{Key: "last", Cause: "job failed"}},
			Counts: journal.Counts{Actions: map[string]int{"create": 1}, Failed: 1, Skipped: 1},
		},
	), `
Run 2: apply of stack shop
creating   web
created    web
waiting    web: 0 of 1 ready
           web |   listening
           50%
ready      web
failed     job: one
             two
skipped    last: job failed
Run 2 failed (1.2s): 1 created, 1 failed, 1 skipped.
Last hash: `+journal.Hash{}.String()+` (entry 9)
`)
}

func TestJSONLinesDecodeToTheirEvents(t *testing.T) {
	want := events.OutputLine{Key: "web", Line: "a\nb"}
	var e events.Event
	if text := show(JSON, want); json.Unmarshal([]byte(text), &e) != nil || e.Data != want || strings.Count(text, "\n") != 1 {
		t.Errorf("got %q", text)
	}
}

func TestAnImportSaysImportedAndAnApplyAdopted(t *testing.T) {
	imported := events.StepFinished{Step: journal.Step{Verb: journal.Import, Key: "web"}}
	taken := events.StepFinished{Step: journal.Step{Verb: journal.Adopt, Key: "web"}}
	expect(t, show(Lines, events.RunStarted{Command: journal.ImportRun}, imported, events.RunStarted{Command: journal.ApplyRun}, taken), `
Run 2: import of stack shop
imported   web
Run 2: apply of stack shop
adopted    web
`)
}

func TestPipedOutputSaysWhatItIsStillWaitingFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := New(&out, Live)
		stop := d.Remind(10 * time.Second)
		step := journal.Step{Verb: journal.Create, Key: "db"}
		d.Show(events.Event{Time: time.Now(), Data: events.StepStarted{Step: step}})
		time.Sleep(25 * time.Second)
		d.Show(events.Event{Time: time.Now(), Data: events.StepFinished{Step: step}})
		time.Sleep(time.Minute)
		stop()
		if strings.Count(out.String(), "still") != 2 || !strings.Contains(out.String(), "still creating db, after 20s") {
			t.Errorf("it printed:\n%s", &out)
		}
	})
}
