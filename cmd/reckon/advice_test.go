package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/engine/workspace"
)

func TestAdviceFollowsTheErrorThatItIsFor(t *testing.T) {
	first := &workspace.ProviderVersionError{Provider: "a"}
	second := &workspace.ProviderVersionError{Provider: "ab"}
	err := fmt.Errorf("import: %w (twice)", errors.Join(second, errors.New("plain"), first))
	want := fmt.Sprintf("import: %v; add --provider ab/VERSION\nplain\n%v; add --provider a/VERSION (twice)", second, first)
	if got := explain(err); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEachProblemGetsTheAdviceOfItsCause(t *testing.T) {
	problems := spec.Problems{
		spec.ProblemOf(spec.Pos{}, "a", engine.ErrNoIdentity),
		{Resource: "b", Message: "is plain"},
		spec.ProblemOf(spec.Pos{}, "c", fmt.Errorf("it %w", engine.ErrNoIdentity)),
	}
	const words = "needs a key to seal its secrets for; make one with 'reckon keys new'"
	want := "3 problems:\n  a: " + words + "\n  b: is plain\n  c: it " + words
	if got := explain(problems); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
