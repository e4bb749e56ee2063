package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/s2"
	"go.etcd.io/bbolt"

	"github.com/reckon/reckon/journal"
)

// indexOf returns the file behind checkpoints, which may embed one, or nil. The
// methods in this file do nothing on a nil File, and whatever they return is a
// hint, to be checked against the journal.
func indexOf(checkpoints Checkpoints) *File {
	if c, ok := checkpoints.(interface{ file() *File }); ok {
		return c.file()
	}
	return nil
}

func (f *File) file() *File { return f }

// minSpacing is the least number of entries between two milestones. A milestone is a whole
// state from the past, from which a replay can start.
const minSpacing = 512

// spacing is how many entries lie between milestones of a state like s. It grows
// with the state, so that they take about a kilobyte for each entry at most, and
// replaying from one costs a few times as much as reading it.
func (s *State) spacing() uint64 {
	size := 0
	for _, b := range s.bodies {
		size += len(b.data)
	}
	return uint64(max(minSpacing, 4*len(s.objects), size/1024))
}

func indexKey[N int | uint64](id string, n N) []byte {
	return binary.BigEndian.AppendUint64([]byte(id), uint64(n))
}

// indexState adds the runs that a saved state tells of, and a milestone if one is due. It
// removes the runs and milestones from before the last compaction.
func indexState(tx *bbolt.Tx, s *State) error {
	if err := putRuns(tx, s.Journal(), s.head.Previous, s.head.Run); err != nil {
		return err
	}
	last, _ := milestoneAt(tx, s.Journal(), s.Position().Seq)
	if s.Position().Seq-last >= s.spacing() {
		if err := putMilestone(tx, s); err != nil {
			return err
		}
	}
	if s.head.Compacted == 0 {
		return nil
	}
	return errors.Join(
		dropWhile(tx.Bucket(milestoneBucket), func(k, _ []byte) bool {
			return bytes.Compare(k, indexKey(s.Journal(), s.head.Compacted)) < 0
		}),
		dropWhile(tx.Bucket(runBucket), func(_, v []byte) bool {
			run, err := readRecord[Run](v)
			return err != nil || run.Last.Seq <= s.head.Compacted
		}))
}

// dropWhile deletes the first rows of b, up to the first that is not old.
func dropWhile(b *bbolt.Bucket, old func(k, v []byte) bool) error {
	if b == nil {
		return nil
	}
	var keys [][]byte
	c := b.Cursor()
	for k, v := c.First(); k != nil && old(k, v); k, v = c.Next() {
		keys = append(keys, k)
	}
	for _, k := range keys {
		if err := b.Delete(k); err != nil {
			return err
		}
	}
	return nil
}

// putRuns indexes those of runs that are over.
func putRuns(tx *bbolt.Tx, id string, runs ...Run) error {
	for _, run := range runs {
		if run.Number > 0 && run.Result != journal.Running {
			if err := putRecord(tx, journal.Format, runBucket, indexKey(id, run.Number), run); err != nil {
				return err
			}
		}
	}
	return nil
}

func putMilestone(tx *bbolt.Tx, s *State) error {
	data, err := s.MarshalBinary()
	if err != nil {
		return err
	}
	return put(tx, s.format(), milestoneBucket, indexKey(s.Journal(), s.Position().Seq), s2.Encode(nil, data))
}

// milestoneAt finds the last milestone at or before seq.
func milestoneAt(tx *bbolt.Tx, id string, seq uint64) (at uint64, value []byte) {
	b := tx.Bucket(milestoneBucket)
	if b == nil {
		return 0, nil
	}
	c := b.Cursor()
	var k, v []byte
	later, _ := c.Seek(indexKey(id, seq+1))
	if later == nil {
		k, v = c.Last()
	} else {
		k, v = c.Prev()
	}
	number, ok := bytes.CutPrefix(k, []byte(id))
	if ok && len(number) == 8 {
		return binary.BigEndian.Uint64(number), v
	}
	return 0, nil
}

func readMilestone(value []byte) (*State, error) {
	packed, err := unwrap(value)
	if err != nil {
		return nil, err
	}
	data, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	return decodeState(data)
}

// nearest returns the latest state in the file that is not after seq, or nil.
func (f *File) nearest(id string, seq uint64) (s *State) {
	if f == nil {
		return nil
	}
	_ = f.view(func(tx *bbolt.Tx) error {
		state := tx.Bucket(stateBucket)
		if state == nil {
			return nil
		}
		head, err := unmarshal[header](state.Get([]byte{headTable}))
		if err != nil {
			return err
		}
		milestone, _ := milestoneAt(tx, id, seq)
		isNearest := head.Journal == id && milestone <= head.Position.Seq && head.Position.Seq <= seq
		if !isNearest {
			return nil
		}
		_, rows, err := storedRows(tx)
		if err == nil {
			s, err = fromRows(rows)
		}
		return err
	})
	if s == nil {
		return f.milestone(id, seq)
	}
	return s
}

// milestone returns the last milestone that is not after seq, or nil.
func (f *File) milestone(id string, seq uint64) (s *State) {
	_ = f.view(func(tx *bbolt.Tx) (err error) {
		_, value := milestoneAt(tx, id, seq)
		s, err = readMilestone(value)
		return err
	})
	return s
}

// runs returns the indexed runs among those numbered from first to last.
func (f *File) runs(id string, first, last int) (runs []Run) {
	if f == nil {
		return nil
	}
	_ = f.view(func(tx *bbolt.Tx) error {
		b := tx.Bucket(runBucket)
		if b == nil {
			return nil
		}
		for n := first; n <= last; n++ {
			run, err := readRecord[Run](b.Get(indexKey(id, n)))
			if err == nil && run.Number == n {
				run.Started = run.Started.UTC()
				run.Ended = run.Ended.UTC()
				runs = append(runs, run)
			}
		}
		return nil
	})
	return runs
}

// remember stores what a replay came across. milestone may be nil. A failure
// only makes a later replay longer.
func (f *File) remember(id string, runs []Run, milestone *State) {
	nothingNew := len(runs) == 0 && milestone == nil
	if f == nil || nothingNew {
		return
	}
	_ = f.update(0, func(tx *bbolt.Tx) error {
		err := putRuns(tx, id, runs...)
		if err == nil && milestone != nil {
			err = putMilestone(tx, milestone)
		}
		return err
	})
}
