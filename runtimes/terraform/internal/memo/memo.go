// Package memo keeps in files what is slow to work out and can be worked out again.
//
// Nothing here fails. A file that is missing, damaged, half written or open to
// other users' edits reads as absent, and one that cannot be written is not kept.
// Any number of processes may read and write the same file.
//
// A file is its content followed by a checksum:
//
//	| content | CRC-32C of the file's name and the content, 4 bytes, big-endian |
package memo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// File is the path of one memo. The empty File keeps nothing.
type File string

// maxSize is far above any real memo, and keeps a stray file from filling the memory.
const maxSize = 256 << 20

// Read returns what was last written, if it is whole.
func (f File) Read() (content []byte, ok bool) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !trusted(info) || info.Size() < crc32.Size || info.Size() > maxSize {
		return nil, false
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, false
	}
	content = data[:len(data)-crc32.Size]
	if !bytes.Equal(data[len(content):], f.checksum(content)) {
		return nil, false
	}
	return content, true
}

// Write replaces the file in one step. It does not sync, since the checksum shows
// what a power cut has left.
func (f File) Write(content []byte) {
	if f == "" {
		return
	}
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return
	}
	partial, err := os.CreateTemp(dir, ".partial")
	if err != nil {
		return
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, io.MultiReader(bytes.NewReader(content), bytes.NewReader(f.checksum(content))))
	if errors.Join(err, partial.Chmod(0o644), partial.Close()) == nil {
		_ = os.Rename(partial.Name(), string(f)) // Without it, the next run works the content out again.
	}
}

// checksum covers the name too, so that one memo cannot pass for another.
func (f File) checksum(content []byte) []byte {
	table := crc32.MakeTable(crc32.Castagnoli)
	sum := crc32.Checksum([]byte(filepath.Base(string(f))), table)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(sum, table, content))
}
