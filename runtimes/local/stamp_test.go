package local

import (
	"errors"
	"os"
	"testing"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

func TestAFileTakenOverAfterThePlanIsNeitherWrittenNorDeleted(t *testing.T) {
	first := open(t)
	second := open(t)
	o := instance(t.TempDir(), "File", resource.Body{"path": "a", "content": "first"})
	path := must(first.Apply(t.Context(), runtimes.Change{New: o})).ID
	if readStamp(path) == "" {
		t.Skip("the temporary folder keeps no extended attributes")
	}
	wanted := o
	wanted.Inputs = with("content", "second")(o.Inputs)
	adopted := runtimes.Instance{Identity: path, Private: observe(t, second, wanted, runtimes.Wanted).Private}
	must(second.Apply(t.Context(), runtimes.Change{Old: &adopted, New: wanted}))

	if live := observe(t, first, o, runtimes.Recorded); live.Presence != runtimes.Foreign {
		t.Errorf("the first stack finds presence %d", live.Presence)
	}
	if _, err := first.Apply(t.Context(), runtimes.Change{Old: &o, New: o}); !runtimes.IsRefused(err) {
		t.Errorf("its write gives %v", err)
	}
	if err := first.Delete(t.Context(), o); !errors.Is(err, runtimes.ErrNotOurs) {
		t.Errorf("its delete gives %v", err)
	}
	if content := string(must(os.ReadFile(path))); content != "second" {
		t.Errorf("the file holds %q", content)
	}
}
