package segmentlog

import (
	"fmt"
	"strconv"
	"strings"
)

// kind is the first word of an object's name.
type kind string

// Claims must sort before segments, and segments before packs. See the package's rules.
const (
	claimKind      kind = "claim"
	segmentKind    kind = "log"
	packKind       kind = "pack"
	checkpointKind kind = "state"
)

// partMark stands between the name of an object and the rest of a part's name.
const partMark = "-part-"

// object is a stored object, with what its name says.
type object struct {
	Object
	kind kind
	// isPart says that this is only a part of the object that the other fields describe.
	isPart bool
	// A pack holds the entries after `after`, up to last. A segment's name gives only
	// after, and a checkpoint's only last.
	after, last uint64
	turn        uint64
	// batch is the content of a segment, once that has been read.
	batch *batch
}

func segmentName(after, turn uint64) string {
	return fmt.Sprintf("%s-%012d-%d", segmentKind, after, turn)
}

func packName(after, last uint64) string {
	return fmt.Sprintf("%s-%012d-%012d", packKind, last, last-after)
}

func checkpointName(seq uint64) string { return fmt.Sprintf("%s-%012d", checkpointKind, seq) }

func claimName(id string) string { return fmt.Sprintf("%s-%s", claimKind, id) }

// partName holds a digest of the whole, so that two writers who race for a name
// cannot mix their parts.
func partName(whole, digest string, index int) string {
	return fmt.Sprintf("%s%s%.16s-%d", whole, partMark, digest, index)
}

// parse reads an object's name. The kind is empty if the name is none of ours,
// and such an object is left alone.
func parse(stored Object) object {
	o := object{Object: stored}
	var whole string
	whole, _, o.isPart = strings.Cut(stored.Name, partMark)
	word, rest, _ := strings.Cut(whole, "-")
	firstText, secondText, _ := strings.Cut(rest, "-")
	// A number that does not parse fails the comparison of names below.
	first, _ := strconv.ParseUint(firstText, 10, 64)
	second, _ := strconv.ParseUint(secondText, 10, 64)
	switch {
	case whole == segmentName(first, second):
		o.kind = segmentKind
		o.after = first
		o.turn = second
	case second <= first && whole == packName(first-second, first):
		o.kind = packKind
		o.after = first - second
		o.last = first
	case whole == checkpointName(first):
		o.kind = checkpointKind
		o.last = first
	case kind(word) == claimKind:
		o.kind = claimKind
	}
	return o
}

// is reports whether o is a whole object of the given kind.
func (o object) is(k kind) bool { return o.kind == k && !o.isPart }
