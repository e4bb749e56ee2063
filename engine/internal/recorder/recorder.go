// Package recorder writes the entries of one run. It is the only code in the engine
// that changes the journal or the state.
//
// Adding an entry folds it into the state at once and costs no I/O. It is durable
// only after a sync, and its event is published only then. After its first error a
// recorder adds nothing more, so callers may check [Recorder.Err] once, after
// several entries.
//
// A Recorder is not safe for concurrent use. The steps of a run share it by running
// on one loop.
package recorder

import (
	"cmp"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/bodies"
	"github.com/reckon/reckon/engine/internal/loop"
	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/engine/spec"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/snapshot"
)

// Config says where a recorder writes.
type Config struct {
	// Journal is the id of the journal.
	Journal string
	State   *snapshot.State
	Codec   *bodies.Codec
	// Log and Publish may be nil for a recorder that is never synced, which only
	// shows what its entries would make of the state.
	Log     journal.Log
	Publish func(journal.Entry)
	// Key, if it is not nil, signs the run's start and its end.
	Key *sign.Key
}

// Recorder adds the entries of the run that follows the state's last.
type Recorder struct {
	config Config
	writer *journal.Writer
	run    int
	err    error
	// cancelled is set once a sync has found its context ended. Entries are still added
	// then, and salvage says that one of them is worth a last write.
	cancelled error
	salvage   bool

	// unsynced holds the entries that are not known to be durable.
	unsynced []journal.Entry
	// waiters holds the tasks that wait for the next sync.
	waiters []*loop.Task
	syncing bool
}

// Start opens a run with its first entry.
func Start(config Config, started journal.RunStarted, set bodies.Set) *Recorder {
	r := &Recorder{
		config: config,
		writer: journal.NewWriter(config.Log, config.State.Position()),
		run:    config.State.LastRun().Number + 1,
	}
	r.Add(started, set)
	return r
}

// Run returns the number of the run.
func (r *Recorder) Run() int { return r.run }

// Err returns the first error in adding or syncing an entry.
func (r *Recorder) Err() error { return cmp.Or(r.err, r.cancelled) }

// Add queues an entry, and returns its number. The entry brings along those bodies
// of the set that it names and that the state lacks.
func (r *Recorder) Add(payload journal.Payload, set bodies.Set) uint64 {
	if r.err != nil {
		return 0
	}
	entry := journal.Entry{Journal: r.config.Journal, Time: time.Now().UTC(), Run: r.run, Payload: payload}
	entry.Bodies, r.err = r.newBodies(payload, set)
	if r.err != nil {
		return 0
	}
	entry, r.err = r.queue(entry)
	if r.err != nil {
		return 0
	}
	r.unsynced = append(r.unsynced, entry)
	return entry.Seq
}

// queue hands an entry to the writer, signed if it starts or ends a signed run.
func (r *Recorder) queue(entry journal.Entry) (journal.Entry, error) {
	state := r.config.State
	end, ends := entry.Payload.(journal.RunFinished)
	_, starts := entry.Payload.(journal.RunStarted)
	if r.config.Key == nil || !starts && !ends {
		return r.writer.Add(entry, state.Apply)
	}
	var digest journal.Hash
	var err error
	if ends {
		digest, err = state.DigestAfter(end)
	} else {
		digest, err = state.Digest()
	}
	if err != nil {
		return journal.Entry{}, err
	}
	return r.writer.AddSigned(entry, r.config.Key, digest, state.Apply)
}

func (r *Recorder) newBodies(payload journal.Payload, set bodies.Set) ([]journal.Blob, error) {
	var blobs []journal.Blob
	for _, digest := range journal.Digests(payload) {
		_, stored := r.config.State.Blob(digest)
		if stored || set[digest] == nil {
			continue
		}
		data, err := r.config.Codec.Marshal(set[digest])
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, journal.Blob{Digest: digest, Data: data})
	}
	slices.SortFunc(blobs, func(a, b journal.Blob) int { return slices.Compare(a.Digest[:], b.Digest[:]) })
	return slices.CompactFunc(blobs, func(a, b journal.Blob) bool { return a.Digest == b.Digest }), nil
}

// Step journals a step that makes no call, as a Begin and its Success. It returns the
// object with its OID, and the Success holds the effects of that object.
func (r *Recorder) Step(begin journal.Begin, set bodies.Set, effects func(resource.Object) []journal.Effect) resource.Object {
	op := r.Add(begin, set)
	o := begin.Object
	if o.OID == 0 {
		o.OID = resource.OID(op)
	}
	r.Add(journal.Success{Op: op, Step: begin.Step, Effects: effects(o)}, nil)
	return o
}

// Put journals what was learnt of an object outside any call.
func (r *Recorder) Put(o resource.Object, message string, set bodies.Set) {
	r.Add(journal.Outputs{Step: planner.Label("", o), Status: o.Status, Message: message, Effects: planner.Updated(o)}, set)
}

// Forget lets go of an object, and of any late create that could bring it back.
func (r *Recorder) Forget(o resource.Object) {
	effects := planner.Forgotten(r.config.State, o)
	r.Step(planner.Begin(journal.Forget, o), nil, func(resource.Object) []journal.Effect { return effects })
}

// Warn journals warnings.
func (r *Recorder) Warn(warnings []spec.Problem) {
	for _, warning := range warnings {
		r.Add(journal.Note{Topic: journal.Warning, Key: resource.Key(warning.Resource), Message: warning.Message}, nil)
	}
}
