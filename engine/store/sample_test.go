package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal/seal"
)

// testdata/v1 holds one stack in every form that the first release stored, and the
// key that it was sealed for, which guards nothing else. The files never change.
const sampleHead = "2b163156516755a4603d1f266335fd5a7f5f11c477a0c523f1c6f5bfc36c2596"

// expectSample checks a copy of the sample, and that the sample's key opens it.
func expectSample(t *testing.T, s *Stack) {
	t.Helper()
	state, sum, err := check(t.Context(), s)
	if err != nil || sum.Head.Hash.String() != sampleHead {
		t.Fatalf("the sample reads as %+v, %v", sum, err)
	}
	useKeyFile(t, "testdata/v1/key.txt")
	key, err := FindKey()
	must(t, err)
	_, err = seal.Unwrap(state.Keys().Wrapped, key)
	must(t, err)
}

func TestTheStoredSampleOfAFolderOpens(t *testing.T) {
	root := filepath.Join(t.TempDir(), "state")
	must(t, os.CopyFS(root, os.DirFS("testdata/v1/state")))
	s := machine(t, root)
	expectSample(t, read(t, s, "shop/v1.0"))
	w := write(t, s, "shop/v1.0")
	expectSample(t, w)
	run(t, w, 1, "")
}

func TestTheStoredSampleOfAnExportOpens(t *testing.T) {
	f, err := os.Open("testdata/v1/export.reckon")
	must(t, err)
	defer f.Close()
	s, err := OpenExport(f)
	must(t, err)
	expectSample(t, s)
}

func TestTheStoredSampleOfNATSMessagesOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/v1/messages.json")
	must(t, err)
	var messages []jetstream.RawStreamMsg
	must(t, json.Unmarshal(text, &messages))
	s := machine(t, testnats.Start(t).URL)
	js := s.backend.(*natsBackend).js
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "RECKON_JOURNAL", Subjects: []string{"reckon.journal.*"}})
	must(t, err)
	for _, m := range messages {
		_, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data})
		must(t, err)
	}
	expectSample(t, read(t, s, "shop/v1.0"))
	run(t, write(t, s, "shop/v1.0"), 1, "")
}

func TestTheStoredSamplesOfAnUploadedCheckpointAndALeaseOpen(t *testing.T) {
	s := machine(t, testnats.Start(t).URL)
	js := s.backend.(*natsBackend).js
	must(t, write(t, s, "another").Close()) // which makes the streams
	bucket, err := js.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "RECKON_CHECKPOINTS"})
	must(t, err)
	f, err := os.Open("testdata/v1/checkpoint.s2")
	must(t, err)
	defer f.Close()
	_, err = bucket.Put(t.Context(), jetstream.ObjectMeta{Name: "shop/v1.0", Metadata: map[string]string{"seq": "9"}}, f)
	must(t, err)
	if state, err := read(t, s, "shop/v1.0").Checkpoints.Latest(t.Context()); state == nil || state.Position().Hash.String() != sampleHead {
		t.Errorf("the checkpoint reads as %v, %v", state, err)
	}

	_, err = js.PublishMsg(t.Context(), &nats.Msg{
		Subject: "reckon.lease.shop/v1%2E0", Header: nats.Header{"Reckon-Format": {"1"}, "Reckon-Writer": {"W"}},
		Data: []byte(`{"operator":"ci","host":"runner","pid":7,"since":"2001-09-09T01:46:40Z"}`),
	})
	must(t, err)
	if holder, err := s.Holder(t.Context(), "shop/v1.0"); holder == nil || holder.String() != "ci on runner (pid 7, since 2001-09-09T01:46:40Z)" {
		t.Errorf("the lease reads as %v, %v", holder, err)
	}
}
