//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

var soakSeed = flag.Uint64("soak-seed", 1, "the first seed of TestSoakOfRealKills")

// A seed fixes the inputs and the kill points, though not how the calls interleave.
func TestSoakOfRealKills(t *testing.T) {
	stacks, killsEach := uint64(1), 6
	if testenv.Soak() {
		stacks, killsEach = 20, 25
	}
	var total killTally
	t.Cleanup(func() {
		t.Logf("%d kills: %d at a request and the rest at a random time, %d left a step pending, %d struck a run that had steps to recover",
			total.kills.Load(), total.atRequest.Load(), total.leftPending.Load(), total.inRecovery.Load())
	})
	for seed := *soakSeed; seed < *soakSeed+stacks; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &soak{user: newFleetUser(t), random: rand.New(rand.NewPCG(seed, 0)), killsLeft: killsEach, tally: &total}
			s.took = 200 * time.Millisecond // a guess, so that the stack's very first run is struck too
			for s.killsLeft > 0 {
				s.round()
			}
			s.converge(nil)
			s.settled(nil)
		})
	}
}

type killTally struct{ kills, atRequest, leftPending, inRecovery atomic.Int64 }

// soak is one stack that is sent towards random inputs, and killed on the way.
type soak struct {
	*user
	random    *rand.Rand
	tally     *killTally
	killsLeft int

	input fleet
	// migration numbers the inputs. Each has a command that must run at most once.
	migration int
	// took is how long the last whole run took.
	took time.Duration
}

// round kills up to three runs in a row, and then has one finish.
func (s *soak) round() {
	s.draw()
	for n := 1 + s.random.IntN(3); n > 0 && s.killsLeft > 0; n-- {
		s.kill()
		if s.random.IntN(2) == 0 {
			s.draw()
		}
	}
	start := time.Now()
	s.converge(s.input, s.migrationFlags()...)
	s.took = time.Since(start)
	if s.input == nil && len(s.journaled()) == 0 {
		return // destroying a stack that never was leaves nothing to verify
	}
	s.settled(s.input, s.migrationFlags()...)

	log, _ := os.ReadFile(filepath.Join(s.dir, "migrations.log")) // absent until one has run
	runs := map[string]int{}
	for _, migration := range strings.Fields(string(log)) {
		if runs[migration]++; runs[migration] > 1 {
			s.t.Fatalf("migration %s ran twice", migration)
		}
	}
	if s.input != nil && runs[fmt.Sprint(s.migration)] == 0 {
		s.t.Fatalf("migration %d did not run", s.migration)
	}
}

// draw chooses the next input. One in six is a destroy.
func (s *soak) draw() {
	s.migration++
	if s.input = nil; s.random.IntN(6) == 0 {
		return
	}
	s.input = fleet{"map-always": "a"}
	for _, kind := range []struct {
		name  string
		count int
	}{{"map", 12}, {"fixed", 4}, {"file", 3}, {"job", 1}, {"web", 1}} {
		for i := range kind.count {
			if revision := []string{"", "a", "b"}[s.random.IntN(3)]; revision != "" {
				s.input[fmt.Sprintf("%s-%d", kind.name, i)] = revision
			}
		}
	}
}

func (s *soak) migrationFlags() []string {
	if s.input == nil {
		return nil
	}
	return []string{"-f", s.write("migrate.yaml", fmt.Sprintf(`resources:
- id: migrate
  type: Local
  attributes:
    kind: Command
    run: [sh, -c, "echo %[1]d >>migrations.log"]
    check: [sh, -c, "touch migrations.log; grep -qx %[1]d migrations.log"]
`, s.migration))}
}

// kill starts a run and sends it SIGKILL, unless it ends first. A kill at a
// request always finds a call in flight; one at a random time also finds the
// opening of the journal, recovery, waits and checkpoints.
func (s *soak) kill() {
	recovering := len(s.replayed().Pending()) > 0
	args := s.towards(s.input, append(s.migrationFlags(), [][]string{{"--parallel=2"}, nil}[s.random.IntN(2)]...)...)
	at := killPoint{anyWrite, 1 + s.random.IntN(12), s.random.IntN(2) == 0}
	atRequest, share := s.random.IntN(2) == 0, s.random.Float64()
	var p *process
	if atRequest {
		p = s.startDoomed(at, args...)
	} else {
		p = s.start(args...)
		defer time.AfterFunc(time.Duration(share*float64(s.took)), p.kill).Stop()
	}
	r := p.wait()
	s.reconnect()
	if r.code == 0 {
		return
	}
	p.exits(-1)

	count := func(n *atomic.Int64, holds bool) {
		if holds {
			n.Add(1)
		}
	}
	s.killsLeft--
	s.tally.kills.Add(1)
	count(&s.tally.atRequest, atRequest)
	count(&s.tally.inRecovery, recovering)
	count(&s.tally.leftPending, len(s.replayed().Pending()) > 0)
}
