package sim

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/engine"
)

// TestPinnedScenarios plays each file in testdata as it is written, and then with its
// last command killed at each point in turn.
func TestPinnedScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenario was found: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".yaml"), func(t *testing.T) {
			t.Parallel()
			written := readScenario(t, path)
			if r := play(t, written, Setup{}); r.Err != nil {
				t.Fatalf("%v\ntrace it with: -run 'TestSeed$' -v -scenario %s", r.Err, path)
			}
			for point := 1; ; point++ {
				killed, reached := killedAt(t, written, point)
				if killed.Err != nil {
					t.Fatalf("with the last command first killed at point %d: %v", point, killed.Err)
				}
				if !reached {
					return
				}
			}
		})
	}
}

// killedAt plays s with one more attempt at its last step, which dies at the given
// point. It reports whether that attempt has so many points.
func killedAt(t *testing.T, s Scenario, point int) (r Report, reached bool) {
	t.Helper()
	s = s.clone()
	last := &s.Steps[len(s.Steps)-1]
	try := Try{Crash: point, Answer: true}
	last.Tries = slices.Insert(last.Tries, 0, try)
	var added *process
	r = play(t, s, Setup{wire: func(p *process, _ *engine.Config) {
		if added == nil && p.try == try {
			added = p
		}
	}})
	return r, added != nil && added.life == dead
}
