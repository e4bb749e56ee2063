package pebblelog

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/logtest"
)

// BenchmarkSyncedRate compares the journal, which also encodes and hashes, with
// bare Pebble storing 1 KiB values. They take turns, so both see the same machine.
func BenchmarkSyncedRate(b *testing.B) {
	frame := logtest.Frames(1, 1, 1024)[0]
	entry, err := journal.Decode(frame)
	must(b, err)
	for _, writers := range []int{1, 8, 32} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			db, err := pebble.Open(b.TempDir(), &pebble.Options{Logger: newFuse(vfs.Default)})
			must(b, err)
			defer db.Close()
			w := journal.NewWriter(mustOpen(b, b.TempDir(), nil), journal.Position{})
			const each = 50
			turn := func(write func() error) time.Duration {
				start := time.Now()
				var all sync.WaitGroup
				for range writers {
					all.Go(func() {
						for range each {
							if err := write(); err != nil {
								b.Error(err)
							}
						}
					})
				}
				all.Wait()
				return time.Since(start)
			}
			var seq atomic.Uint64
			var bare, ours time.Duration
			for b.Loop() {
				bare += turn(func() error { return db.Set(keyOf(seq.Add(1)), frame.Data, pebble.Sync) })
				ours += turn(func() error {
					e, err := w.Add(entry, nil)
					if err != nil {
						return err
					}
					return w.Sync(b.Context(), e.Seq)
				})
			}
			b.ReportMetric(float64(seq.Load())/bare.Seconds(), "pebble/s")
			b.ReportMetric(float64(seq.Load())/ours.Seconds(), "journal/s")
			b.ReportMetric(100*bare.Seconds()/ours.Seconds(), "%")
		})
	}
}

// BenchmarkOpen opens a journal and adds a short run, which should take as long
// whatever the history's length.
func BenchmarkOpen(b *testing.B) {
	for _, entries := range []uint64{1_000, 1_000_000} {
		dir, data := b.TempDir(), logtest.Frames(1, 1000, 200)
		add := func(l *Log, frames []journal.Frame) {
			for i := range frames {
				frames[i].Seq = l.held.last + 1 + uint64(i)
			}
			must(b, l.Append(b.Context(), frames))
		}
		l := mustOpen(b, dir, nil)
		for l.held.last < entries {
			add(l, data)
		}
		must(b, l.Close())
		b.Run(fmt.Sprint("write/entries=", entries), func(b *testing.B) {
			for b.Loop() {
				l := mustOpen(b, dir, nil)
				add(l, data[:2])
				must(b, l.Close())
			}
		})
		b.Run(fmt.Sprint("read/entries=", entries), func(b *testing.B) {
			for b.Loop() {
				r := NewReader(dir, Options{})
				_, _, err := r.Bounds(b.Context())
				must(b, err)
				must(b, r.Close())
			}
		})
	}
}
