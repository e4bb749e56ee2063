package events

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

var update = flag.Bool("update", false, "rewrite the generated files")

// samples has an event of every type.
func samples() []Event {
	step := journal.Step{Verb: journal.Update, Key: "deployment.apps/shop/web", Type: "Deployment", Parent: "app"}
	diff := []resource.FieldChange{{Path: "spec.replicas", Before: json.RawMessage("1"), After: json.RawMessage("9007199254740993")}}
	var all []Event
	for i, d := range []Data{
		RunStarted{Command: journal.ApplyRun, Actor: journal.Actor{Operator: "ci"}, Settings: map[string]string{"wait": "false"}, Planned: map[string]int{"update": 1}},
		StepStarted{Step: step, Diff: diff, Forces: []string{"spec.selector"}},
		StepFinished{Step: step, Op: 2, ID: "uid-1", Status: resource.Unready},
		StepFailed{Step: step, Op: 2, Error: "timed out", Uncertain: true},
		Outputs{Step: step, Status: resource.Ready, Message: "3 of 3 available"},
		PolicyViolation{Violation: journal.Violation{Pack: "starter", Version: "1.0.0", Rule: "no-latest-tag"}, Key: step.Key, Message: "pin the image"},
		Diagnostic{Severity: "warning", Message: "the API version is deprecated"},
		Cancelled{Reason: "interrupted"},
		RunFinished{Command: journal.ApplyRun, Result: journal.Failed, Milliseconds: 12, Counts: journal.Counts{Failed: 1}, Skipped: []journal.Hold{{Key: "smoke", Cause: "web failed"}}},
		OutputLine{Key: step.Key, Line: "listening"},
		Progress{Key: step.Key, Waiting: "1 of 3 available"},
		RunRefused{Command: journal.ApplyRun, Actor: journal.Actor{Operator: "ci"}, Error: "web.yaml:3: the kind is missing"},
		RunDied{Command: journal.ApplyRun, Actor: journal.Actor{Operator: "ci"}, Pending: 2},
	} {
		e := Event{Stack: "acme/shop.eu", Journal: "j1", Run: 1, Time: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), Data: d}
		if i < 9 {
			e.Seq, e.Prev, e.Hash = uint64(i+1), journal.Hash{byte(i)}, journal.Hash{byte(i + 1)}
		}
		all = append(all, e)
	}
	return all
}

func TestStoredSampleOfEveryTypeReadsAndWritesTheSame(t *testing.T) {
	const path = "testdata/v1.jsonl"
	var written bytes.Buffer
	for _, e := range samples() {
		if err := json.NewEncoder(&written).Encode(e); err != nil {
			t.Fatal(err)
		}
	}
	if *update {
		if err := os.WriteFile(path, written.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(stored, written.Bytes()) {
		t.Fatalf("the format has changed (%v):\n%s", err, &written)
	}
	dec := json.NewDecoder(bytes.NewReader(stored))
	for i, name := range Types() {
		var got Event
		if err := dec.Decode(&got); err != nil || got.Data.Type() != name || !reflect.DeepEqual(got, samples()[i]) {
			t.Errorf("%s reads as %+v, %v", name, got, err)
		}
	}
}

func TestTypeFromANewerVersionIsPassedOn(t *testing.T) {
	for _, name := range []string{"reckon.step-paused.v1", "reckon.run-started.v2"} {
		var e Event
		text := `{"specversion":"1.0","type":"` + name + `","stack":"s","seq":7,"novel":1,"data":{"command":[1]}}`
		if err := json.Unmarshal([]byte(text), &e); err != nil || e.Seq != 7 {
			t.Fatalf("%s: %+v, %v", name, e, err)
		}
		again, err := json.Marshal(e)
		if err != nil || !bytes.Contains(again, []byte(`"type":"`+name+`"`)) || !bytes.Contains(again, []byte(`"data":{"command":[1]}`)) {
			t.Errorf("%s is written as %s, %v", name, again, err)
		}
	}
}

func TestOtherJSONIsNotAnEvent(t *testing.T) {
	for _, text := range []string{`{}`, `[]`, `{"specversion":"1.0","type":"reckon.cancelled.v1","data":3}`} {
		if err := json.Unmarshal([]byte(text), new(Event)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestStackNameIsOneLiteralTokenOfItsSubject(t *testing.T) {
	seen := map[string]string{}
	for _, name := range []string{"a", "a.b", "a%2Eb", "a/b", "a_b", "*", ">", "a.>", "a b", "a\r\nb", "é"} {
		subject := Event{Stack: name, Seq: 1, Data: Cancelled{}}.Subject()
		if strings.Count(subject, ".") != 3 || strings.ContainsAny(subject, "*> \t\r\n") {
			t.Errorf("%q gives the subject %q", name, subject)
		}
		if other, ok := seen[subject]; ok {
			t.Errorf("%q and %q share a subject", name, other)
		}
		seen[subject] = name
	}
}
