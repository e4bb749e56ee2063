package resource

import (
	"bytes"
	"reflect"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// Rules say how a resource is handled. Every tool's annotations become these
// fields when the input is loaded.
type Rules struct {
	// Parent groups the resource under another, whose protection it inherits.
	Parent Key `msgpack:"parent,omitempty"`
	// Protect refuses any delete or replacement.
	Protect bool `msgpack:"protect,omitempty"`
	// Retain lets go of the object instead of deleting it.
	Retain bool `msgpack:"retain,omitempty"`
	// Precious marks what holds data or other objects. Deleting it unattended
	// needs its own consent.
	Precious bool `msgpack:"precious,omitempty"`
	// HoldsData says whether the object holds data, whatever its runtime thinks. A stack
	// that has it needs format 2.
	HoldsData *bool `msgpack:"holdsData,omitempty"`
	// Adopt takes over an object that already exists, without being asked to.
	Adopt bool `msgpack:"adopt,omitempty"`
	// ReadOnly marks a resource that is looked up and never made: a data
	// source, a secret in a store, an object that someone else will create.
	ReadOnly bool `msgpack:"readOnly,omitempty"`
	// Repeatable says that making it twice does no harm, so a create with an
	// unknown outcome is tried again without a question.
	Repeatable bool `msgpack:"repeatable,omitempty"`
	// Irreversible marks an action, such as a command, whose effects stay when
	// it is deleted or rolled back.
	Irreversible bool `msgpack:"irreversible,omitempty"`
	// DeclaredID is the id that the object has, or will have, in its target.
	DeclaredID string `msgpack:"declaredID,omitempty"`

	SkipCreate  bool `msgpack:"skipCreate,omitempty"`
	SkipUpdate  bool `msgpack:"skipUpdate,omitempty"`
	SkipReplace bool `msgpack:"skipReplace,omitempty"`
	// Replace says when a change is made by replacing the object.
	Replace ReplacePolicy `msgpack:"replace,omitempty"`
	// CreateFirst makes a replacement before the old object is deleted.
	CreateFirst bool `msgpack:"createFirst,omitempty"`
	// ReplaceWith lists the resources whose replacement is this one's too. A stack that
	// has it needs format 3.
	ReplaceWith []Key `msgpack:"replaceWith,omitempty"`

	// Source names the part of the input that the resource came from. Stages
	// and weights order the resources of one source.
	Source string `msgpack:"source,omitempty"`
	Stage  Stage  `msgpack:"stage,omitempty"`
	Weight int    `msgpack:"weight,omitempty"`
	// Early stands outside the stages: made before them and deleted after them.
	Early  bool        `msgpack:"early,omitempty"`
	Groups []string    `msgpack:"groups,omitempty"`
	Order  []OrderRule `msgpack:"order,omitempty"`
	Hook   *Hook       `msgpack:"hook,omitempty"`

	// NoWait counts the object as ready once the target accepts it.
	NoWait bool `msgpack:"noWait,omitempty"`
	// IgnoreUnready turns a failure to become ready into a warning.
	IgnoreUnready bool `msgpack:"ignoreUnready,omitempty"`
	// Timeout bounds each wait for this resource.
	Timeout   time.Duration `msgpack:"timeout,omitempty"`
	Readiness *Readiness    `msgpack:"readiness,omitempty"`
	Logs      *Logs         `msgpack:"logs,omitempty"`

	// IgnoreFields are paths left out of the diff and the write.
	IgnoreFields []string `msgpack:"ignoreFields,omitempty"`
	// CreateOnlyFields are paths sent on create and left as they are after it.
	CreateOnlyFields []string `msgpack:"createOnlyFields,omitempty"`
	// ForceFields are paths taken from another field manager on a conflict.
	ForceFields []string `msgpack:"forceFields,omitempty"`
	// Propagation is how a delete treats what the object owns: "Foreground",
	// "Background" or "Orphan".
	Propagation string `msgpack:"propagation,omitempty"`
}

// IsZero reports whether no rule is set.
func (r Rules) IsZero() bool { return reflect.ValueOf(&r).Elem().IsZero() }

// Equal reports whether r and other would be stored the same.
func (r Rules) Equal(other Rules) bool {
	if r.IsZero() && other.IsZero() || reflect.DeepEqual(&r, &other) {
		return true
	}
	// In the stored form, a nil list and an empty one are the same.
	x, errX := msgpack.Marshal(&r)
	y, errY := msgpack.Marshal(&other)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// ReplacePolicy says when a change is made by replacement. With none, the
// runtime decides.
type ReplacePolicy string

// The replacement policies.
const (
	ReplaceIfImmutable ReplacePolicy = "if-immutable" // the target refuses to change a field
	ReplaceIfInvalid   ReplacePolicy = "if-invalid"   // the target refuses the update for any fault in it
	ReplaceOnChange    ReplacePolicy = "on-change"    // whenever anything differs
)

// Stage orders the resources of a source, ahead of their weights.
type Stage int

// The stages, in order.
const (
	Pre  Stage = -1
	Main Stage = 0
	Post Stage = 1
)

// Hook makes a resource run once at given moments of a rollout. What an earlier
// moment left of it is deleted first.
type Hook struct {
	Moments         []Moment `msgpack:"moments"`
	DeleteOnSuccess bool     `msgpack:"deleteOnSuccess,omitempty"`
	DeleteOnFailure bool     `msgpack:"deleteOnFailure,omitempty"`
	// Passive marks a hook that does no work itself, such as a ServiceAccount for the
	// hooks after it. If it has been cleaned up, it is made again for them.
	Passive bool `msgpack:"passive,omitempty"`
	// Variant numbers a hook that shares its object with another resource, from 2.
	Variant int `msgpack:"variant,omitempty"`
}

// Moment is a stage of one occasion, such as before an upgrade.
type Moment struct {
	Stage    Stage    `msgpack:"stage,omitempty"`
	Occasion Occasion `msgpack:"occasion"`
}

func (m Moment) String() string {
	return map[Stage]string{Pre: "pre-", Post: "post-"}[m.Stage] + string(m.Occasion)
}

// OrderRule orders a resource against a whole group. Its zero form reads
// "apply this after applying Group".
type OrderRule struct {
	Group string `msgpack:"group"`
	// OnDelete makes the rule about deleting this resource.
	OnDelete bool `msgpack:"onDelete,omitempty"`
	// Before puts this resource ahead of the group.
	Before bool `msgpack:"before,omitempty"`
	// GroupDeletes makes the rule about the group's deletes.
	GroupDeletes bool `msgpack:"groupDeletes,omitempty"`
	// Soft gives way in a cycle.
	Soft bool `msgpack:"soft,omitempty"`
}

// Readiness changes how a runtime judges one object.
type Readiness struct {
	// Ready and Failed are CEL expressions over the live object, named self.
	Ready  string `msgpack:"ready,omitempty"`
	Failed string `msgpack:"failed,omitempty"`
	// MinAvailable is a count or a percentage of a Deployment's newest replicas.
	MinAvailable string `msgpack:"minAvailable,omitempty"`
	// IgnoreChildren judges the object without looking at its Pods.
	IgnoreChildren bool `msgpack:"ignoreChildren,omitempty"`
	// FailuresPerReplica is how many container failures are put up with.
	FailuresPerReplica *int `msgpack:"failuresPerReplica,omitempty"`
	// NoActivity fails a wait in which nothing changes for this long.
	NoActivity time.Duration `msgpack:"noActivity,omitempty"`
}

// Logs says which log lines of an object's Pods are shown.
type Logs struct {
	// Follow streams lines during the wait; otherwise they show on failure only.
	Follow bool `msgpack:"follow,omitempty"`
	// Skip shows no lines at all.
	Skip bool `msgpack:"skip,omitempty"`
	// Events also shows the target's events during the wait.
	Events         bool        `msgpack:"events,omitempty"`
	Containers     []string    `msgpack:"containers,omitempty"`
	SkipContainers []string    `msgpack:"skipContainers,omitempty"`
	Replicas       int         `msgpack:"replicas,omitempty"`
	Filters        []LogFilter `msgpack:"filters,omitempty"`
}

// LogFilter keeps, or drops, the lines that match an RE2 pattern.
type LogFilter struct {
	// Container limits the filter to one container.
	Container string `msgpack:"container,omitempty"`
	Pattern   string `msgpack:"pattern"`
	Drop      bool   `msgpack:"drop,omitempty"`
}
