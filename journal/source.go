package journal

import "github.com/reckon/reckon/journal/resource"

// Source is how far one source of a stack has got with its latest revision. A revision
// outlives the rollout that began it, for as long as the source's own input stays the
// same. A rollout that lacks these records has begun a revision of every source.
type Source struct {
	// Fingerprint is a keyed digest of the source's own input, and Shared one of what
	// is applied to all sources. Both are empty if that input is not known.
	Fingerprint string `msgpack:"fingerprint,omitempty"`
	Shared      string `msgpack:"shared,omitempty"`
	// Chart is nil for a source that is no chart.
	Chart *resource.Chart `msgpack:"chart,omitempty"`

	// Since is the number of the rollout that began the revision.
	Since int `msgpack:"since"`
	// Finished says that an earlier rollout put the revision in place.
	Finished bool `msgpack:"finished,omitempty"`
	// Done holds the marks of the hooks that earlier rollouts ran for a revision that
	// is not finished.
	Done []string `msgpack:"done,omitempty"`
}
