package snapshot

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Selection picks entries. The zero Selection picks all.
type Selection struct {
	// After is the entry before the first, and Before the one after the last.
	After, Before uint64
	Key           resource.Key
	// Limit keeps only that many, the newest.
	Limit int
}

// Log yields the selected entries, oldest first. With a limit it reads back from
// the end only as far as it must. An error is the last thing it yields.
func (h *History) Log(ctx context.Context, pick Selection) iter.Seq2[Record, error] {
	after := max(pick.After, max(h.first, 1)-1)
	through := h.last
	if pick.Before > 0 {
		through = min(through, pick.Before-1)
	}
	records := h.records(ctx, after, through, pick.Key)
	if pick.Limit > 0 {
		records = h.newest(ctx, after, through, pick)
	}
	return func(yield func(Record, error) bool) {
		for r, err := range records {
			if err == nil && r.Run >= h.firstRun {
				err = h.loadRun(ctx, r.Run, r.Run, r.Run)
				r.Operator = h.known[r.Run].Actor.Operator
				r.Signer = h.known[r.Run].Signer
				r.Authenticated = h.known[r.Run].Actor.Authenticated
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// newest reads windows of doubling size back from the end until it has enough.
func (h *History) newest(ctx context.Context, after, through uint64, pick Selection) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var found []Record
		end := through
		for window := uint64(pick.Limit); end > after && len(found) < pick.Limit; window *= 2 {
			start := end - min(window, end-after)
			var older []Record
			for r, err := range h.records(ctx, start, end, pick.Key) {
				if err != nil {
					yield(Record{}, err)
					return
				}
				older = append(older, r)
			}
			found = append(older, found...)
			end = start
		}
		for _, r := range found[max(0, len(found)-pick.Limit):] {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// records yields the entries about key, or all if that is empty.
func (h *History) records(ctx context.Context, after, through uint64, key resource.Key) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for r, err := range h.recordsHolding(ctx, after, through, string(key)) {
			wanted := err != nil || key == "" || r.Key == key
			if wanted && !yield(r, err) {
				return
			}
		}
	}
}

// recordsHolding decodes only the frames in which text occurs. Each is checked
// against its own hash and number, and the chain is left to [Verify].
func (h *History) recordsHolding(ctx context.Context, after, through uint64, text string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		next := after + 1
		if next > through {
			return
		}
		wanted := []byte(text)
		for frame, err := range h.log.Read(ctx, after) {
			if err != nil {
				yield(Record{}, err)
				return
			}
			if frame.Seq != next {
				break
			}
			if bytes.Contains(frame.Data, wanted) {
				e, err := journal.Decode(frame)
				if err != nil {
					yield(Record{}, err)
					return
				}
				if !yield(recordOf(e), nil) {
					return
				}
			}
			next++
			if next > through {
				return
			}
		}
		yield(Record{}, missing(next))
	}
}

// RunsAbout returns the numbers of the runs that have an entry about a resource
// whose key contains part. It reads the whole history.
func (h *History) RunsAbout(ctx context.Context, part string) (map[int]bool, error) {
	runs := map[int]bool{}
	for r, err := range h.recordsHolding(ctx, max(h.first, 1)-1, h.last, part) {
		if err != nil {
			return nil, err
		}
		if strings.Contains(string(r.Key), part) {
			runs[r.Run] = true
		}
	}
	return runs, nil
}

// Keys lists every key that an entry is about, deleted ones too. It reads the
// whole history.
func (h *History) Keys(ctx context.Context) ([]resource.Key, error) {
	keys := map[resource.Key]bool{}
	for r, err := range h.records(ctx, max(h.first, 1)-1, h.last, "") {
		if err != nil {
			return nil, err
		}
		keys[r.Key] = true
	}
	delete(keys, "")
	return slices.Sorted(maps.Keys(keys)), nil
}
