package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/events/web"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/local"
	"github.com/reckon/reckon/snapshot"
)

// shop deploys the stack of a source with the real engine. Its input is a file,
// and a command that fails for as long as the file "broken" exists.
type shop struct {
	source
	t       *testing.T
	dir     string
	key     *age.X25519Identity
	version int
	// preamble stands before the version in the file.
	preamble string
	// dieAt picks the entry after which the next run stores nothing.
	dieAt func(journal.Entry) bool
}

func newShop(t *testing.T) *shop {
	return &shop{t: t, dir: t.TempDir(), key: must(age.GenerateX25519Identity())}
}

// mortalLog stores entries up to the one that dieAt picks, as if the process had
// been killed there.
type mortalLog struct {
	journal.Log
	dieAt func(journal.Entry) bool
}

func (l mortalLog) Append(ctx context.Context, frames []journal.Frame) error {
	last := slices.IndexFunc(frames, func(f journal.Frame) bool { return l.dieAt != nil && l.dieAt(must(journal.Decode(f))) })
	if last < 0 {
		return l.Log.Append(ctx, frames)
	}
	return errors.Join(errors.New("killed"), l.Log.Append(ctx, frames[:last+1]))
}

func (s *shop) input() *spec.Input {
	config := resource.Body{"dir": s.dir}
	file := resource.Body{"kind": "File", "path": "page.txt", "content": fmt.Sprint(s.preamble, "version ", s.version)}
	command := resource.Body{"kind": "Command", "run": []any{"sh", "-c", fmt.Sprint("test ! -e broken # ", s.version)}}
	return &spec.Input{Resources: []spec.Resource{
		{ID: "idle", Runtime: spec.Local, Type: "Value", Inputs: resource.Body{"kind": "Value", "value": 1}},
		{ID: "page", Runtime: spec.Local, Type: "File", Config: config, Inputs: file},
		{ID: "migrate", Runtime: spec.Local, Type: "Command", Config: config, Inputs: command, DependsOn: []spec.Dependency{{ID: "page"}}},
	}}
}

// play does what each of the actions says. A run may fail; planning one may not.
func (s *shop) play(actions string) {
	for action := range strings.SplitSeq(actions, ", ") {
		switch action {
		case "edit":
			s.version++
		case "break":
			s.write("broken", "")
		case "mend":
			s.remove("broken")
		case "tamper":
			s.write("page.txt", "by hand")
		case "untamper":
			s.write("page.txt", fmt.Sprint("version ", s.version))
		case "lose":
			s.remove("page.txt")
		case "doom":
			s.dieAt = func(journal.Entry) bool { return true }
		case "doom in the command":
			s.dieAt = func(e journal.Entry) bool {
				begin, isBegin := e.Payload.(journal.Begin)
				return isBegin && begin.Step.Key == "migrate"
			}
		default:
			s.run(action)
		}
	}
}

func (s *shop) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) remove(name string) {
	if err := os.Remove(filepath.Join(s.dir, name)); err != nil {
		s.t.Fatal(err)
	}
}

// run carries out a command, with the target that may follow its name.
func (s *shop) run(action string) {
	ctx := s.t.Context()
	stack := must(engine.Open(ctx, engine.Config{
		Name: "shop", Log: mortalLog{&s.log, s.dieAt}, Exclusive: true, Identity: s.key, Dir: s.dir,
		Runtimes: map[string]runtimes.Factory{spec.Local: local.New()},
	}))
	defer stack.Close()
	s.dieAt = nil
	words := strings.Fields(action)
	options := engine.Options{Targets: words[1:], Actor: journal.Actor{Operator: "operator-" + words[0]}}
	past := func(run int) *snapshot.State {
		return must(must(snapshot.OpenHistory(ctx, &s.log, nil)).StateAt(ctx, snapshot.Point{Run: run}))
	}
	var plan *engine.Plan
	switch words[0] {
	case "apply":
		plan = must(stack.Plan(ctx, s.input(), options))
	case "destroy":
		plan = must(stack.PlanDestroy(ctx, options))
	case "refresh":
		plan = must(stack.PlanRefresh(ctx, options))
	case "forget":
		plan = must(stack.PlanForgetAll(ctx, options))
	case "rollback":
		plan = must(stack.PlanRollback(ctx, past(1), options))
	case "rotate":
		must(stack.SetKeys(ctx, []string{s.key.Recipient().String()}, true, options.Actor))
	case "resolve":
		must(stack.Resolve(ctx, "migrate", engine.Answer{Absent: true}, engine.Options{}))
	case "compact":
		must(stack.Compact(ctx, past(stack.State().LastRun().Number), options.Actor))
	default:
		s.t.Fatalf("there is no action %q", action)
	}
	if plan != nil {
		_, _ = stack.Apply(ctx, plan) // the journal says how it ended
	}
}

