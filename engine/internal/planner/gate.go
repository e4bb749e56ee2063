package planner

import (
	"cmp"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/snapshot"
)

// Protection is what keeps an object from being deleted.
type Protection struct {
	// Protected refuses the delete, and Retained lets go of the object instead.
	Protected, Retained bool
}

// ProtectionOf returns the protection that rules give. What is only read is never deleted.
func ProtectionOf(rules resource.Rules) Protection {
	return Protection{Protected: rules.Protect, Retained: rules.Retain || rules.ReadOnly}
}

// Or returns the stronger of two protections.
func (p Protection) Or(other Protection) Protection {
	return Protection{Protected: p.Protected || other.Protected, Retained: p.Retained || other.Retained}
}

// StandingProtection returns the protection that an object has before a run: by its
// record, or by an input that no run has got as far as recording.
func StandingProtection(state *snapshot.State, o resource.Object) Protection {
	declared, _ := state.Declared(o.Key)
	asked := Protection{Protected: declared.Rules.Protect, Retained: declared.Rules.Retain}
	return ProtectionOf(o.Rules).Or(asked)
}

// Facts is all that the gate knows of an object that a step would delete or replace.
type Facts struct {
	// NotOurs says why the target's object is no longer this stack's, if it is not.
	NotOurs string
	// SameAs names a resource that stays and is the same real thing.
	SameAs resource.Key
	// Presumed says that the two are reached under different host names, which may or
	// may not lead to one server.
	Presumed bool
	// Wanted is the protection that this run's input leaves it with, and Standing the
	// protection that it had before the run.
	Wanted, Standing Protection
	// NeededBy names something that stays and still needs it.
	NeededBy resource.Key
	// OnlyRead says that it is a lookup, through which NeededBy may get its credentials.
	OnlyRead bool
	// Targeted says that a person asked for the removal in a run that leaves NeededBy out.
	Targeted bool
	// Made and Adopted say how the rollout that is being undone came by it, if it did.
	Made, Adopted bool
	// Approved says that the plan which is being resumed had the removal, and LossApproved
	// that it marked the object's data too.
	Approved, LossApproved bool
	Data                   runtimes.Data

	Run Consent
}

// Protection returns the protection that holds. A rollback never lifts any.
func (f Facts) Protection() Protection {
	if f.Run.Rollback {
		return f.Wanted.Or(f.Standing)
	}
	return f.Wanted
}

// Consent is what the user has agreed to for a whole run.
type Consent struct {
	// Rollback says that the run goes back to an earlier state, and Unreviewed that
	// nobody is shown its plan.
	Rollback, Unreviewed bool
	// Resumed says that it goes on with a plan that was approved earlier.
	Resumed bool
	// Strict guards all data, and AllowDelete agrees to the loss of guarded data.
	Strict, AllowDelete bool
}

// Guards reports whether losing the data needs consent of its own.
func (c Consent) Guards(data runtimes.Data) bool {
	return data.What != "" && (data.Guarded || c.Strict)
}

// Fate is what becomes of an object that a step would delete or replace.
type Fate int

// The fates.
const (
	// Delete makes the call.
	Delete Fate = iota
	// LetGo drops the record and makes no call.
	LetGo
	// Keep leaves the object and its record for a later run.
	Keep
	// Refuse stops the plan, or fails the step.
	Refuse
)

// Rule names the row of the gate that decided.
type Rule int

// The rows of the gate, in order.
const (
	IsNotOurs Rule = iota + 1
	IsSameThing
	IsRetained
	IsProtected
	IsNeeded
	IsUnreviewed
	HoldsData
)

// Ruling is the gate's answer. Its Rule is zero if nothing stands in the delete's way.
type Ruling struct {
	Fate Fate
	Rule Rule
	// Reason says why, in words that can follow the object's key.
	Reason string
}

// Gate decides every delete and every replacement, of any command. The planner asks it
// for the plan, and the executor asks it again just before the call, with the facts as
// they are by then. The first row that fits applies.
func Gate(f Facts) Ruling {
	protection := f.Protection()
	// Nobody can answer the refusal of an unreviewed run, so it does what it can instead.
	refusal := Refuse
	if f.Run.Unreviewed {
		refusal = Keep
	}
	switch {
	case f.NotOurs != "":
		return Ruling{LetGo, IsNotOurs, "it is left alone, since " + f.NotOurs}
	case f.SameAs != "" && f.Presumed:
		return Ruling{LetGo, IsSameThing, "it may be the same thing as " + string(f.SameAs) +
			", which stays, under another name of its server; if it is not, delete it by hand"}
	case f.SameAs != "":
		return Ruling{LetGo, IsSameThing, "it is the same thing as " + string(f.SameAs) + ", which stays"}
	case f.OnlyRead && f.NeededBy != "":
		return Ruling{Keep, IsNeeded, string(f.NeededBy) + " still needs it"}
	case protection.Retained:
		return Ruling{LetGo, IsRetained, ""}
	case f.Run.Unreviewed && f.Adopted:
		return Ruling{LetGo, IsUnreviewed, "it was there before the failed apply adopted it, so it is let go of as it is now"}
	case protection.Protected:
		return Ruling{refusal, IsProtected, "it is protected"}
	case f.NeededBy != "" && f.Targeted:
		return Ruling{refusal, IsNeeded, string(f.NeededBy) + " still needs it"}
	case f.NeededBy != "":
		return Ruling{Keep, IsNeeded, string(f.NeededBy) + " still needs it"}
	case f.Run.Resumed && !f.Made && !f.Approved:
		return Ruling{Keep, IsUnreviewed, "the approved plan did not have its loss"}
	case f.Run.Unreviewed && !f.Made && !f.Approved:
		return Ruling{Keep, IsUnreviewed, "the failed apply did not make it, and nobody has reviewed its loss"}
	case f.Run.Unreviewed && f.Run.Guards(f.Data) && !f.Run.AllowDelete && !f.LossApproved:
		return Ruling{Keep, HoldsData, "it holds data"}
	case f.Data.What != "":
		return Ruling{Delete, HoldsData, ""}
	}
	return Ruling{Fate: Delete}
}

// DataIn returns what an object holds, given what its runtime says and the rules that
// it has or is to have. The user's own rule has the last word.
func DataIn(reported runtimes.Data, rules ...resource.Rules) runtimes.Data {
	const unnamed = "data"
	data := reported
	var stated *bool
	for _, r := range rules {
		if r.Precious {
			data = runtimes.Data{What: cmp.Or(data.What, unnamed), Guarded: true}
		}
		stated = cmp.Or(r.HoldsData, stated)
	}
	switch {
	case stated == nil:
	case *stated:
		data.What = cmp.Or(data.What, unnamed)
	default:
		data = runtimes.Data{}
	}
	return data
}
