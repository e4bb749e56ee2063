package segmentlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal"
)

// catalog says what a bucket's objects mean at one moment. It does no I/O, and is
// never changed once it is made.
type catalog struct {
	objects []object
	// first and last are the journal's bounds.
	first, last uint64
	// packed is the last entry in any pack. It never falls.
	packed uint64
	// packs are those that are not garbage, and segments those beyond them. Both are
	// in the journal's order.
	packs, segments []object
	// checkpoint is the newest one. Its name is empty if there is none.
	checkpoint object
}

// newCatalog arranges the objects of a journal that starts at the entry first.
// The segments beyond the packs must have been read.
func newCatalog(objects []object, first uint64) *catalog {
	c := &catalog{objects: objects, first: first}
	c.packed = newestPack(objects).last
	c.last = c.packed
	c.segments = segmentsBeyond(objects, c.packed)
	if len(c.segments) > 0 {
		c.last = c.segments[len(c.segments)-1].batch.last
	}
	// From the newest pack down, keep each that reaches further back than those kept.
	for _, pack := range slices.Backward(sortedPacks(objects)) {
		if len(c.packs) == 0 || c.addsTo(pack, c.packs[len(c.packs)-1]) {
			c.packs = append(c.packs, pack)
		}
	}
	slices.Reverse(c.packs)
	for _, o := range objects {
		if o.is(checkpointKind) && o.last > c.checkpoint.last {
			c.checkpoint = o
		}
	}
	return c
}

// comparePacks orders packs as their names sort: by their last entry, and then
// with the longer one later. It does not depend on what has been trimmed, so no two
// writers can disagree on which of two packs may replace the other.
func comparePacks(a, b object) int {
	return cmp.Or(cmp.Compare(a.last, b.last), cmp.Compare(b.after, a.after))
}

func sortedPacks(objects []object) []object {
	packs := filter(objects, func(o object) bool { return o.is(packKind) })
	slices.SortFunc(packs, comparePacks)
	return packs
}

// newestPack returns the pack that sorts last, or the zero object.
func newestPack(objects []object) object {
	var newest object
	for _, o := range objects {
		if o.is(packKind) && comparePacks(o, newest) > 0 {
			newest = o
		}
	}
	return newest
}

// segmentsBeyond returns the segments that no pack has replaced, in order.
func segmentsBeyond(objects []object, packed uint64) []object {
	segments := filter(objects, func(o object) bool { return o.is(segmentKind) && o.after >= packed })
	slices.SortFunc(segments, func(a, b object) int {
		return cmp.Or(cmp.Compare(a.after, b.after), cmp.Compare(a.turn, b.turn))
	})
	return segments
}

func filter(objects []object, keep func(object) bool) []object {
	var kept []object
	for _, o := range objects {
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// trimmed returns the entry before the journal's first.
func (c *catalog) trimmed() uint64 { return max(c.first, 1) - 1 }

// addsTo reports whether a pack has an entry of the journal that a later one lacks.
func (c *catalog) addsTo(pack, later object) bool {
	return pack.last > c.trimmed() && max(pack.after, c.trimmed()) < later.after
}

// isGarbage reports whether nobody who lists the bucket from now on will need o.
// A part shares the fate of its name, whether or not that was ever stored.
func (c *catalog) isGarbage(o object) bool {
	switch o.kind {
	case segmentKind:
		return o.after < c.packed
	case packKind:
		i, isKept := slices.BinarySearchFunc(c.packs, o, comparePacks)
		return !isKept && i < len(c.packs) && !c.addsTo(o, c.packs[i])
	case checkpointKind:
		return o.last < c.checkpoint.last || o.last < c.trimmed()
	}
	return false
}

// nextSegment returns the name that the next segment must have.
func (c *catalog) nextSegment() string {
	if len(c.segments) > 0 {
		tail := c.segments[len(c.segments)-1]
		if tail.after == c.last {
			return segmentName(c.last, tail.turn+1)
		}
	}
	return segmentName(c.last, 0)
}

// reach returns how far the journal goes, and the object that holds its last entry.
func (c *catalog) reach() Reach {
	for _, segment := range slices.Backward(c.segments) {
		if len(segment.batch.frames) > 0 {
			return Reach{Last: c.last, Object: segment.Name}
		}
	}
	return Reach{Last: c.last, Object: newestPack(c.packs).Name}
}

// with returns the catalog after objects were stored.
func (c *catalog) with(first uint64, stored []object) *catalog {
	others := filter(c.objects, func(o object) bool {
		return !slices.ContainsFunc(stored, func(added object) bool { return added.Name == o.Name })
	})
	return newCatalog(append(others, stored...), first)
}

func (c *catalog) size() (size int64) {
	for _, o := range c.objects {
		size += o.Size
	}
	return size
}

// check returns a [journal.DamageError] unless the objects hold every entry, at
// least as far as the journal is known to have reached.
func (c *catalog) check(known Reach, describe func(name string) string) error {
	missing := func(after, last uint64, names ...string) *journal.DamageError {
		if last == known.Last && known.Object != "" {
			names = []string{known.Object}
		}
		for i, name := range names {
			names[i] = describe(name)
		}
		problem := fmt.Sprintf("%s is missing, and no other object holds entries %d to %d", strings.Join(names, " or "), after+1, last)
		return &journal.DamageError{Seq: after + 1, Problem: problem}
	}
	at := c.trimmed()
	for _, pack := range c.packs {
		if pack.after > at {
			return missing(at, pack.after, packName(at, pack.after))
		}
		at = pack.last
	}
	at = c.packed
	var turn uint64
	for i, segment := range c.segments {
		switch {
		case segment.after < at:
			return &journal.DamageError{Seq: segment.after + 1, Problem: describe(segment.Name) + " overlaps the segment before it"}
		case segment.after > at && i == 0:
			return missing(at, segment.after, segmentName(at, 0), packName(at, segment.after))
		case segment.after > at:
			return missing(at, segment.after, segmentName(at, turn))
		}
		at = segment.batch.last
		turn = 0
		if len(segment.batch.frames) == 0 {
			turn = segment.turn + 1
		}
	}
	if c.last < known.Last {
		damage := missing(c.last, known.Last, c.nextSegment())
		damage.Problem += fmt.Sprintf(" (if the stack was removed or put back on purpose, remove %s too)", describe(LeaseName))
		return damage
	}
	return nil
}
