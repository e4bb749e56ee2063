package local

import (
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// A file's stamp is an extended attribute that holds the journal's id and the name of
// the stack that wrote the file last. It is how a stack learns that another has taken
// its file over. A file with no stamp proves nothing: the file system may keep none,
// and an editor that saves by renaming drops it.

// inheritedKey is where an object's Private keeps the stamp that its file had when it
// was adopted or imported. Until the first write, that stamp is no sign of a takeover.
const inheritedKey = "inheritedStamp"

func (f file) stamp() string { return f.env.Journal + " " + f.env.Stack }

// foreignStamp returns the stamp on the file at path, unless it is this stack's.
func (f file) foreignStamp(path string) string {
	stamp := readStamp(path)
	journal, _, _ := strings.Cut(stamp, " ")
	if journal == f.env.Journal {
		return ""
	}
	return stamp
}

// inheritedStamp returns what to record as Private for the file at path.
func (f file) inheritedStamp(path string) resource.Body {
	stamp := f.foreignStamp(path)
	if stamp == "" {
		return nil
	}
	return resource.Body{inheritedKey: stamp}
}

// otherOwner returns the name of the stack that has written the file at path since
// it became o's.
func (f file) otherOwner(path string, o runtimes.Instance) (stack string, taken bool) {
	stamp := f.foreignStamp(path)
	if stamp == "" || stamp == o.Private[inheritedKey] {
		return "", false
	}
	_, stack, _ = strings.Cut(stamp, " ")
	return stack, true
}
