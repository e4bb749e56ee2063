package segmentlog

import (
	"encoding/binary"
	"errors"

	"github.com/reckon/reckon/journal"
)

// batch is the content of a segment or a pack. Each number is stored as a uvarint:
//
//	+-------+------+--------+-------+--------+-------+--
//	| first | last | length | frame | length | frame | ...
//	+-------+------+--------+-------+--------+-------+--
type batch struct {
	// first and last are the journal's bounds once this batch is stored.
	first, last uint64
	// frames end with the entry last.
	frames []journal.Frame
}

// after returns the number of the entry before the batch's frames.
func (b *batch) after() uint64 { return b.last - uint64(len(b.frames)) }

// framesAfter returns the batch's frames that come after an entry.
func (b *batch) framesAfter(seq uint64) []journal.Frame {
	skip := min(max(seq, b.after()), b.last) - b.after()
	return b.frames[skip:]
}

// size returns the bytes of the frames.
func (b *batch) size() int {
	size := 0
	for _, f := range b.frames {
		size += len(f.Data)
	}
	return size
}

func (b *batch) encode() []byte {
	data := make([]byte, 0, b.size()+binary.MaxVarintLen64*(2+len(b.frames)))
	data = binary.AppendUvarint(data, b.first)
	data = binary.AppendUvarint(data, b.last)
	for _, f := range b.frames {
		data = binary.AppendUvarint(data, uint64(len(f.Data)))
		data = append(data, f.Data...)
	}
	return data
}

var errMalformed = errors.New("its content is not a batch of entries")

func decodeBatch(data []byte) (*batch, error) {
	b := &batch{}
	for _, bound := range []*uint64{&b.first, &b.last} {
		value, width := binary.Uvarint(data)
		if width <= 0 {
			return nil, errMalformed
		}
		*bound = value
		data = data[width:]
	}
	for len(data) > 0 {
		length, width := binary.Uvarint(data)
		if width <= 0 || length > uint64(len(data)-width) {
			return nil, errMalformed
		}
		data = data[width:]
		b.frames = append(b.frames, journal.Frame{Data: data[:length:length]})
		data = data[length:]
	}
	if uint64(len(b.frames)) > b.last || b.first > b.last {
		return nil, errMalformed
	}
	for i := range b.frames {
		b.frames[i].Seq = b.after() + 1 + uint64(i)
	}
	return b, nil
}
