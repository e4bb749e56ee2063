package agent

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// MostAttempts is how often agents take up one run before they give up on it.
const MostAttempts = 3

// Verdict is what an agent does about a stack.
type Verdict int

// The verdicts.
const (
	// Leave is for a stack that has no work left, or that needs a person.
	Leave Verdict = iota
	// Decline tells subscribers why the work is not taken up.
	Decline
	// GiveUp records that the work has failed.
	GiveUp
	// Resume takes the work up.
	Resume
)

// Decide returns the verdict on a stack's unfinished run, which may be nil, and the reason for
// declining or giving up. doubts counts the stack's steps in doubt. The first row that fits applies.
func Decide(u *snapshot.Unfinished, doubts int, age, maxAge time.Duration) (Verdict, error) {
	if u == nil {
		return Leave, nil
	}
	answered := u.Latest.Result == journal.InDoubt && u.Latest.Counts.Failed == 0 && doubts == 0
	switch {
	case u.Cancelled, !u.Latest.IsCutOff() && !answered:
		return Leave, nil
	case u.Started.Approval == nil:
		return Decline, fmt.Errorf("run %d was begun by a release that recorded no approval, so a person has to resume it", u.Origin.Number)
	case age > maxAge:
		return Decline, fmt.Errorf("run %d was approved more than %s ago, so a person has to resume it", u.Origin.Number, maxAge)
	case u.Attempts >= MostAttempts && !answered:
		return GiveUp, fmt.Errorf("agents took up run %d %d times, and each was cut off", u.Origin.Number, u.Attempts)
	}
	return Resume, nil
}
