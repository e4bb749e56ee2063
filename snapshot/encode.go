package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/reckon/reckon/journal"
)

// A whole state, and each record beside the rows of a [File], is stored as:
//
//	+--------+---------+------------------------------+
//	| format | content | CRC-32C of format and content |
//	| 1 byte |         | 4 bytes                       |
//	+--------+---------+------------------------------+
//
// The content of a whole state is its rows in key order: a key, then a value,
// each after its length as a uvarint.
//
// The format is the newest that any entry of the state had, so that a build which
// could not read those entries does not start from a checkpoint after them either.

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("it does not match its checksum")
)

// FormatError reports a stored state that a newer version wrote.
type FormatError struct{ Found int }

func (e *FormatError) Error() string {
	return fmt.Sprintf("a stored state has format %d, and this build reads up to format %d; upgrade reckon", e.Found, journal.NewestFormat)
}

// MarshalBinary returns the whole state. Equal states give equal bytes.
func (s *State) MarshalBinary() ([]byte, error) {
	rows, err := s.rows()
	if err != nil {
		return nil, fmt.Errorf("encode the state: %w", err)
	}
	content := make([]byte, 0, sizeOf(rows)+len(rows)*2*binary.MaxVarintLen32)
	for _, r := range rows {
		content = append(binary.AppendUvarint(content, uint64(len(r.key))), r.key...)
		content = append(binary.AppendUvarint(content, uint64(len(r.value))), r.value...)
	}
	return wrap(s.format(), content), nil
}

// UnmarshalBinary reads what MarshalBinary wrote, and checks every invariant.
// The zero State is ready for it.
func (s *State) UnmarshalBinary(data []byte) error {
	decoded, err := decodeState(data)
	if err != nil {
		return fmt.Errorf("read a stored state: %w", err)
	}
	*s = *decoded
	return nil
}

func decodeState(data []byte) (*State, error) {
	content, err := unwrap(data)
	if err != nil {
		return nil, err
	}
	var fields [][]byte
	for len(content) > 0 {
		size, n := binary.Uvarint(content)
		if n <= 0 || size > uint64(len(content[n:])) {
			return nil, errors.New("a row is cut short")
		}
		fields = append(fields, content[n:][:size])
		content = content[n:][size:]
	}
	if len(fields)%2 != 0 {
		return nil, errors.New("a row has no value")
	}
	rows := make([]row, 0, len(fields)/2)
	for pair := range slices.Chunk(fields, 2) {
		rows = append(rows, row{pair[0], pair[1]})
	}
	return fromRows(rows)
}

func (s *State) format() byte { return byte(max(s.head.Format, journal.Format)) }

// wrap puts the format before content, and the checksum after it.
func wrap(format byte, content []byte) []byte {
	data := make([]byte, 0, 1+len(content)+crc32.Size)
	data = append(data, format)
	data = append(data, content...)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// unwrap checks what wrap made, and returns the content.
func unwrap(data []byte) ([]byte, error) {
	end := len(data) - crc32.Size
	if end < 1 || crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errChecksum
	}
	if data[0] < journal.Format || data[0] > journal.NewestFormat {
		return nil, &FormatError{Found: int(data[0])}
	}
	return data[1:end], nil
}
