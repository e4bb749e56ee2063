package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

// place is where a thing with a name stands. No two things share one.
type place struct {
	kind   Kind
	server int
	name   string
}

func placeOf(kind Kind, server int, name string) place {
	return place{kind, server, strings.TrimPrefix(name, linkPrefix)}
}

// thing is an object in the world, or the fact that a command has run.
type thing struct {
	place
	// uid is never used again, so it stands for the thing's contents: one that is
	// deleted and made anew has another.
	uid string
	// key and stamp are those of the latest call that wrote it. Only things in the
	// cluster show their stamp to a runtime, and someone else's have none.
	key, stamp string
	fields     fields
	version    int

	ready, terminating, gone bool
	// broken says that it has failed for good.
	broken bool
	// unawaited says that it may be counted as ready although it is not: by a rule, by
	// an import, or because it was written behind the stack's back. A write ends that.
	unawaited bool
}

func (t *thing) String() string {
	return fmt.Sprintf("%s (%s %q, written for %q)", t.uid, t.kind, t.fields["name"], t.key)
}

func (t *thing) alive() bool { return !t.gone && !t.terminating }

// world is the ground truth. Its lock guards everything in a scenario.
type world struct {
	mu     sync.Mutex
	things []*thing
	serial int
	// late holds the requests that are still on their way, and landings counts those
	// that have arrived and changed something.
	late     []func()
	landings int
	// reading is what a data resource reads.
	reading int
	// rotations counts the changes of the servers' password. While lenient is set,
	// they take the earlier ones too.
	rotations int
	lenient   bool

	judge *judge
	trace func(format string, args ...any)
}

func newWorld(trace func(format string, args ...any)) *world {
	if trace == nil {
		trace = func(string, ...any) {}
	}
	w := &world{trace: trace}
	w.judge = &judge{world: w}
	return w
}

func (w *world) password() string { return fmt.Sprint(secretText, "-", w.rotations) }

func (w *world) readingText() string { return fmt.Sprint("read", w.reading) }

// find returns the newest thing that matches, or nil.
func (w *world) find(match func(*thing) bool) *thing {
	for _, t := range slices.Backward(w.things) {
		if match(t) {
			return t
		}
	}
	return nil
}

func (w *world) at(p place) *thing {
	return w.find(func(t *thing) bool { return p.name != "" && t.place == p })
}

func (w *world) byUID(uid string) *thing {
	return w.find(func(t *thing) bool { return t.uid == uid })
}

func (w *world) byStamp(stamp string) *thing {
	return w.find(func(t *thing) bool { return t.stamp == stamp })
}

func (w *world) add(t *thing) *thing {
	w.serial++
	t.uid = fmt.Sprint("t", w.serial)
	w.things = append(w.things, t)
	w.judge.appeared(t)
	return t
}

func (w *world) remove(t *thing) {
	t.gone = true
	w.things = slices.DeleteFunc(w.things, func(other *thing) bool { return other == t })
}

// land lets each late request arrive, with the given chance.
func (w *world) land(rng *rand.Rand, percent int) {
	w.late = slices.DeleteFunc(w.late, func(request func()) bool {
		lands := chance(rng, percent)
		if lands {
			request()
		}
		return lands
	})
}

// finishTerminating ends what is on its way out, although nobody waits for it.
func (w *world) finishTerminating() {
	for _, t := range slices.Clone(w.things) {
		if t.terminating {
			w.remove(t)
		}
	}
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func chance(rng *rand.Rand, percent int) bool { return rng.IntN(100) < percent }
