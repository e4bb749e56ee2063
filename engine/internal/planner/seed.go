package planner

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Seeds gives each create of a plan its seed, from which a runtime makes up a name.
// A seed tells one create from another, and is the same for every try at one.
type Seeds struct {
	journal string
	series  int
	// deposed holds each key's newest deposed object, whose name a new one must not take.
	deposed map[resource.Key]resource.OID
}

// NewSeeds returns the seeds of a plan against state. series is as in [HookEvents].
func NewSeeds(state *snapshot.State, journal string, series int) Seeds {
	seeds := Seeds{journal: journal, series: series, deposed: map[resource.Key]resource.OID{}}
	for _, o := range state.Objects() {
		if state.Deposed(o) {
			seeds.deposed[o.Key] = o.OID
		}
	}
	return seeds
}

// For returns the seed for creating an item in the given state.
func (s Seeds) For(state *snapshot.State, it *Item) string {
	current, _ := state.Current(it.Key)
	material := fmt.Appendf(slices.Clone(it.Digest[:]), "%s %s %d %d %d %s", s.journal, it.Key, s.series, current.OID, s.deposed[it.Key], it.Trigger)
	sum := sha256.Sum256(material)
	return fmt.Sprintf("%x", sum[:16])
}
