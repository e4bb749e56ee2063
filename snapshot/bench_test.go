package snapshot

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/pebblelog"
	"github.com/reckon/reckon/journal/resource"
)

// batchedLog holds frames back until flush, to write a long history quickly.
type batchedLog struct {
	journal.Log
	held []journal.Frame
}

func (l *batchedLog) Append(_ context.Context, frames []journal.Frame) error {
	l.held = append(l.held, frames...)
	return nil
}

// writeHistory writes runs of 200 entries, each changing 99 of 200 resources.
func writeHistory(b *testing.B, dir string, entries uint64) (runs int) {
	stored := must(pebblelog.Open(filepath.Join(dir, "journal"), pebblelog.Options{}))
	book, log, file := newBook(b), &batchedLog{}, NewFile(filepath.Join(dir, "checkpoints.db"))
	for book.log = log; book.state.Position().Seq < entries; runs++ {
		book.start("ci")
		for i := range 99 {
			book.put(resource.Key(fmt.Sprint("thing/", (runs*99+i)%200)), resource.Body{"image": fmt.Sprint("web:", runs), "replica": i})
		}
		book.finish()
		check(b, stored.Append(b.Context(), log.held))
		check(b, file.Save(b.Context(), book.state))
		log.held = nil
		clear(book.blobs)
	}
	check(b, stored.Close())
	return runs
}

// BenchmarkLongHistory times what status, history, show --at, log and blame do,
// from opening the stack to closing it. Writing the long history takes a minute.
func BenchmarkLongHistory(b *testing.B) {
	for _, entries := range []uint64{5000, 1_000_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			dir, ctx := b.TempDir(), b.Context()
			runs, file := writeHistory(b, dir, entries), ReadOnlyFile(filepath.Join(dir, "checkpoints.db"))
			measure := func(name string, read func(h *History, run int)) {
				b.Run(name, func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						log := pebblelog.NewReader(filepath.Join(dir, "journal"), pebblelog.Options{})
						read(must(OpenHistory(ctx, log, file)), 1+i*7919%runs)
						check(b, log.Close())
					}
				})
			}
			measure("load", func(h *History, _ int) { must(Load(ctx, h.log, file)) })
			measure("runs", func(h *History, _ int) {
				for run, err := range h.Runs(ctx, 0) {
					if must(run, err).Number == runs-20 {
						break
					}
				}
			})
			measure("state-at", func(h *History, run int) { must(h.StateAt(ctx, Point{Run: run})) })
			measure("log", func(h *History, _ int) { lines(b, h, Selection{Key: "thing/7", Limit: 20}) })
			measure("blame", func(h *History, _ int) { must(h.Blame(ctx, must(h.StateAt(ctx, Point{})), "thing/7", nil)) })
		})
	}
}
