package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testevents"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

func TestCrashAtAnyByteLeavesEachEventOnce(t *testing.T) {
	url := testnats.Start(t).URL
	var want bytes.Buffer
	for seq := range uint64(3) {
		e := events.Event{Stack: "shop", Journal: "j", Seq: seq + 1, Data: events.Diagnostic{Message: "m"}}
		testevents.Publish(t, url, e)
		if err := json.NewEncoder(&want).Encode(e); err != nil {
			t.Fatal(err)
		}
	}
	conn, path, line := testnats.Connect(t, url), filepath.Join(t.TempDir(), "events.jsonl"), want.Len()/3
	for _, written := range []int{0, 1, line - 1, line, line + 1, 2 * line, 3*line - 1, 3 * line} {
		if err := os.WriteFile(path, want.Bytes()[:written], 0o600); err != nil {
			t.Fatal(err)
		}
		// With no durable name, it is as if no acknowledgement had got through.
		if err := audit(t.Context(), conn, events.Subscription{StopAtEnd: true}, path); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("after a crash at byte %d:\n%s", written, got)
		}
	}
}
