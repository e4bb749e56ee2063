package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/reckon/reckon/journal/resource"
)

// row is one record of a stored state. Its key starts with a byte that names
// its table. Indexes and body counts are not stored.
type row struct{ key, value []byte }

// The tables, with what follows the byte in a key, and the value.
const (
	bodyTable    = 'b' // digest: the encoded body
	currentTable = 'c' // key: OID
	headTable    = 'h' // nothing: header
	inputTable   = 'i' // key: Declaration
	markTable    = 'm' // name: true
	objectTable  = 'o' // OID: objectRow
	pendingTable = 'p' // sequence number: Op
	settingTable = 's' // name: digest
	watchedTable = 'w' // OID: Watched
)

type objectRow struct {
	Object  resource.Object `msgpack:"object"`
	Changed uint64          `msgpack:"changed"`
}

// rows returns s in key order. Equal states give equal rows.
func (s *State) rows() ([]row, error) {
	w := newRowWriter()
	w.add([]byte{headTable}, w.generic(&s.head))
	for d, b := range s.bodies {
		w.rows = append(w.rows, row{append([]byte{bodyTable}, d[:]...), b.data})
	}
	for key, oid := range s.current {
		w.add(textKey(currentTable, key), uint64(oid))
	}
	for key, d := range s.input {
		d.Rules = canonical(d.Rules)
		w.add(textKey(inputTable, key), &d)
	}
	for name := range s.marks {
		w.add(textKey(markTable, name), true)
	}
	for oid, o := range s.objects {
		r := objectRow{*o, s.changed[oid]}
		r.Object.Rules = canonical(o.Rules)
		w.add(numberKey(objectTable, oid), &r)
	}
	for seq, op := range s.pending {
		op.Object.Rules = canonical(op.Object.Rules)
		w.add(numberKey(pendingTable, seq), &op)
	}
	for name, d := range s.settings {
		w.add(textKey(settingTable, name), &d)
	}
	for oid, watched := range s.watched {
		watched.Object.Rules = canonical(watched.Object.Rules)
		w.add(numberKey(watchedTable, oid), &watched)
	}
	slices.SortFunc(w.rows, func(a, b row) int { return bytes.Compare(a.key, b.key) })
	return w.rows, w.err
}

func sizeOf(rows []row) (size int) {
	for _, r := range rows {
		size += len(r.key) + len(r.value)
	}
	return size
}

// canonical makes rules that hold only empty lists zero, as they are when read back.
func canonical(r resource.Rules) resource.Rules {
	if len(r.Groups)+len(r.Order)+len(r.IgnoreFields)+len(r.CreateOnlyFields)+len(r.ForceFields) == 0 {
		r.Groups = nil
		r.Order = nil
		r.IgnoreFields = nil
		r.CreateOnlyFields = nil
		r.ForceFields = nil
	}
	return r
}

func textKey[S ~string](table byte, name S) []byte { return append([]byte{table}, name...) }

func numberKey[N ~uint64](table byte, n N) []byte {
	return binary.BigEndian.AppendUint64([]byte{table}, uint64(n))
}

// rowWriter encodes rows, and keeps the errors until the end.
type rowWriter struct {
	rows []row
	buf  bytes.Buffer
	enc  *msgpack.Encoder
	err  error
}

func newRowWriter() *rowWriter {
	w := &rowWriter{}
	w.enc = msgpack.NewEncoder(&w.buf)
	w.enc.SetSortMapKeys(true)
	w.enc.UseCompactInts(true)
	return w
}

func (w *rowWriter) encode(v any) []byte {
	w.buf.Reset()
	w.err = errors.Join(w.err, w.enc.Encode(v))
	return bytes.Clone(w.buf.Bytes())
}

func (w *rowWriter) add(key []byte, v any) { w.rows = append(w.rows, row{key, w.encode(v)}) }

// generic returns v as plain maps, the only kind whose keys msgpack sorts.
func (w *rowWriter) generic(v any) (plain any) {
	data := w.encode(v)
	w.err = errors.Join(w.err, msgpack.Unmarshal(data, &plain))
	return plain
}

// fromRows is the inverse of rows. It keeps no reference to its argument.
func fromRows(rows []row) (*State, error) {
	s := New()
	for _, r := range rows {
		if err := s.readRow(r); err != nil {
			return nil, fmt.Errorf("row %q: %w", r.key, err)
		}
	}
	for _, run := range []*Run{&s.head.Run, &s.head.Previous} {
		run.Started = run.Started.UTC()
		run.Ended = run.Ended.UTC()
	}
	x, err := s.derive()
	if err != nil {
		return nil, err
	}
	s.identities = x.identities
	s.busy = x.busy
	for d, refs := range x.refs {
		s.bodies[d] = body{s.bodies[d].data, refs}
	}
	return s, nil
}

func (s *State) readRow(r row) (err error) {
	if len(r.key) == 0 {
		return errors.New("it has no table")
	}
	name := r.key[1:]
	switch r.key[0] {
	case headTable:
		s.head, err = unmarshal[header](r.value)
	case bodyTable:
		var d resource.Digest
		copy(d[:], name)
		s.bodies[d] = body{data: bytes.Clone(r.value)}
	case currentTable:
		s.current[resource.Key(name)], err = unmarshal[resource.OID](r.value)
	case inputTable:
		s.input[resource.Key(name)], err = unmarshal[resource.Declaration](r.value)
	case markTable:
		s.marks[string(name)] = true
	case settingTable:
		s.settings[string(name)], err = unmarshal[resource.Digest](r.value)
	case objectTable:
		var o objectRow
		o, err = unmarshal[objectRow](r.value)
		s.objects[o.Object.OID] = &o.Object
		s.changed[o.Object.OID] = o.Changed
	case pendingTable:
		var op Op
		op, err = unmarshal[Op](r.value)
		op.Time = op.Time.UTC()
		s.pending[op.Seq] = op
	case watchedTable:
		var w Watched
		w, err = unmarshal[Watched](r.value)
		w.Until = w.Until.UTC()
		s.watched[w.Object.OID] = w
	default:
		err = errors.New("its table is unknown")
	}
	return err
}

func unmarshal[T any](data []byte) (v T, err error) {
	err = msgpack.Unmarshal(data, &v)
	return v, err
}
