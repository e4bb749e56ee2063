package events

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Subscription says which events to receive. The zero Subscription gives every
// stored event of every stack, from the first, and then waits for more.
type Subscription struct {
	// Stacks and Types keep only the events of these stacks, and of these
	// [Types]. Empty means all.
	Stacks, Types []string
	// Failures keeps only the events for which [Event.IsFailure] is true. Set Passing
	// too, to hear of runs that were refused or died.
	Failures bool
	// From is where to start. A durable subscription uses it the first time only.
	From Start
	// Durable names a position that the server keeps. The subscription then
	// resumes with the first event for which the loop's body did not run to its
	// end, so an event can come twice after a crash, and is never missed.
	Durable string
	// Passing adds the passing events, such as progress, once the stored events have caught
	// up. They are dropped if the loop falls behind.
	Passing bool
	// StopAtEnd ends the subscription when it has no more stored events to give.
	StopAtEnd bool
}

// Start is a position to subscribe from. With no field set, it is the first
// event. At most one field can be set.
type Start struct {
	// Now gives only events that are stored from now on.
	Now bool
	// Time gives the events that were stored at or after it.
	Time time.Time

	// The others need a subscription to exactly one stack.

	// LatestRun starts where the stack's latest run began.
	LatestRun bool
	// Run leaves out runs with a lower number; Seq, events with a lower number.
	Run int
	Seq uint64
}

// Validate reports what is wrong with s.
func (s Subscription) Validate() error {
	for _, name := range s.Types {
		if !slices.Contains(Types(), name) {
			return fmt.Errorf("there is no event type %q; the types are %s", name, strings.Join(Types(), ", "))
		}
	}
	ofOneStack := count(s.From.LatestRun, s.From.Run != 0, s.From.Seq != 0)
	switch {
	case slices.Contains(s.Stacks, ""):
		return errors.New("a stack's name cannot be empty")
	case ofOneStack+count(s.From.Now, !s.From.Time.IsZero()) > 1:
		return errors.New("a subscription can start from one position only")
	case ofOneStack > 0 && len(s.Stacks) != 1:
		return errors.New("runs and events are numbered within a stack, so name exactly one stack to start from one of them")
	case strings.ContainsAny(s.Durable, ".*>/\\ \t\r\n"):
		return fmt.Errorf("the durable name %q cannot hold spaces or any of . * > / \\", s.Durable)
	}
	return nil
}

// count returns how many of the conditions hold.
func count(conditions ...bool) (n int) {
	for _, c := range conditions {
		if c {
			n++
		}
	}
	return n
}

// Wants reports whether e passes the subscription's filters, and is not before
// the run or number that it starts from.
func (s Subscription) Wants(e Event) bool {
	if len(s.Stacks) > 0 && !slices.Contains(s.Stacks, e.Stack) {
		return false
	}
	if len(s.Types) > 0 && !slices.Contains(s.Types, e.Data.Type()) {
		return false
	}
	if s.Failures && !e.IsFailure() {
		return false
	}
	// A passing event has no number, and that of a refused command has no run.
	beforeNumber := e.Seq != 0 && e.Seq < s.From.Seq
	beforeRun := e.Run != 0 && e.Run < s.From.Run
	return !beforeNumber && !beforeRun
}

// subjects lists the subjects to listen on, sorted and without overlap.
func (s Subscription) subjects(prefix string) (subjects []string) {
	types := s.Types
	if len(types) == 0 && s.Failures {
		types = failureTypes
	}
	for _, stack := range tokens(s.Stacks) {
		for _, name := range tokens(types) {
			subjects = append(subjects, prefix+stack+"."+name)
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// tokens returns names as tokens of a subject, or the wildcard if there are none.
func tokens(names []string) (escaped []string) {
	if len(names) == 0 {
		return []string{"*"}
	}
	for _, name := range names {
		escaped = append(escaped, StackToken(name))
	}
	return escaped
}

// Follows reports whether e is the stored event that comes straight after
// previous in one journal. If it is not, one is missing or history was rewritten.
func (e Event) Follows(previous Event) bool {
	return e.Journal == previous.Journal && e.Seq == previous.Seq+1 && e.Prev == previous.Hash
}
