package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine/spec"
)

func TestALongListOfProblemsSaysHowManyAreLeftOut(t *testing.T) {
	for n, end := range map[int]string{100: "r99: is taken", 1000: "r99: is taken\n  and 900 more"} {
		var problems spec.Problems
		for i := range n {
			problems.Addf(spec.Pos{}, fmt.Sprint("r", i), "is taken")
		}
		if text := problems.Error(); !strings.HasPrefix(text, fmt.Sprint(n, " problems:")) || !strings.HasSuffix(text, end) {
			t.Errorf("%d problems read:\n%s", n, text)
		}
	}
}
