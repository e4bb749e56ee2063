package pebblelog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The mark is a small file beside the database, which says what entries have been
// acknowledged. It exists because Pebble reads damage near the end of its last log
// file, or the loss of that file, as a write that a crash cut off. Big-endian:
//
//	+---------+---------+------------------------+
//	| first   | last    | CRC-32 (IEEE) of both  |
//	| 8 bytes | 8 bytes | 4 bytes                |
//	+---------+---------+------------------------+
const (
	markFile = "ACKNOWLEDGED"
	markSize = 20
)

// span is a range of entry numbers. The zero span is empty.
type span struct{ first, last uint64 }

// readMark returns the entries that the folder must hold. A mark that is missing
// or torn promises nothing.
func readMark(disk vfs.FS, dir string) (span, error) {
	f, err := disk.Open(disk.PathJoin(dir, markFile))
	if errors.Is(err, fs.ErrNotExist) {
		return span{}, nil
	}
	if err != nil {
		return span{}, err
	}
	defer f.Close()
	b, err := io.ReadAll(io.LimitReader(f, markSize))
	if err != nil {
		return span{}, err
	}
	intact := len(b) == markSize && binary.BigEndian.Uint32(b[16:]) == crc32.ChecksumIEEE(b[:16])
	if !intact {
		return span{}, nil
	}
	return span{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, nil
}

func writeMark(f io.WriterAt, s span) error {
	b := binary.BigEndian.AppendUint64(make([]byte, 0, markSize), s.first)
	b = binary.BigEndian.AppendUint64(b, s.last)
	_, err := f.WriteAt(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)), 0)
	return err
}
