package workspace

import (
	"context"
	"log/slog"
	"time"

	"filippo.io/age"

	"github.com/reckon/reckon/engine/spec/project"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/events"
	"github.com/reckon/reckon/events/natsconn"
	"github.com/reckon/reckon/internal/actor"
	"github.com/reckon/reckon/internal/keys"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/journal/sign"
	"github.com/reckon/reckon/runtimes"
	"github.com/reckon/reckon/runtimes/kubernetes"
	"github.com/reckon/reckon/runtimes/terraform"
)

// Options describe a workspace. The zero Options are what the command line uses
// when it is given no flag, no project file and no variable but the key's.
type Options struct {
	// Store says where the state is kept. An empty State is taken from the project's
	// top level, and the cluster of a kube:// state from Kubernetes.
	Store store.Options
	// Key opens the secrets of every stack, and a new stack is sealed for it. If it
	// is nil, the store finds the key, as [store.Stack.Identity] describes.
	Key *age.X25519Identity
	// SignKey, if it is not nil, signs the start and the end of each run.
	SignKey *sign.Key
	// LockTimeout is how long to wait for another run to release a stack.
	LockTimeout time.Duration

	// Project gives sources, settings, policy packs, and each stack's context and
	// namespace. It may be nil.
	Project *project.File
	// PolicyPacks are the folders of packs that each plan is checked against, beside
	// those of the project. PolicyConfig is a file with the settings of them all.
	PolicyPacks  []string
	PolicyConfig string

	// Kubernetes names the cluster. An empty context or namespace is taken from the
	// project. Failing that, the namespace is the one that the stack was deployed with.
	Kubernetes kubernetes.Options
	// Terraform says where providers come from. An empty LockFile means the one
	// that [ProviderLockFile] returns.
	Terraform terraform.Options
	// Runtimes holds more runtimes, by name. One may replace a built-in runtime.
	Runtimes map[string]runtimes.Factory

	// Actor is recorded with each run. Its empty fields are filled in from the CI
	// job, the user's account and git.
	Actor journal.Actor
	// Version is recorded with each run.
	Version string

	// Events names the NATS server that events are stored in. With no URL there is none.
	Events natsconn.Options
	// Observe is given the events of each stack that is open for writing, as
	// [engine.Config] describes.
	Observe func(events.Event)
	// Warn is told of trouble that stops nothing. It may be called from any goroutine.
	Warn func(error)
	// Notify is told what a person who is waiting would want to know.
	Notify func(Notice)
	// Logger takes debugging detail, with secrets masked.
	Logger *slog.Logger
}

// Workspace is the stacks of one state. It is safe for concurrent use, if the
// functions in its options are.
type Workspace struct {
	options Options
	store   *store.Store
}

// Open returns a workspace. It connects to the state's server, if there is one,
// and creates nothing.
func Open(options Options) (*Workspace, error) {
	if options.Warn == nil {
		options.Warn = func(error) {}
	}
	if options.Notify == nil {
		options.Notify = func(Notice) {}
	}
	stacks, err := store.Open(options.storeOptions(""))
	if err != nil {
		return nil, err
	}
	return &Workspace{options: options, store: stacks}, nil
}

// Close ends the connection to the state. Close each stack and journal first.
func (w *Workspace) Close() { w.store.Close() }

// String says where the state is kept, without credentials.
func (w *Workspace) String() string { return w.store.String() }

// Names returns the names of the stacks that have a history, in order.
func (w *Workspace) Names(ctx context.Context) ([]string, error) { return w.store.List(ctx) }

// readExisting opens a stack for reading. It returns a [NoStackError] unless the
// stack has a history, or a first run under way.
func (w *Workspace) readExisting(ctx context.Context, name string) (*store.Stack, error) {
	holder, err := w.store.Holder(ctx, name)
	if err != nil {
		return nil, err
	}
	stored, err := w.store.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	if holder != nil {
		return stored, nil
	}
	_, last, err := stored.Log.Bounds(ctx)
	if err == nil && last == 0 {
		err = w.noStack(ctx, name)
	}
	if err != nil {
		_ = stored.Close() // A reader has nothing to lose.
		return nil, err
	}
	return stored, nil
}

func (w *Workspace) noStack(ctx context.Context, name string) error {
	names, _ := w.store.List(ctx) // The names only serve a suggestion.
	candidates := make([]resource.Key, len(names))
	for i, other := range names {
		candidates[i] = resource.Key(other)
	}
	return &NoStackError{Stack: name, State: w.String(), suggestion: keys.Suggest(name, candidates)}
}

// writeOptions say who wants the lock of the named stack, and how long they wait.
func (w *Workspace) writeOptions(name string) store.WriteOptions {
	return store.WriteOptions{
		Operator: actor.Complete(w.options.Actor).Operator,
		Wait:     w.options.LockTimeout,
		Waiting: func(holder store.Holder) {
			w.options.Notify(Waiting{Stack: name, Holder: holder})
		},
	}
}
