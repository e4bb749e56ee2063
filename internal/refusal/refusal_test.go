package refusal_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/internal/refusal"
)

func TestARefusalMatchesItsReasonAndItsCause(t *testing.T) {
	err := refusal.New(refusal.ErrFolderReadOnly, "no: %w", fs.ErrPermission)
	if !errors.Is(err, refusal.ErrFolder) || !errors.Is(err, fs.ErrPermission) {
		t.Errorf("%v does not match both", err)
	}
	if errors.Is(err, refusal.ErrNoFolder) {
		t.Errorf("%v matches another reason", err)
	}
}

func TestOnlyTheExplanationNamesFlags(t *testing.T) {
	var problems spec.Problems
	problems.Addf(spec.Pos{}, "a", "it %v (twice)", refusal.New(refusal.ErrStranded, "strands b"))
	problems.Addf(spec.Pos{}, "c", "%v", fs.ErrNotExist)
	miss := refusal.About("exclude", refusal.ErrNoMatch, "d matches nothing")
	err := fmt.Errorf("plan: %w", errors.Join(miss, problems))

	const plain = "plan: d matches nothing\n2 problems:\n  a: it strands b (twice)\n  c: file does not exist"
	if err.Error() != plain {
		t.Errorf("got  %s\nwant %s", err, plain)
	}
	const explained = "plan: --exclude d matches nothing\n2 problems:\n" +
		"  a: it strands b; target that too, or pass --target-dependents (twice)\n  c: file does not exist"
	got := refusal.Explain(err)
	if got != explained {
		t.Errorf("got  %s\nwant %s", got, explained)
	}
	if !errors.Is(err, refusal.ErrStranded) || errors.Is(err, fs.ErrNotExist) {
		t.Error("a problem must keep a refusal as its cause, and nothing else")
	}
}