// answer asks the API about the shop.
func answer[T any](s *shop, path string) (doc T) {
	s.t.Helper()
	w := get(web.NewHandler(&s.source, web.Options{}), "/api/v1/"+path, nil)
	if err := json.Unmarshal(w.Body.Bytes(), &doc); err != nil || w.Code != 200 {
		s.t.Fatalf("%s gave %d %s: %v", path, w.Code, w.Body, err)
	}
	return doc
}

func (s *shop) metrics() string {
	return get(web.NewHandler(&s.source, web.Options{}), "/metrics", nil).Body.String()
}

func TestHealthFollowsWhetherTheInputIsInPlace(t *testing.T) {
	const failed, killed = "apply, edit, break, apply", "apply, edit, doom, apply"
	const inDoubt = "apply, edit, doom in the command, apply, apply"
	for _, c := range []struct{ actions, health, cause string }{
		{"apply", "healthy", ""},
		{"apply, refresh, rotate, apply idle, compact", "healthy", ""},
		{"apply, doom, refresh", "healthy", ""},
		{failed, "failed", "run 2 failed: migrate"},
		{failed + ", refresh, rotate, apply idle", "failed", "run 2 failed: migrate"},
		{failed + ", refresh, compact", "failed", "run 2 failed: migrate"},
		{failed + ", refresh, refresh, compact", "partial", "compacted"},
		{failed + ", mend, apply", "healthy", ""},
		{failed + ", mend, rollback", "healthy", "run 3 rolled back to run 1"},
		{"break, apply, refresh", "failed", "run 1 failed"},
		{killed, "interrupted", "run 2 was cut off"},
		{killed + ", refresh, rotate, apply idle", "interrupted", "run 2 was cut off"},
		{killed + ", refresh, apply", "healthy", ""},
		{"apply, lose, doom, apply, rotate", "interrupted", "run 2 was cut off"},
		{inDoubt, "in-doubt", "migrate"},
		{inDoubt + ", resolve", "interrupted", "run 3 stopped"},
		{inDoubt + ", resolve, apply", "healthy", ""},
		{"apply, edit, apply page", "partial", "run 2"},
		{"apply, destroy migrate", "partial", "run 2"},
		{"apply, doom, destroy migrate, destroy migrate", "partial", "run 3"},
		{"apply, tamper, refresh, refresh", "drifted", "page"},
		{"apply, lose, refresh, rotate", "drifted", "page"},
		{"apply, tamper, refresh, untamper, refresh", "healthy", ""},
		{"apply, tamper, refresh, apply page", "healthy", ""},
		{"apply, destroy, rotate", "destroyed", "run 2"},
		{"apply, doom, destroy, refresh", "interrupted", "run 2 was cut off"},
		{"apply, destroy, apply", "healthy", ""},
		{failed + ", forget", "forgotten", "run 3"},
	} {
		t.Run(c.actions, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.play(c.actions)
			got := answer[struct {
				Stacks []struct{ Health, Cause string }
			}](s, "stacks").Stacks[0]
			if got.Health != c.health || !strings.Contains(got.Cause, c.cause) {
				t.Errorf("got %+v, want %s because of %q", got, c.health, c.cause)
			}
			if want := fmt.Sprintf(`reckon_stack_health{health=%q,stack="shop"} 1`, c.health); !strings.Contains(s.metrics(), want) {
				t.Errorf("the metrics lack %s", want)
			}
		})
	}
}

func TestOnlyARunThatPutsTheInputInPlaceFinishesAKilledOne(t *testing.T) {
	type sequel struct{ FinishedBy, SupersededBy int }
	for actions, want := range map[string]sequel{
		"apply, apply idle":                           {},
		"apply, refresh, destroy migrate":             {},
		"apply, apply idle, apply":                    {FinishedBy: 4},
		"apply, break, apply, mend, apply":            {FinishedBy: 4},
		"apply, destroy, apply":                       {SupersededBy: 3},
		"apply, rollback":                             {SupersededBy: 3},
		"destroy, destroy migrate":                    {},
		"destroy, destroy":                            {FinishedBy: 3},
		"destroy, apply":                              {SupersededBy: 3},
		"refresh, refresh idle, apply, refresh":       {FinishedBy: 5},
		"destroy idle, destroy migrate, destroy idle": {FinishedBy: 4},
		"rollback, rollback idle, rotate, rollback":   {FinishedBy: 5},
	} {
		t.Run(actions, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.play("apply, edit, doom, " + actions)
			if got := answer[struct{ Runs []sequel }](s, "runs?stack=shop&before=3").Runs[0]; got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestTheMetricsGiveNoDurationForAKilledRun(t *testing.T) {
	const duration = `reckon_last_run_duration_seconds{stack="shop"}`
	s := newShop(t)
	s.play("apply")
	if !strings.Contains(s.metrics(), duration) {
		t.Error("a run that ended has no duration")
	}
	s.play("edit, doom in the command, apply")
	if strings.Contains(s.metrics(), duration) {
		t.Error("a run that was killed has a duration")
	}
}
