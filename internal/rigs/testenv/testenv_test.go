package testenv

import (
	"errors"
	"testing"
)

// ending records how a test would have ended.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skip(...any)  { e.how = "skipped" }
func (e *ending) Fatal(...any) { e.how = "failed" }

func TestMissingProgramSkipsUnlessRequired(t *testing.T) {
	for require, want := range map[string]string{"": "skipped", "1": "failed"} {
		t.Setenv("RECKON_TEST_REQUIRE", require)
		end := &ending{TB: t}
		Program(end, "a-program-that-nobody-has")
		if end.how != want {
			t.Errorf("RECKON_TEST_REQUIRE=%q: the test %q, want %q", require, end.how, want)
		}
	}
}

func TestOtherErrorsAlwaysFail(t *testing.T) {
	t.Setenv("RECKON_TEST_REQUIRE", "")
	end := &ending{TB: t}
	Check(end, errors.New("the server did not start"))
	if end.how != "failed" {
		t.Errorf("the test %q, want failed", end.how)
	}
}
