package relay

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// claiming returns a URL at which the server gives another version.
func claiming(t *testing.T, url, version string) string {
	versionField := regexp.MustCompile(`"version":"[^"]*"`)
	return testnats.Link(t, url, testnats.Unchanged, func(client io.Writer, server io.Reader) {
		for lines := bufio.NewReader(server); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			if strings.HasPrefix(line, "INFO ") {
				line = versionField.ReplaceAllString(line, `"version":"`+version+`"`)
			}
			_, _ = io.WriteString(client, line)
		}
	})
}

func TestBatchesAreSentOnlyToAServerThatTakesIDsInThem(t *testing.T) {
	t.Parallel()
	for version, wantBatches := range map[string]bool{"2.12.0": false, "2.12.0-RC.3": false, "2.12.1": true, "3.0.0": true} {
		url := testnats.Start(t).URL
		b := newBook(t, "j")
		b.write(4)
		b.send(claiming(t, url, version), 4)
		b.isStored(url)
		stream, err := openStream(t.Context(), testnats.Connect(t, url))
		if err != nil {
			t.Fatal(err)
		}
		last, err := stream.GetLastMsgForSubject(t.Context(), events.StoredPrefix+">")
		if err != nil {
			t.Fatal(err)
		}
		batched := last.Header.Get("Nats-Batch-Id") != ""
		if batched != wantBatches || last.Header.Get(jetstream.MsgIDHeader) == "" {
			t.Errorf("to version %s the last event was sent with %v", version, last.Header)
		}
	}
}

func TestTooOldAServerIsRefused(t *testing.T) {
	t.Parallel()
	_, _, err := Send(t.Context(), newBook(t, "j").config(claiming(t, testnats.Start(t).URL, "2.11.9")))
	if err == nil || !strings.Contains(err.Error(), "version 2.11.9, and events need 2.12") {
		t.Errorf("got %v", err)
	}
}
