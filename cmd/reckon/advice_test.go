package main

import (
	"errors"
	"fmt"
	"testing"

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
