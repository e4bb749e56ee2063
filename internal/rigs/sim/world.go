package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/journal/resource"
)

// thing is an object in the world.
type thing struct {
	id, name, kind string
	// key and stamp are those of the call that made it. Someone else's has no stamp.
	key     resource.Key
	stamp   string
	inputs  resource.Body
	version int

	ready, broken, terminating bool
	// released says that the stack has let go of it on purpose.
	released bool
	// unawaited says that it has been counted as ready by a rule, or by an import.
	unawaited bool
	// outOfOrder says that a request which landed late gave it its content.
	outOfOrder bool
}

// world is the ground truth, and the source of every fault.
type world struct {
	mu     sync.Mutex
	seed   uint64
	things map[string]*thing
	serial int
	// late holds requests that are still on their way.
	late []func()
	// ran holds the stamps of the commands that have run.
	ran map[string]bool
	// reading is what a data resource reads.
	reading int

	// The fields that follow describe the process that is running.
	process  int
	faults   int // the percentage of calls that go wrong
	points   int
	crashAt  int
	stopAt   int
	dead     bool
	kill     context.CancelFunc
	stop     chan struct{}
	attempts map[string]int

	judge *judge
	trace func(format string, args ...any)
}

var errDead = errors.New("the process is dead")

func newWorld(seed uint64) *world {
	return &world{seed: seed, things: map[string]*thing{}, ran: map[string]bool{}, attempts: map[string]int{}, trace: func(string, ...any) {}}
}

// boot starts a new process, which dies or is interrupted at the given points.
func (w *world) boot(kill context.CancelFunc, faults, crashAt, stopAt int) {
	w.process++
	w.faults, w.points, w.crashAt, w.stopAt, w.dead = faults, 0, crashAt, stopAt, false
	w.kill, w.stop = kill, make(chan struct{})
	clear(w.attempts)
}

// point passes a moment at which the process can die, and reports whether it lives.
func (w *world) point() bool {
	if w.dead {
		return false
	}
	switch w.points++; w.points {
	case w.crashAt:
		w.trace("    *** crash")
		w.dead = true
		w.kill()
	case w.stopAt:
		w.trace("    *** interrupt")
		close(w.stop)
	default:
		return true
	}
	w.sleep(1) // the engine hears of it before the caller goes on
	return !w.dead
}

// dice returns the randomness of one call. It depends on the call alone, and not on
// which calls happen to run beside it.
func (w *world) dice(what string) *rand.Rand {
	w.attempts[what]++
	h := fnv.New64a()
	_, _ = fmt.Fprint(h, w.process, what, w.attempts[what])
	return rand.New(rand.NewPCG(w.seed, h.Sum64()))
}

// pause lets time pass with the world unlocked. No two pauses end together, so
// calls return in an order that the seed decides.
func (w *world) pause(rng *rand.Rand) {
	w.sleep(time.Duration(2 + rng.Int64N(int64(time.Millisecond))))
}

func (w *world) sleep(d time.Duration) {
	w.mu.Unlock()
	defer w.mu.Lock()
	time.Sleep(d)
}

func (w *world) all() []*thing {
	return slices.SortedFunc(maps.Values(w.things), func(a, b *thing) int { return strings.Compare(a.id, b.id) })
}

func (w *world) find(match func(*thing) bool) *thing {
	for _, t := range w.things {
		if match(t) {
			return t
		}
	}
	return nil
}

func (w *world) byName(name string) *thing {
	return w.find(func(t *thing) bool { return name != "" && t.name == name })
}

func (w *world) add(t *thing) *thing {
	w.serial++
	t.id = fmt.Sprintf("t%d.", w.serial)
	w.things[t.id] = t
	return t
}

// land lets each late request arrive with the given chance.
func (w *world) land(rng *rand.Rand, percent int) {
	w.late = slices.DeleteFunc(w.late, func(request func()) bool {
		lands := chance(rng, percent)
		if lands {
			request()
		}
		return lands
	})
}

// meddle does what people do behind a tool's back.
func (w *world) meddle(rng *rand.Rand) {
	all := w.all()
	if len(all) == 0 || chance(rng, 20) {
		if name := pick(rng, names...); w.byName(name) == nil {
			t := w.add(&thing{kind: named, name: name, ready: true, released: true, inputs: resource.Body{"name": name, "value": "theirs", "shape": "s"}})
			w.trace("  someone makes %s as %s", name, t.id)
		}
		return
	}
	switch t := pick(rng, all...); rng.IntN(5) {
	case 0, 1:
		w.trace("  someone deletes %s", t.id)
		w.judge.upset(t)
		delete(w.things, t.id)
	case 2:
		w.reading++
	default:
		w.edit(t)
	}
}

func (w *world) edit(t *thing) {
	w.trace("  someone edits %s", t.id)
	t.inputs = maps.Clone(t.inputs)
	t.inputs["value"] = "edited"
	t.version++
}
