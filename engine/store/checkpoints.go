package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/snapshot"
)

// shortTail is how many entries are replayed in preference to moving a whole state.
const shortTail = 200

// remoteCheckpoint is where a shared state keeps one recent state of a stack.
type remoteCheckpoint interface {
	// String says where that is, for someone who has to remove it.
	fmt.Stringer
	// download returns the stored state, or nil unless it is after the given entry.
	download(ctx context.Context, after uint64) (*snapshot.State, error)
	// upload stores s if it is at least step entries after the state that is there,
	// and always if step is zero.
	upload(ctx context.Context, s *snapshot.State, step uint64) error
}

// sharedCheckpoints is a cache on this machine, backed by a remote checkpoint for
// a machine whose cache is empty or old.
type sharedCheckpoints struct {
	*snapshot.File
	log    journal.Log
	remote remoteCheckpoint
	// uploads is false for a reader, who stores nothing but the cache.
	uploads bool
}

func (c *sharedCheckpoints) String() string {
	return fmt.Sprintf("%s and %s", c.File, c.remote)
}

// Latest implements [snapshot.Checkpoints].
func (c *sharedCheckpoints) Latest(ctx context.Context) (*snapshot.State, error) {
	cached, err := c.File.Latest(ctx)
	if err != nil {
		return nil, err
	}
	var cachedSeq uint64
	if cached != nil {
		cachedSeq = cached.Position().Seq
		_, last, err := c.log.Bounds(ctx)
		if err != nil {
			return nil, err
		}
		if last < cachedSeq+shortTail {
			return cached, nil
		}
	}
	downloaded, err := c.remote.download(ctx, cachedSeq)
	if _, tooNew := errors.AsType[*snapshot.FormatError](err); tooNew {
		return nil, err
	}
	if downloaded == nil {
		return cached, nil // A checkpoint is only a short cut, so any other failure costs a replay.
	}
	// A checkpoint that is ahead of its journal is an error, which must not outlive
	// its cause in the cache.
	_, last, _ := c.log.Bounds(ctx)
	if downloaded.Position().Seq <= last {
		_ = c.File.Save(ctx, downloaded) // The next command can download it again.
	}
	return downloaded, nil
}

// Save implements [snapshot.Checkpoints].
func (c *sharedCheckpoints) Save(ctx context.Context, s *snapshot.State) error {
	if !c.uploads || s.Position().Seq < shortTail {
		return c.File.Save(ctx, s)
	}
	return c.save(ctx, s, shortTail)
}

// saveEverywhere uploads s however little it has changed.
func (c *sharedCheckpoints) saveEverywhere(ctx context.Context, s *snapshot.State) error {
	return c.save(ctx, s, 0)
}

func (c *sharedCheckpoints) save(ctx context.Context, s *snapshot.State, step uint64) error {
	cacheErr := c.File.Save(ctx, s)
	if err := c.remote.upload(ctx, s, step); err != nil {
		return err
	}
	return cacheErr
}
