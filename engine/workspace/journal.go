package workspace

import (
	"context"
	"errors"
	"io"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/store"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/memlog"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// Journal is a stack's journal, open for reading. It takes no lock, and only
// [Journal.Keyring] needs a key.
type Journal struct {
	stored  *store.Stack
	options Options
	// workspace is nil for an archive.
	workspace *Workspace
}

// Journal opens the journal of a stack, or returns a [NoStackError].
func (w *Workspace) Journal(ctx context.Context, name string) (*Journal, error) {
	stored, err := w.readExisting(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Journal{stored: stored, options: w.options, workspace: w}, nil
}

// OpenArchive opens a file that an export or a compaction wrote. The file must stay
// open for as long as the journal is used. Of the options, only Key matters.
func OpenArchive(file io.ReaderAt, options Options) (*Journal, error) {
	stored, err := store.OpenExport(file)
	if err != nil {
		return nil, err
	}
	return &Journal{stored: stored, options: options}, nil
}

// Close lets the journal go.
func (j *Journal) Close() error { return j.stored.Close() }

// Name returns the full name of the journal's stack.
func (j *Journal) Name() string { return j.stored.Name }

// History returns the stack's past, which knows whether its last run is still going on.
func (j *Journal) History(ctx context.Context) (*snapshot.History, error) {
	if j.workspace != nil {
		return j.workspace.historyOf(ctx, j.stored)
	}
	// A history seeks a lot, and each read of an archive starts from its top.
	log, err := copyToMemory(ctx, j.stored.Log)
	if err != nil {
		return nil, err
	}
	return snapshot.OpenHistory(ctx, log, nil)
}

func (w *Workspace) historyOf(ctx context.Context, stored *store.Stack) (*snapshot.History, error) {
	holder, err := w.store.Holder(ctx, stored.Name)
	if err != nil {
		return nil, err
	}
	history, err := snapshot.OpenHistory(ctx, stored.Log, stored.Checkpoints)
	if err != nil {
		return nil, err
	}
	_, last := history.Span()
	heldByAnother := holder != nil && !stored.Exclusive
	if last == 0 || !heldByAnother {
		return history, nil
	}
	run, err := history.Run(ctx, last)
	if err != nil {
		return nil, err
	}
	history.Live = isMaking(holder, run)
	return history, nil
}

func copyToMemory(ctx context.Context, log journal.Log) (journal.Log, error) {
	copied := &memlog.Log{}
	for frame, err := range log.Read(ctx, 0) {
		if err != nil {
			return nil, err
		}
		if err := copied.Append(ctx, []journal.Frame{frame}); err != nil {
			return nil, err
		}
	}
	return copied, nil
}

// Keyring returns what opens the stack's secrets, past ones too.
func (j *Journal) Keyring(ctx context.Context) (resource.Keyring, error) {
	key, err := j.options.keyFor(ctx, j.stored)
	if err != nil {
		return nil, err
	}
	stack, err := engine.Open(ctx, engineConfig(j.stored, key))
	if err != nil {
		return nil, err
	}
	ring, err := stack.Keyring()
	return ring, errors.Join(err, stack.Close())
}

// Verify replays and checks the whole journal, as [snapshot.Verify] does. Unless
// kept is zero, the journal must hold an entry with that hash.
func (j *Journal) Verify(ctx context.Context, kept journal.Hash) (snapshot.Report, error) {
	return snapshot.Verify(ctx, j.stored.Log, j.stored.Checkpoints, kept)
}

// Export checks the whole journal and then writes it to out. Secrets stay sealed.
func (j *Journal) Export(ctx context.Context, out io.Writer) (store.Summary, error) {
	return j.stored.Export(ctx, out)
}

// ExportFile is like [Journal.Export], to a new file that appears whole or not at all.
func (j *Journal) ExportFile(ctx context.Context, path string) (store.Summary, error) {
	return j.stored.ExportFile(ctx, path)
}

// Restore copies a journal into the workspace under a name, and returns how many
// entries it added. It never overwrites, as [store.Store.Restore] describes.
func (w *Workspace) Restore(ctx context.Context, name string, from *Journal) (summary store.Summary, added uint64, err error) {
	return w.store.Restore(ctx, name, from.stored, w.writeOptions(name))
}
