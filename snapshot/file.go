package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/vmihailenco/msgpack/v5"
	"go.etcd.io/bbolt"
)

// The buckets of a file.
var (
	metaBucket      = []byte("meta")       // one record, under the same name
	stateBucket     = []byte("state")      // the rows of the latest state
	runBucket       = []byte("runs")       // journal id and run number: Run
	milestoneBucket = []byte("milestones") // journal id and sequence number: a whole state, in S2
)

// objectsPerIdleEntry bounds the entries that a checkpoint may trail by, so that
// replaying them adds little to reading it.
const objectsPerIdleEntry = 32

// meta holds the checksum of all the rows, among which are the state's sequence and hash.
type meta struct {
	Journal string `msgpack:"journal"`
	Sum     uint32 `msgpack:"sum"`
}

// File keeps checkpoints in a bbolt file, with the run index and the milestones
// that make [History] quick. All of it can be rebuilt from the journal.
//
// The file is open only during an operation, and an operation that cannot get it
// does without, so no process makes another fail. There is nothing to close.
type File struct {
	path     string
	readOnly bool
}

// NewFile returns the checkpoints at path, which the first Save creates.
func NewFile(path string) *File { return &File{path: path} }

// ReadOnlyFile is like [NewFile], but never creates or changes anything.
func ReadOnlyFile(path string) *File { return &File{path: path, readOnly: true} }

// String returns the file's path.
func (f *File) String() string { return f.path }

// Latest implements [Checkpoints]. Its only error is a [FormatError].
func (f *File) Latest(context.Context) (*State, error) {
	s, err := f.latest()
	if _, newer := errors.AsType[*FormatError](err); newer {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	if s != nil {
		s.source = f
		s.sourceSeq = s.Position().Seq
	}
	return s, nil
}

func (f *File) latest() (s *State, err error) {
	err = f.view(func(tx *bbolt.Tx) error {
		_, rows, err := storedRows(tx)
		if err == nil && rows != nil {
			s, err = fromRows(rows)
		}
		return err
	})
	return s, err
}

// Save implements [Checkpoints]. It writes the rows that changed, and their
// checksum, in one transaction. After runs that found nothing to do it writes
// nothing, for as long as replaying them is much the cheaper.
func (f *File) Save(_ context.Context, s *State) error {
	idleEntries := s.Position().Seq - s.sourceSeq
	freshEnough := s.source == f && idleEntries < uint64(len(s.objects))/objectsPerIdleEntry
	if f.readOnly || freshEnough {
		return nil
	}
	rows, err := s.rows()
	if err == nil {
		err = f.update(sizeOf(rows), func(tx *bbolt.Tx) error { return save(tx, s, rows) })
	}
	if err != nil {
		return fmt.Errorf("save a checkpoint in %s: %w", f.path, err)
	}
	return nil
}

func save(tx *bbolt.Tx, s *State, rows []row) error {
	m, old, err := storedRows(tx)
	if err != nil {
		return err
	}
	if old != nil && m.Journal != s.Journal() {
		return errors.New("it belongs to another journal")
	}
	b, err := tx.CreateBucketIfNotExists(stateBucket)
	if err != nil {
		return err
	}
	if err := writeChanges(b, old, rows); err != nil {
		return err
	}
	if err := putRecord(tx, s.format(), metaBucket, metaBucket, meta{s.Journal(), checksum(rows)}); err != nil {
		return err
	}
	return indexState(tx, s)
}

// writeChanges turns the rows old into the rows next. Both are in key order.
func writeChanges(b *bbolt.Bucket, old, next []row) error {
	b.FillPercent = 0.9 // most rows are added in key order
	for len(old)+len(next) > 0 {
		var err error
		order := compareFirst(old, next)
		switch {
		case order < 0:
			err = b.Delete(old[0].key)
		case order > 0 || !bytes.Equal(old[0].value, next[0].value):
			err = b.Put(next[0].key, next[0].value)
		}
		if err != nil {
			return err
		}
		if order <= 0 {
			old = old[1:]
		}
		if order >= 0 {
			next = next[1:]
		}
	}
	return nil
}

// compareFirst compares the first keys of two lists. An empty list comes after any key.
func compareFirst(a, b []row) int {
	switch {
	case len(b) == 0:
		return -1
	case len(a) == 0:
		return 1
	}
	return bytes.Compare(a[0].key, b[0].key)
}

// storedRows returns the checked rows, which live as long as tx, or nil if no
// state was saved.
func storedRows(tx *bbolt.Tx) (m meta, rows []row, err error) {
	metas := tx.Bucket(metaBucket)
	state := tx.Bucket(stateBucket)
	if metas == nil && state == nil {
		return m, nil, nil
	}
	if metas != nil {
		m, err = readRecord[meta](metas.Get(metaBucket))
		if err != nil {
			return m, nil, err
		}
	}
	if metas == nil || state == nil {
		return m, nil, errors.New("a bucket is missing")
	}
	c := state.Cursor()
	for k, v := c.First(); k != nil; k, v = c.Next() {
		if len(rows) > 0 && bytes.Compare(rows[len(rows)-1].key, k) >= 0 {
			return m, nil, errors.New("its rows are out of order")
		}
		rows = append(rows, row{k, v})
	}
	if checksum(rows) != m.Sum {
		return m, nil, errChecksum
	}
	return m, rows, nil
}

func checksum(rows []row) (sum uint32) {
	for _, r := range rows {
		sum = crc32.Update(crc32.Update(sum, castagnoli, r.key), castagnoli, r.value)
	}
	return sum
}

func putRecord[T meta | Run](tx *bbolt.Tx, format byte, bucket, key []byte, record T) error {
	content, err := msgpack.Marshal(&record)
	if err != nil {
		return err
	}
	return put(tx, format, bucket, key, content)
}

func put(tx *bbolt.Tx, format byte, bucket, key, content []byte) error {
	b, err := tx.CreateBucketIfNotExists(bucket)
	if err != nil {
		return err
	}
	return b.Put(key, wrap(format, content))
}

func readRecord[T meta | Run](data []byte) (record T, err error) {
	content, err := unwrap(data)
	if err != nil {
		return record, err
	}
	return unmarshal[T](content)
}
