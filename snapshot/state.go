package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// State is a stack as of one entry. It stores no order: every list that it
// returns is sorted. What it returns must not be changed.
type State struct {
	head     header
	objects  map[resource.OID]*resource.Object
	current  map[resource.Key]resource.OID
	pending  map[uint64]Op
	watched  map[resource.OID]Watched
	input    map[resource.Key]resource.Declaration
	marks    map[string]bool
	settings map[string]resource.Digest
	bodies   map[resource.Digest]body
	// changed is the entry that last gave each object other inputs.
	changed map[resource.OID]uint64

	// Indexes, which follow from the maps above.
	identities map[identity]resource.OID
	busy       map[resource.OID]bool

	// source is the file that the state was read from, at entry sourceSeq, for as
	// long as the runs since have found nothing to do.
	source    *File
	sourceSeq uint64
	// tablesSum is the digest of all but the header, or nil if that has to be worked out.
	tablesSum *journal.Hash
}

// header is the part of the state that does not grow with the stack.
type header struct {
	Journal   string           `msgpack:"journal"`
	Position  journal.Position `msgpack:"position"`
	Keys      journal.Keys     `msgpack:"keys"`
	Run       Run              `msgpack:"run"`
	Rollout   journal.Rollout  `msgpack:"rollout"`
	Converged bool             `msgpack:"converged"`
	LastGood  int              `msgpack:"lastGood"`
	// Previous is the run before Run, kept so that an interrupted one is indexed.
	Previous Run `msgpack:"previous"`
	// Compacted is the last entry that a base snapshot stands in for.
	Compacted uint64 `msgpack:"compacted"`
	// Format is the newest format of any entry so far, or zero if all were of the first.
	Format int `msgpack:"format,omitempty"`
}

// body is an encoded body, kept for as long as something refers to it.
type body struct {
	data []byte
	refs int
}

type identity struct{ runtime, name string }

// Op is a call whose outcome is not known yet.
type Op struct {
	// Seq, Run and Time are those of its Begin.
	Seq  uint64       `msgpack:"seq"`
	Run  int          `msgpack:"run"`
	Time time.Time    `msgpack:"time"`
	Step journal.Step `msgpack:"step"`
	// Object is what the call intended, with its OID filled in.
	Object resource.Object `msgpack:"object"`
	// Error is the last that was heard of the call.
	Error string `msgpack:"error,omitempty"`
	// InDoubt says that a run has looked and could not tell.
	InDoubt bool `msgpack:"inDoubt,omitempty"`
}

// Watched is a create that was given up on and may still land.
type Watched struct {
	Object resource.Object `msgpack:"object"`
	Until  time.Time       `msgpack:"until"`
}

// Run sums up one run.
type Run struct {
	Number  int             `msgpack:"number" json:"run"`
	Command journal.RunKind `msgpack:"command" json:"command"`
	Actor   journal.Actor   `msgpack:"actor" json:"actor"`
	// Signer is the fingerprint of the key that signed its start. Unlike Actor it is no mere claim.
	Signer string `msgpack:"signer,omitempty" json:"signer,omitempty"`
	// Detached says that it left its work to an agent. Resumes is the run whose work it took up.
	Detached bool `msgpack:"detached,omitempty" json:"detached,omitempty"`
	Resumes  int  `msgpack:"resumes,omitempty" json:"resumes,omitempty"`
	// Versions holds the version of reckon and of each provider.
	Versions map[string]string `msgpack:"versions,omitempty" json:"versions,omitempty"`
	// Rollout is zero for a run that has no input.
	Rollout int `msgpack:"rollout,omitempty" json:"rollout,omitempty"`
	// Result is [journal.Running] until the run finishes.
	Result journal.Result `msgpack:"result" json:"result"`
	Error  string         `msgpack:"error,omitempty" json:"error,omitempty"`
	Counts journal.Counts `msgpack:"counts" json:"counts"`
	// Started and First are of its first entry; Ended and Last, of its latest.
	Started time.Time        `msgpack:"started" json:"started"`
	Ended   time.Time        `msgpack:"ended" json:"ended"`
	First   uint64           `msgpack:"first" json:"firstSeq"`
	Last    journal.Position `msgpack:"last" json:"head"`
	// Restores is the run whose input a rollback went back to.
	Restores int `msgpack:"restores,omitempty" json:"restores,omitempty"`
	// Releases lists the charts of the run's input, and Config the settings that were
	// given for its rollout alone.
	Releases []Release         `msgpack:"releases,omitempty" json:"releases,omitempty"`
	Config   map[string]string `msgpack:"config,omitempty" json:"config,omitempty"`
	// Sources names the only sources that the run worked on, if it left others alone.
	Sources []string `msgpack:"sources,omitempty" json:"sources,omitempty"`
	// FinishedBy is the run that finished an interrupted run's work. SupersededBy
	// is one that made that needless, as a destroy does after an apply. Only
	// [History] fills them in.
	FinishedBy   int `msgpack:"-" json:"finishedBy,omitempty"`
	SupersededBy int `msgpack:"-" json:"supersededBy,omitempty"`
}

