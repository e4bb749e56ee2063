package resource

import (
	"encoding/hex"
	"slices"
)

// Key names a resource within a stack. A Kubernetes key reads
// "[cluster:]kind[.group]/[namespace/]name" and has no version. For other
// runtimes it is the id given in the Spec.
type Key string

// OID names one object for ever: it is the sequence number of the Begin entry
// that made or adopted it.
type OID uint64

// Digest names a body by its content. The zero Digest stands for no body.
type Digest [32]byte

// IsZero reports whether d stands for no body.
func (d Digest) IsZero() bool { return d == Digest{} }

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Status says whether an object can be relied on.
type Status string

// The statuses of an object.
const (
	Unready Status = "unready"  // the target holds it; its dependents wait
	Ready   Status = "ready"    // its dependents may start
	Tainted Status = "tainted"  // half made or failed for good; the next apply replaces it
	InDoubt Status = "in-doubt" // a hook that vanished before its result was seen
)

// Object is the record of one thing that exists in a target.
type Object struct {
	OID     OID    `msgpack:"oid,omitempty"`
	Key     Key    `msgpack:"key"`
	Runtime string `msgpack:"runtime"`
	Type    string `msgpack:"type,omitempty"`

	// ID is what the target calls the object: a UID or a provider's id.
	ID string `msgpack:"id,omitempty"`
	// Identity is a name that is known before the object is made and that no
	// two objects of the runtime can share. It is empty if there is none.
	Identity string `msgpack:"identity,omitempty"`
	// Location tells one target from another, such as a cluster's UID.
	Location string `msgpack:"location,omitempty"`
	// Version is the live version at which Inputs were known to be satisfied.
	Version string `msgpack:"version,omitempty"`
	// Unverified says that Inputs may not be what the target holds, after a
	// recovery or a drift. Even a run that trusts the state then checks.
	Unverified bool `msgpack:"unverified,omitempty"`

	// Config says how to reach the target. Its references are kept, so that
	// credentials are resolved afresh in each run.
	Config Digest `msgpack:"config,omitempty"`
	// Pinned holds what those references gave to settings other than credentials, as an
	// encoded body of secrets. It tells where the object was made.
	Pinned  []byte `msgpack:"pinned,omitempty"`
	Inputs  Digest `msgpack:"inputs,omitempty"`
	Outputs Digest `msgpack:"outputs,omitempty"`
	// Private is the runtime's own, and is never shown.
	Private Digest `msgpack:"private,omitempty"`
	// Shape says how its inputs and outputs are compared with others.
	Shape Shape `msgpack:"shape,omitempty"`

	Edges  []Edge `msgpack:"edges,omitempty"`
	Rules  Rules  `msgpack:"rules,omitempty"`
	Status Status `msgpack:"status,omitempty"`
	// Trigger names the moment of a rollout that a hook was made for.
	Trigger string `msgpack:"trigger,omitempty"`
}

// Bodies lists the digests that o refers to, zero ones included.
func (o Object) Bodies() []Digest { return []Digest{o.Config, o.Inputs, o.Outputs, o.Private} }

// Equal reports whether o and other would be stored the same.
func (o Object) Equal(other Object) bool {
	return o.OID == other.OID && o.Key == other.Key && o.Runtime == other.Runtime && o.Type == other.Type &&
		o.ID == other.ID && o.Identity == other.Identity && o.Location == other.Location && o.Version == other.Version &&
		o.Unverified == other.Unverified && o.Status == other.Status && o.Trigger == other.Trigger && o.Shape.Equal(other.Shape) &&
		slices.Equal(o.Pinned, other.Pinned) && slices.Equal(o.Bodies(), other.Bodies()) && slices.Equal(o.Edges, other.Edges) && o.Rules.Equal(other.Rules)
}

// Needs reports whether o has an edge to the object oid.
func (o Object) Needs(oid OID) bool {
	return slices.ContainsFunc(o.Edges, func(e Edge) bool { return e.OID == oid })
}

// Edge records that an object needs another. Once that other is gone, the edge
// leads to whatever its key stands for, if anything.
type Edge struct {
	OID OID `msgpack:"oid"`
	Key Key `msgpack:"key"`
	// Since is the entry after which it was first recorded. In a cycle the
	// newest edge wins.
	Since uint64 `msgpack:"since,omitempty"`
	// Former says that only an earlier version of the object needs the other. The edge
	// stays until the object is ready, since that version may be serving until then.
	Former bool `msgpack:"former,omitempty"`
}

// Declaration is one resource of a run's input, as the journal keeps it.
type Declaration struct {
	Key     Key    `msgpack:"key"`
	Runtime string `msgpack:"runtime"`
	Type    string `msgpack:"type,omitempty"`
	Inputs  Digest `msgpack:"inputs,omitempty"`
	Config  Digest `msgpack:"config,omitempty"`
	Needs   []Need `msgpack:"needs,omitempty"`
	Rules   Rules  `msgpack:"rules,omitempty"`
	// Formerly lists keys that the resource had before, so a rename is a move.
	Formerly []Key `msgpack:"formerly,omitempty"`
	// Rendered marks what a second load of the same files might give
	// differently. A resumed rollout takes these from the journal.
	Rendered bool `msgpack:"rendered,omitempty"`
}

// Equal reports whether d and other would be stored the same.
func (d Declaration) Equal(other Declaration) bool {
	return d.Key == other.Key && d.Runtime == other.Runtime && d.Type == other.Type && d.Inputs == other.Inputs && d.Config == other.Config &&
		d.Rendered == other.Rendered && slices.Equal(d.Needs, other.Needs) && slices.Equal(d.Formerly, other.Formerly) && d.Rules.Equal(other.Rules)
}

// Need is a dependency of a declared resource.
type Need struct {
	Key Key `msgpack:"key"`
	// Present waits only until the other exists, not until it is ready.
	Present bool `msgpack:"present,omitempty"`
	// Inferred marks a need that nobody wrote down. It gives way in a cycle.
	Inferred bool `msgpack:"inferred,omitempty"`
}

// Occasion says why a release is being rolled out.
type Occasion string

// The occasions on which a hook can run.
const (
	Install  Occasion = "install"
	Upgrade  Occasion = "upgrade"
	Rollback Occasion = "rollback"
	Delete   Occasion = "delete"
	Test     Occasion = "test"
)

// Chart says which chart a source was rendered from.
type Chart struct {
	Name       string `msgpack:"name" json:"name"`
	Version    string `msgpack:"version" json:"version"`
	AppVersion string `msgpack:"appVersion,omitempty" json:"appVersion,omitempty"`
	// Digest is that of the archive that was fetched, or else of the chart's files.
	Digest string `msgpack:"digest,omitempty" json:"digest,omitempty"`
}

// Release is where one source of a stack stands in its own history.
type Release struct {
	Revision int      `msgpack:"revision"`
	Occasion Occasion `msgpack:"occasion"`
}
