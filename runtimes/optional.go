package runtimes

import (
	"context"

	"github.com/reckon/reckon/journal/resource"
)

// Preparer checks and completes a runtime's share of the input before planning.
type Preparer interface {
	// Prepare sets fields of each draft. A fault in one draft goes in its
	// Problem, so that all are reported together.
	Prepare(ctx context.Context, drafts []*Draft) error
}

// Draft is a resource as it was loaded. Its references are still text, of the
// form "${reckon:...}". Its bodies may be replaced, but not changed in place.
type Draft struct {
	// Key starts as the resource's id.
	Key  resource.Key
	Type string
	// Names are other names by which the input may refer to it.
	Names          []string
	Inputs, Config resource.Body
	Rules          resource.Rules
	// Needs are the dependencies that the runtime infers, on other drafts.
	Needs []resource.Need
	// CheckPath, if it is set, refuses a path at which the resource's outputs can never
	// have a value. Its error goes on from the word "which".
	CheckPath func(resource.Path) error
	Problem   error
}

// Identifier is a runtime whose objects have names that no two can share.
type Identifier interface {
	// Identify returns the Identity of a wanted resource, without I/O. It is
	// empty if there is none, or if it is not known yet.
	Identify(wanted Instance) string
}

// Recaller is a runtime that needs to know which objects are the stack's.
//
// If it is an [Identifier], its objects can have several names, as a file has with
// links to it. Its Identify may look at the target, unless [Env.Offline] is set, and
// gives a recorded object's Identity for any name that leads to that object. The
// Identity in the result of the next write then takes the recorded one's place.
type Recaller interface {
	// Recall is called before any other method, with the stack's objects of this
	// runtime, and those that it has begun to make.
	Recall(objects []resource.Object)
}

// Ranker is a runtime in which some kinds of object bear on others that never name them,
// as a limit does on a workload.
type Ranker interface {
	// Rank places a wanted resource, without I/O.
	Rank(wanted Instance) Rank
}

// Rank is a resource's place among those that the input orders alike.
type Rank struct {
	// Tier counts from one. The writes of a tier start once those of the lower ones have
	// been made, unless a dependency says otherwise. Zero stands outside that order.
	Tier int
	// SelfSufficient says that the object becomes ready without the help of any other.
	SelfSufficient bool
}

// CreateChecker is a runtime that can find fault with an object before it is made.
type CreateChecker interface {
	// CheckCreate is called once every other step has been planned, for each create,
	// replacement and hook. Unless c is Thorough, it should cost no request for an object
	// without fault. The note says what could not be checked.
	CheckCreate(ctx context.Context, c Change) (note string, err error)
}

// CreateTracer is a runtime that learns what a create made only when the call returns, and
// that can find it after a crash from what it noted beforehand.
type CreateTracer interface {
	// Trace is called just before a Traceable create is journaled, and writes nothing. The
	// trail that it returns, which may be nil, is journaled with the create. It comes back as the
	// Private of the change that is applied, and of any Begun probe. A stack that has had a
	// trail needs format 3.
	Trace(ctx context.Context, c Change) (trail resource.Body)
}

// Waiter is a runtime whose calls return before their work is done. A wait ends
// with ctx, and its error then says what it was waiting for.
type Waiter interface {
	// AwaitReady waits until the object is ready. With an error, a Live whose
	// Status is Tainted says that it never will be, and must be replaced.
	AwaitReady(ctx context.Context, o Instance) (Live, error)
	// AwaitGone waits until a deleted object is gone.
	AwaitGone(ctx context.Context, o Instance) error
}

// Finisher is a runtime that holds part of a write back until the object's
// result is safe in the journal.
type Finisher interface {
	// Unfinished reports, without I/O, whether o needs Finish.
	Unfinished(o Instance) bool
	// Finish sends what was held back. It is safe to repeat.
	Finish(ctx context.Context, o Instance) (Live, error)
}

// Entangler is a runtime in which writing one object can change the outputs of another that
// it depends on, as a new route does those of its table. The engine reads such objects
// again at the end of a run, so that the stack's own work is not taken for drift.
type Entangler interface {
	// Entangled reports, without I/O, whether o's dependents can change its outputs.
	Entangled(o Instance) bool
}

// DeleteChecker is a runtime in which deleting one object can take others along.
type DeleteChecker interface {
	// CheckDeletes refuses a plan that would delete doomed and thereby harm one
	// of kept, or something that is not the stack's.
	CheckDeletes(ctx context.Context, doomed, kept []Instance) error
}

// DataKeeper is a runtime some of whose objects hold data that making them again
// does not bring back.
type DataKeeper interface {
	// DataIn says, without I/O, what deleting o would lose. Its Outputs are the
	// latest seen.
	DataIn(o Instance) Data
}

// Data is what an object holds. The zero Data is nothing.
type Data struct {
	// What names it for people, as in "a database" or "its volume claims".
	What string
	// Guarded says that an unattended delete always needs consent of its own.
	// Without it, only a strict guard asks for that.
	Guarded bool
}

// Aliaser is a runtime whose objects have no Identity, so that a stack can come to have
// two records of one real thing. The engine lets go of one such record instead of
// deleting the thing. Objects with one declared id count as one thing in any case.
type Aliaser interface {
	// Aliases returns names of the real thing that o stands for. Two objects of one type
	// at one address are the same thing if they have a name in common. It must not
	// return a name that two different things can share.
	Aliases(ctx context.Context, o Instance) ([]string, error)
}

// FileHolder is a runtime some of whose objects are files on the machine that runs
// reckon. Resources of different types, or of different runtimes, can be one file. The
// engine does not delete a file that such another resource goes on to have.
type FileHolder interface {
	// FileOf returns the path of the file that o is or is to be, or "" if o is no file
	// or its path is not known yet. It must not rely on o's Config or Outputs being set.
	FileOf(o Instance) string
}

// FolderUser is a runtime some of whose resources need a folder of the machine that
// planned them. A resume on another machine leaves those alone.
type FolderUser interface {
	// MissingFolder returns such a folder of o if this machine lacks it, and otherwise "".
	// The references in o may be unresolved.
	MissingFolder(o Instance) string
}

// Configurable is a runtime whose Config holds settings, such as a host and a password,
// and which cannot tell from a target whether it is the recorded one. The engine then
// names changed settings in the plan, and deletes an object only through the settings
// that it was made with.
type Configurable interface {
	// SettingFields returns the fields of Config that hold maps of settings, each with
	// the name by which users know it. It does no I/O.
	SettingFields() map[string]string
}

// Importer is a runtime that can take in an object that it did not make.
type Importer interface {
	// Import finds the object that o.ID names, given o.Type and o.Config. If
	// o.Outputs is set, it is a state that another tool recorded.
	Import(ctx context.Context, o Instance) (Imported, error)
}

// Imported is an object that was found.
type Imported struct {
	Live
	// Key and Type are set by a runtime that decides them.
	Key  resource.Key
	Type string
	// Inputs would leave the object as it is.
	Inputs resource.Body
}

// Describer is a runtime with something to add to the record of a run.
type Describer interface {
	// Describe is called once planning is done, and leaves out what it cannot learn.
	Describe(ctx context.Context) Description
}

// Description is what a runtime knows of a run.
type Description struct {
	// Authenticated is who the target takes the client to be.
	Authenticated string
	// Versions holds the version and hash of each provider, by address.
	Versions map[string]string
}
