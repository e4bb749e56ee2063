package store

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"strings"

	"github.com/reckon/reckon/journal"
)

// An export is two lines of text, and then the frames as they are stored:
//
//	reckon export 1
//	a Summary, in JSON
//	gzip of each frame after its length as a uvarint
const (
	exportMagic  = "reckon export "
	exportFormat = "1"
	// maxFrame bounds what a damaged length can ask for.
	maxFrame = 1 << 30
)

// Summary says what a copy of a stack holds.
type Summary struct {
	// Stack is the name that it had where it was copied from.
	Stack   string `json:"stack"`
	Journal string `json:"journal"`
	// First is 1 unless the journal was compacted.
	First uint64           `json:"firstSeq"`
	Head  journal.Position `json:"head"`
	Runs  int              `json:"runs"`
}

// Export checks the whole journal and then writes it to w. Secrets stay sealed.
// Of a stack that is running, it writes what a crash at that moment would leave.
func (s *Stack) Export(ctx context.Context, w io.Writer) (Summary, error) {
	_, sum, err := check(ctx, s)
	if err != nil {
		return sum, err
	}
	header, err := json.Marshal(sum)
	if err != nil {
		return sum, err
	}
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	_, _ = fmt.Fprintf(out, "%s%s\n%s\n", exportMagic, exportFormat, header)
	packer := gzip.NewWriter(out)
	err = copyFrames(ctx, s.Log, sum, journal.Position{Seq: sum.First - 1}, func(frames []journal.Frame) error {
		var data []byte
		for _, f := range frames {
			data = binary.AppendUvarint(data, uint64(len(f.Data)))
			data = append(data, f.Data...)
		}
		_, err := packer.Write(data)
		return err
	})
	if err == nil {
		err = packer.Close()
	}
	if err == nil {
		err = out.Flush()
	}
	return sum, err
}

// ExportFile is like [Stack.Export], to a new file that appears whole or not at all.
func (s *Stack) ExportFile(ctx context.Context, path string) (sum Summary, err error) {
	err = createFile(path, func(w io.Writer) (err error) {
		sum, err = s.Export(ctx, w)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return sum, fmt.Errorf("%s exists, and an export never replaces a file; name a new one", path)
	}
	if err != nil {
		return sum, fmt.Errorf("export to %s: %w", path, err)
	}
	return sum, nil
}

// OpenExport opens an export as a stack for reading, under the name that it had.
// It has no checkpoints, and r must stay open for as long as it is used.
func OpenExport(r io.ReaderAt) (*Stack, error) {
	lines := bufio.NewReader(io.NewSectionReader(r, 0, 4096))
	magic, _ := lines.ReadString('\n')
	found, ok := strings.CutPrefix(magic, exportMagic)
	switch {
	case !ok:
		return nil, errors.New("it is not an export: it does not start with 'reckon export'")
	case strings.HasSuffix(found, "\r\n"):
		return nil, errors.New("its line endings were converted; an export is binary, so copy it as it is")
	case strings.TrimSpace(found) != exportFormat:
		return nil, fmt.Errorf("the export has format %.20q, and this build reads format %s; upgrade reckon", strings.TrimSpace(found), exportFormat)
	}
	header, _ := lines.ReadBytes('\n')
	log := &exportLog{file: r, offset: int64(len(magic) + len(header))}
	err := json.Unmarshal(header, &log.sum)
	hasEntries := log.sum.First > 0 && log.sum.First <= log.sum.Head.Seq
	if err != nil || CheckName(log.sum.Stack) != nil || !hasEntries {
		return nil, errors.New("the export's second line, its summary, is damaged")
	}
	return &Stack{Name: log.sum.Stack, Log: log, release: func() error { return nil }}, nil
}

// exportLog reads an export. Each read starts from the top.
type exportLog struct {
	file   io.ReaderAt
	offset int64
	sum    Summary
}

func (l *exportLog) Bounds(context.Context) (first, last uint64, err error) {
	return l.sum.First, l.sum.Head.Seq, nil
}

func (l *exportLog) Read(ctx context.Context, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		seq := l.sum.First
		fail := func(err error) {
			yield(journal.Frame{}, fmt.Errorf("the export is cut short or damaged at entry %d of %d: %w", seq, l.sum.Head.Seq, err))
		}
		unpacker, err := gzip.NewReader(io.NewSectionReader(l.file, l.offset, math.MaxInt64-l.offset))
		if err != nil {
			fail(err)
			return
		}
		in := bufio.NewReader(unpacker)
		for ; seq <= l.sum.Head.Seq; seq++ {
			if err := ctx.Err(); err != nil {
				yield(journal.Frame{}, err)
				return
			}
			f, err := l.next(in, seq)
			if err != nil {
				fail(err)
				return
			}
			if seq > after && !yield(f, nil) {
				return
			}
		}
	}
}

func (l *exportLog) next(in *bufio.Reader, seq uint64) (f journal.Frame, err error) {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return f, err
	}
	if size > maxFrame {
		return f, fmt.Errorf("an entry cannot have %d bytes", size)
	}
	var data bytes.Buffer
	if _, err := io.CopyN(&data, in, int64(size)); err != nil {
		return f, err
	}
	f = journal.Frame{Seq: seq, Data: data.Bytes()}
	if seq < l.sum.Head.Seq {
		return f, nil
	}
	// Reading on to the end makes gzip compare its checksum.
	_, err = in.ReadByte()
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return f, err
	case err == nil || f.Hash() != l.sum.Head.Hash:
		return f, errors.New("it does not end where its summary says")
	}
	return f, nil
}

func (*exportLog) Append(context.Context, []journal.Frame) error { return journal.ErrReadOnly }

func (*exportLog) Trim(context.Context, uint64) error { return journal.ErrReadOnly }
