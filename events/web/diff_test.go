package web_test

import (
	"strings"
	"testing"
)

func TestDriftAtTheEndOfALongTextIsShownAsALineDiff(t *testing.T) {
	s := newShop(t)
	s.preamble = strings.Repeat("a line that is repeated until the journal keeps only the start\n", 60)
	s.play("apply")
	s.write("page.txt", s.preamble+"by hand\n")
	s.play("refresh, apply")
	type differences struct {
		Drift []struct {
			Key  string
			Diff []struct{ Lines string }
		}
	}
	const want = "-version 0\n\\ No newline at end of file\n+by hand\n"
	got := answer[differences](s, "diff?stack=shop&from=1&to=2")
	if len(got.Drift) != 1 || got.Drift[0].Key != "page" || !strings.HasSuffix(got.Drift[0].Diff[0].Lines, want) {
		t.Errorf("the refresh found %+v", got)
	}
	if got := answer[differences](s, "diff?stack=shop&from=2&to=3"); len(got.Drift) > 0 {
		t.Errorf("the apply that put it right found %+v", got)
	}
}
