package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/internal/rigs/testnats"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/natslog"
	"github.com/reckon/reckon/journal/pebblelog"
)

// pebbleDisk is Pebble on a file system that loses what is not synced.
type pebbleDisk struct {
	fs  *vfs.MemFS
	log *pebblelog.Log

	mu sync.Mutex
	// tearing is set while a write is to be torn, and left is then the disk that
	// the crash leaves.
	tearing *rand.Rand
	left    *vfs.MemFS
}

func (d *pebbleDisk) Boot() (_ journal.Log, err error) {
	fs := d.fs
	beforeSync := errorfs.InjectorFunc(func(op errorfs.Op) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.tearing != nil && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
			d.left, d.tearing = fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: d.tearing.IntN(101), RNG: d.tearing}), nil
		}
		return nil
	})
	d.log, err = pebblelog.Open("journal", pebblelog.Options{FS: errorfs.Wrap(fs, beforeSync)})
	return d.log, err
}

func (d *pebbleDisk) Tear(ctx context.Context, frames []journal.Frame, rng *rand.Rand) {
	d.mu.Lock()
	d.tearing = rng
	d.mu.Unlock()
	_ = d.log.Append(ctx, frames)
}

func (d *pebbleDisk) Halt() error {
	d.mu.Lock()
	if d.left == nil {
		d.left = d.fs.CrashClone(vfs.CrashCloneCfg{})
	}
	d.fs, d.left, d.tearing = d.left, nil, nil
	d.mu.Unlock()
	return d.log.Close()
}

func TestPromisesHoldOnPebbleWhenUnsyncedDataIsLost(t *testing.T) {
	sample(t, 200, 10_000, func(t *testing.T, seed uint64) Report {
		return Run(t.Context(), seed, &pebbleDisk{fs: vfs.NewCrashableMem()}, identity(), nil)
	})
}

// natsDisk is a journal in JetStream. A torn write is one that the server has
// stored, in whole or in part, with its answer lost.
type natsDisk struct {
	ctx  context.Context //nolint:containedctx // that of the test
	js   jetstream.JetStream
	name string
	log  *natslog.Log
}

func (d *natsDisk) Boot() (_ journal.Log, err error) {
	d.log, err = natslog.Open(d.ctx, d.js, d.name, natslog.Options{})
	return d.log, err
}

func (d *natsDisk) Tear(ctx context.Context, frames []journal.Frame, rng *rand.Rand) {
	_ = d.log.Append(ctx, frames[:rng.IntN(len(frames)+1)])
}

func (d *natsDisk) Halt() error { return d.log.Close() }

func TestPromisesHoldOnJetStream(t *testing.T) {
	js, err := jetstream.New(testnats.Connect(t, testnats.Start(t).URL))
	if err != nil {
		t.Fatal(err)
	}
	sample(t, 150, 5_000, func(t *testing.T, seed uint64) Report {
		return Run(t.Context(), seed, &natsDisk{ctx: t.Context(), js: js, name: fmt.Sprint("seed", seed)}, identity(), nil)
	})
}