// New returns the state before the first entry.
func New() *State {
	return &State{
		objects: map[resource.OID]*resource.Object{}, current: map[resource.Key]resource.OID{},
		pending: map[uint64]Op{}, watched: map[resource.OID]Watched{},
		input: map[resource.Key]resource.Declaration{}, marks: map[string]bool{},
		settings: map[string]resource.Digest{}, bodies: map[resource.Digest]body{},
		identities: map[identity]resource.OID{}, busy: map[resource.OID]bool{},
		changed: map[resource.OID]uint64{},
	}
}

// Clone returns a state that can be folded further without changing s.
func (s *State) Clone() *State {
	return &State{
		head: s.head, objects: maps.Clone(s.objects), current: maps.Clone(s.current),
		pending: maps.Clone(s.pending), watched: maps.Clone(s.watched),
		input: maps.Clone(s.input), marks: maps.Clone(s.marks),
		settings: maps.Clone(s.settings), bodies: maps.Clone(s.bodies),
		identities: maps.Clone(s.identities), busy: maps.Clone(s.busy),
		changed: maps.Clone(s.changed),
	}
}

// Journal returns the journal's id, which is empty before the first entry.
func (s *State) Journal() string { return s.head.Journal }

// Position returns the last entry that the state reflects.
func (s *State) Position() journal.Position { return s.head.Position }

// Keys returns the wrapped key ring.
func (s *State) Keys() journal.Keys { return s.head.Keys }

// LastRun returns the latest run, finished or not.
func (s *State) LastRun() Run { return s.head.Run }

// LastGoodRun returns the number of the latest run that put its whole input in
// place, or zero.
func (s *State) LastGoodRun() int { return s.head.LastGood }

// Rollout returns the latest rollout, and whether a run of it has converged.
func (s *State) Rollout() (r journal.Rollout, converged bool) {
	return s.head.Rollout, s.head.Converged
}

// Marked reports whether the latest rollout has done the named thing.
func (s *State) Marked(name string) bool { return s.marks[name] }

// Object returns the object with the given OID.
func (s *State) Object(oid resource.OID) (resource.Object, bool) {
	if o, ok := s.objects[oid]; ok {
		return *o, true
	}
	return resource.Object{}, false
}

// Current returns the object that key stands for.
func (s *State) Current(key resource.Key) (resource.Object, bool) { return s.Object(s.current[key]) }

// Holder returns the object that has the given identity.
func (s *State) Holder(runtime, name string) (resource.Object, bool) {
	return s.Object(s.identities[identity{runtime, name}])
}

// Follow returns the object that an edge leads to.
func (s *State) Follow(e resource.Edge) (resource.Object, bool) {
	if o, ok := s.Object(e.OID); ok {
		return o, true
	}
	return s.Current(e.Key)
}

// ChangedAt returns the entry that made an object, or that last gave it other inputs.
func (s *State) ChangedAt(oid resource.OID) uint64 { return s.changed[oid] }

// Deposed reports whether no key stands for o, so that it awaits deletion.
func (s *State) Deposed(o resource.Object) bool { return s.current[o.Key] != o.OID }

// Objects lists every object, deposed ones too, by key and then by age.
func (s *State) Objects() []resource.Object {
	sorted := slices.SortedFunc(maps.Values(s.objects), byKeyAndAge)
	objects := make([]resource.Object, len(sorted))
	for i, o := range sorted {
		objects[i] = *o
	}
	return objects
}

func byKeyAndAge(a, b *resource.Object) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.OID, b.OID))
}

// Pending lists the calls whose outcome is not known, oldest first.
func (s *State) Pending() []Op { return inKeyOrder(s.pending) }

// Op returns the pending call that began at seq.
func (s *State) Op(seq uint64) (Op, bool) {
	op, ok := s.pending[seq]
	return op, ok
}

// Watched lists the creates that may still land, oldest first.
func (s *State) Watched() []Watched { return inKeyOrder(s.watched) }

// Input lists the latest input, by key.
func (s *State) Input() []resource.Declaration { return inKeyOrder(s.input) }

// Declared returns what the latest input says of key.
func (s *State) Declared(key resource.Key) (resource.Declaration, bool) {
	d, ok := s.input[key]
	return d, ok
}

// Settings returns the body of each setting, by name.
func (s *State) Settings() map[string]resource.Digest { return maps.Clone(s.settings) }

// Blob returns the encoded body with the given digest, if the state holds it.
func (s *State) Blob(d resource.Digest) ([]byte, bool) {
	b, ok := s.bodies[d]
	return b.data, ok
}

// Body decodes a body that the state refers to. The zero digest gives nil. With
// nil keys, secrets stay sealed.
func (s *State) Body(d resource.Digest, keys resource.Keyring) (resource.Body, error) {
	if d.IsZero() {
		return nil, nil
	}
	data, ok := s.Blob(d)
	if !ok {
		return nil, fmt.Errorf("the state at entry %d holds no body %s", s.head.Position.Seq, d)
	}
	return resource.Decode(data, keys)
}

func inKeyOrder[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, k := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[k])
	}
	return values
}
