package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

func expect(t testing.TB, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func allRuns(t testing.TB, h *History) (runs []Run) {
	for run, err := range h.Runs(t.Context(), 0) {
		check(t, err)
		runs = append(runs, run)
	}
	return runs
}

func TestThePastIsTheSameWithFreshStaleOrNoCheckpoints(t *testing.T) {
	b, rng, fresh, stale := newBook(t), rand.New(rand.NewPCG(5, 0)), tempFile(t), tempFile(t)
	live := []*State{New()}
	for n := range 160 {
		b.randomRun(rng, func() {})
		if live = append(live, b.state.Clone()); n%7 < 2 {
			check(t, fresh.Save(t.Context(), b.state))
		}
		if n == 30 {
			check(t, stale.Save(t.Context(), b.state))
		}
	}
	for _, base := range []int{0, 90} {
		if base > 0 {
			b.compact(live[base])
			check(t, fresh.Save(t.Context(), b.state))
		}
		want := must(json.Marshal(allRuns(t, b.history(nil))))
		for _, checkpoints := range []Checkpoints{nil, fresh, ReadOnlyFile(stale.path), tempFile(t)} {
			h := b.history(checkpoints)
			expect(t, string(must(json.Marshal(allRuns(t, h)))), string(want))
			for n := max(base, 1); n < len(live); n += 1 + rng.IntN(20) {
				same(t, must(h.StateAt(t.Context(), Point{Run: n})), live[n])
				same(t, must(h.StateAt(t.Context(), Point{Seq: live[n].Position().Seq})), live[n])
			}
			same(t, must(h.StateAt(t.Context(), Point{Time: live[120].LastRun().Ended.Add(time.Millisecond)})), live[120])
			same(t, must(h.StateAt(t.Context(), Point{})), b.state)
			must(Verify(t.Context(), b.log, checkpoints, b.state.Position().Hash))
		}
	}
	for _, p := range []Point{{Run: 89}, {Run: 999}, {Seq: 3}, {Seq: 1e6}, {Time: epoch}} {
		if _, err := b.history(fresh).StateAt(t.Context(), p); !errors.Is(err, ErrNotInHistory) {
			t.Errorf("%s gave %v", p, err)
		}
	}
}

func TestReadingThePastDoesNotReadAllOfIt(t *testing.T) {
	b, f := newBook(t), tempFile(t)
	b.run("first", "quiet", resource.Body{"n": 1})
	for n := range 2500 {
		b.run("ci", "busy", resource.Body{"n": n})
	}
	check(t, f.Save(t.Context(), must(Load(t.Context(), b.log, f))))
	page := func(h *History) {
		for run := range h.Runs(t.Context(), 0) {
			if run.Number == 2480 {
				break
			}
		}
	}
	for name, c := range map[string]struct {
		checkpoints Checkpoints
		most        int
		read        func(*History)
	}{
		"runs":          {f, 3, page},
		"runs, unaided": {nil, 120, page},
		"state":         {f, minSpacing + 5, func(h *History) { must(h.StateAt(t.Context(), Point{Run: 2000})) }},
		"blame":         {f, 10, func(h *History) { must(h.Blame(t.Context(), b.state, "quiet", nil)) }},
		"log":           {f, 50, func(h *History) { lines(t, h, Selection{Key: "busy", Limit: 10}) }},
	} {
		log := &countingLog{Log: b.log}
		if c.read(must(OpenHistory(t.Context(), log, c.checkpoints))); log.reads > c.most {
			t.Errorf("%s read %d of 10,000 entries, want at most %d", name, log.reads, c.most)
		}
	}
}

func TestAnInterruptedRunIsLinkedToTheRunThatFinishedItsWork(t *testing.T) {
	b := newBook(t)
	b.start("ci")
	b.start("ci")
	b.add(journal.RunStarted{Command: journal.RefreshRun})
	b.add(journal.RunFinished{Result: journal.Succeeded})
	b.run("ci", "a", resource.Body{})
	b.start("ci")
	summary := func(h *History) (out []string) {
		for _, run := range allRuns(t, h) {
			out = append(out, fmt.Sprint(run.Number, " ", run.Result, " ", run.FinishedBy))
		}
		return out
	}
	h := b.history(nil)
	expect(t, summary(h), "[5 interrupted 0 4 succeeded 0 3 succeeded 0 2 interrupted 4 1 interrupted 4]")
	h.Live = true
	expect(t, summary(h)[0], "5 running 0")
}

func lines(t testing.TB, h *History, pick Selection) (out []string) {
	for r, err := range h.Log(t.Context(), pick) {
		check(t, err)
		out = append(out, fmt.Sprint(r.Seq, " ", r.Operator, " ", r.Summary))
	}
	return out
}

func TestLogPicksOneResourceAndKeepsTheNewest(t *testing.T) {
	b := newBook(t)
	b.run("operator-a", "web", resource.Body{})
	b.run("ci", "web-2", resource.Body{})
	b.start("operator-b")
	b.end(b.beginDelete("web"))
	h := b.history(nil)
	expect(t, lines(t, h, Selection{Key: "web"}), "[2 operator-a create begun 3 operator-a create done 10 operator-b delete begun 11 operator-b delete done]")
	expect(t, lines(t, h, Selection{Key: "web", Limit: 2, Before: 11}), "[3 operator-a create done 10 operator-b delete begun]")
	expect(t, lines(t, h, Selection{After: 7, Before: 10}), "[8 ci apply succeeded 9 operator-b apply started]")
	expect(t, must(h.Keys(t.Context())), "[web web-2]")
}

func TestDiffMasksASecretUnlessGivenTheKey(t *testing.T) {
	b := newBook(t)
	b.start("ci")
	for _, key := range []resource.Key{"changed", "deleted", "replaced", "same"} {
		b.put(key, resource.Body{"password": resource.NewSecret("old-word")})
	}
	before := b.state.Clone()
	b.put("changed", resource.Body{"password": resource.NewSecret("new-word")})
	b.put("created", resource.Body{})
	b.end(b.beginDelete("deleted"))
	b.end(b.beginDelete("replaced"))
	b.put("replaced", resource.Body{"password": resource.NewSecret("old-word")})
	summary := func(options DiffOptions) (out []string) {
		for _, c := range must(Diff(before, b.state, options)) {
			out = append(out, c.Action+" "+string(c.Key))
			for _, f := range c.Diff {
				out = append(out, fmt.Sprintf("%s>%s", f.Before, f.After))
			}
		}
		return out
	}
	expect(t, summary(DiffOptions{}), `[update changed "(secret)">"(secret)" create created delete deleted "(secret)"> replace replaced]`)
	expect(t, summary(DiffOptions{Reveal: b.ring, Keys: []resource.Key{"changed"}}), `[update changed "old-word">"new-word"]`)
}

func TestBlameNamesTheRunThatLastChangedEachField(t *testing.T) {
	b, f := newBook(t), tempFile(t)
	body := func(image, password string, names ...string) resource.Body {
		var env []any
		for _, name := range names {
			env = append(env, map[string]any{"name": name})
		}
		return resource.Body{"image": image, "password": resource.NewSecret(password), "env": env, "port": 80}
	}
	b.run("first", "web", body("v1", "one", "b"))
	base := b.state.Clone()
	b.run("second", "web", body("v2", "one", "a", "b"))
	for range minSpacing / 2 {
		b.run("ci", "other", resource.Body{})
	}
	b.run("reverter", "web", body("v1", "one", "a", "b"))
	b.start("killed")
	op := b.begin("web", body("v1", "two", "a", "b"))
	b.start("rescuer")
	b.end(op)
	blame := func(reveal resource.Keyring) string {
		var out []string
		for _, o := range must(b.history(f).Blame(t.Context(), b.state, "web", reveal)) {
			out = append(out, fmt.Sprint(o.Path, "=", o.Value, " ", o.Actor.Operator))
		}
		return strings.Join(out, ", ")
	}
	for range 2 { // the second time from milestones
		expect(t, blame(nil), "env[name=a].name=a second, env[name=b].name=b first, image=v1 reverter, password=(secret) killed, port=80 first")
	}
	b.compact(base)
	expect(t, blame(b.ring), "env[name=a].name=a second, env[name=b].name=b , image=v1 reverter, password=two killed, port=80 ")
}

func TestTimelineMarksTheCriticalPathACrashAndItsRecovery(t *testing.T) {
	b := newBook(t)
	b.start("ci")
	db, cache := b.begin("db", resource.Body{}), b.begin("cache", resource.Body{})
	b.add(b.success(db, resource.Unready))
	b.end(cache)
	b.add(journal.Outputs{Step: journal.Step{Key: "db"}, Status: resource.Ready})
	web := b.begin("web", resource.Body{}, "db")
	b.start("ci")
	b.end(web)
	b.add(b.success(b.begin("job", resource.Body{}), resource.Unready))
	b.finish()
	summary := func(run int) (out []string) {
		for _, s := range must(b.history(nil).Timeline(t.Context(), run)).Spans {
			out = append(out, fmt.Sprint(s.Key, " ", s.Outcome, " ", s.End.Sub(s.Start), " ", s.Critical))
		}
		return out
	}
	expect(t, summary(1), "[db done 4s true cache done 2s false web interrupted 0s true]")
	expect(t, summary(2), "[web recovered 0s false job unready 1s true]")
	b.start("ci")
	b.put("quick", resource.Body{})
	b.add(journal.Outputs{Step: journal.Step{Key: "job"}, Status: resource.Ready})
	expect(t, summary(3), "[job done 3s true quick done 1s false]")
}

func TestTheCriticalPathFollowsADependencyOnlyIfItEndedJustBefore(t *testing.T) {
	at := func(ms int) time.Time { return epoch.Add(time.Duration(ms) * time.Millisecond) }
	for dbEnds, want := range map[int]string{995: "true false true", 100: "false true true"} {
		spans := []Span{
			{Step: journal.Step{Key: "db"}, first: 2, last: 4, End: at(dbEnds)},
			{Step: journal.Step{Key: "other"}, first: 3, last: 5, End: at(999)},
			{Step: journal.Step{Key: "web"}, first: 6, last: 7, Start: at(1000), edges: []resource.Edge{{Key: "db"}}},
		}
		markCritical(spans, 20*time.Millisecond)
		expect(t, fmt.Sprint(spans[0].Critical, spans[1].Critical, spans[2].Critical), want)
	}
}

func TestParsePoint(t *testing.T) {
	now := epoch.In(time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"7": "run 7", "@120": "entry 120", "0": "the start", "latest": "the latest entry",
		"14:05": "2026-03-01T14:05:00+01:00", "16:05": "2026-02-28T16:05:00+01:00", "2026-01-02": "2026-01-02T00:00:00+01:00",
		"2026-01-02 03:04": "2026-01-02T03:04:00+01:00", "2026-01-02T03:04:05.5Z": "2026-01-02T03:04:05Z",
		" run 2 ": "run 2", "entry 9": "entry 9", "2026-07-02 03:04:05.000006 +02:00": "2026-07-02T03:04:05+02:00",
		"90m": "2026-03-01T13:30:00+01:00", "2d": "2026-02-27T15:00:00+01:00",
	} {
		expect(t, must(ParsePoint(text, now)), want)
	}
	for _, text := range []string{"", "-1", "@", "@x", "25:00", "-5m", "yesterday"} {
		if p, err := ParsePoint(text, now); err == nil {
			t.Errorf("%q gave %s", text, p)
		}
	}
}
