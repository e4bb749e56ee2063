package natslog

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reckon/reckon/journal"
)

// A batch is frames with consecutive numbers, each after its length as a uvarint.
// A message holds a batch, a part of one that is too large, or nothing, and these
// headers:
//
//	Reckon-Format  1
//	Reckon-Writer  the id of the Log that stored it
//	Reckon-First   the journal's first entry, once this message is stored
//	Reckon-Last    the journal's last entry, once this message is stored
//	Reckon-Count   on the message that completes a batch: its number of frames
//	Reckon-Start   on each part but the first: the stream sequence of the first
//	Reckon-Hash    the SHA-256 of the body, in hexadecimal
//
// So the last message gives the bounds, and Reckon-Last never falls, which lets an
// entry be found by bisection. Parts that were never completed are passed over. A
// message with no body claims the journal for its writer, or trims it.
const (
	format       = "1"
	formatHeader = "Reckon-Format"
	writerHeader = "Reckon-Writer"
	hashHeader   = "Reckon-Hash"
	// headerRoom is kept free in a message for its headers.
	headerRoom = 1024
	// maxBody bounds a message even where the server allows more.
	maxBody = 512 << 10
)

// record is one message of a journal.
type record struct {
	// sequence is its number in the stream, which other journals share.
	sequence uint64
	// The other fields are its headers and its body, as described above.
	writer       string
	first, last  uint64
	count, start uint64
	body         []byte
}

// startsAfter reports whether the entry seq was stored before r's batch.
func (r record) startsAfter(seq uint64) bool { return r.last-r.count >= seq }

// numbers returns the numeric fields by the names of their headers.
func (r *record) numbers() map[string]*uint64 {
	return map[string]*uint64{"Reckon-First": &r.first, "Reckon-Last": &r.last, "Reckon-Count": &r.count, "Reckon-Start": &r.start}
}

func (r record) header() nats.Header {
	h := nats.Header{formatHeader: {format}, writerHeader: {r.writer}, hashHeader: {fmt.Sprintf("%x", sha256.Sum256(r.body))}}
	for name, n := range r.numbers() {
		if *n != 0 {
			h.Set(name, strconv.FormatUint(*n, 10))
		}
	}
	return h
}

// parse reads a message. Nil gives the zero record.
func parse(msg *jetstream.RawStreamMsg, err error) (record, error) {
	if msg == nil {
		return record{}, err
	}
	found := msg.Header.Get(formatHeader)
	switch found {
	case format:
	case "":
		return record{}, fmt.Errorf("message %d of the stream %s was not written by reckon", msg.Sequence, journalStream)
	default:
		return record{}, fmt.Errorf("message %d of the stream %s has format %q, and this build reads format %s; upgrade reckon",
			msg.Sequence, journalStream, found, format)
	}
	r := record{sequence: msg.Sequence, writer: msg.Header.Get(writerHeader), body: msg.Data}
	for name, n := range r.numbers() {
		text := msg.Header.Get(name)
		if text == "" {
			continue
		}
		*n, err = strconv.ParseUint(text, 10, 64)
		if err != nil {
			return record{}, fmt.Errorf("message %d of the stream %s has a bad %s: %w", msg.Sequence, journalStream, name, err)
		}
	}
	return r, nil
}

// pack encodes as many leading frames as fit in limit bytes, and at least one.
func pack(frames []journal.Frame, limit int) (batch []byte, n int) {
	for ; n < len(frames); n++ {
		data := frames[n].Data
		if n > 0 && len(batch)+binary.MaxVarintLen32+len(data) > limit {
			break
		}
		batch = append(binary.AppendUvarint(batch, uint64(len(data))), data...)
	}
	return batch, n
}

// unpack returns the frames of the batch that r completes, or nil if it is not whole.
func unpack(batch []byte, r record) (frames []journal.Frame) {
	for seq := r.last - r.count + 1; len(batch) > 0; seq++ {
		size, n := binary.Uvarint(batch)
		if n <= 0 || size > uint64(len(batch[n:])) {
			return nil
		}
		batch = batch[n:]
		frames = append(frames, journal.Frame{Seq: seq, Data: batch[:size:size]})
		batch = batch[size:]
	}
	if uint64(len(frames)) != r.count {
		return nil
	}
	return frames
}
