package segmentlog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/journal"
)

// A segment, a pack or a checkpoint is two lines of text, and then its content:
//
//	reckon segment 1
//	a header, in JSON
//	the content, in Zstandard
//
// Compressed content that does not fit in one object goes on in parts, which hold
// nothing else. They are stored first, so the object's own name appears only once
// all of it is there.
const (
	magic  = "reckon segment "
	format = 1
	// headerRoom is kept free in an object for the two lines.
	headerRoom = 256
	// maxParts and maxContent bound what a damaged object can ask for.
	maxParts   = 1 << 16
	maxContent = 16 << 30
	// inFlight is how many requests one operation makes at a time. It lets a merge
	// delete all that it has replaced in one round trip.
	inFlight = maxSegments + 4
)

type header struct {
	// Name shows an object that was copied to another's place.
	Name string `json:"name"`
	// Digest is the SHA-256 of the compressed content, parts included.
	Digest string `json:"sha256"`
	Parts  int    `json:"parts,omitempty"`
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// blobs stores and reads content of any size, and repeats the requests that fail.
type blobs struct {
	bucket Bucket
	retry  *Retrier
	// These are made on first use, since a reader needs only one of them.
	compressor   func() *zstd.Encoder
	decompressor func() *zstd.Decoder
}

func newBlobs(bucket Bucket, retry *Retrier) blobs {
	b := blobs{bucket: bucket, retry: retry}
	// The options are constants that the library accepts, so neither call can fail.
	b.compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(packContent), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	b.decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxContent))
		return decoder
	})
	return b
}

// put stores content under a name. If the name holds anything else, the error is
// [ErrExists]. With any error, unsure says whether the object may yet appear.
func (b blobs) put(ctx context.Context, name string, content []byte) (stored []object, unsure bool, err error) {
	compressed := b.compressor().EncodeAll(content, nil)
	chunks := slices.Collect(slices.Chunk(compressed, b.bucket.MaxSize()-headerRoom))
	h := header{Name: name, Digest: digestOf(compressed), Parts: len(chunks) - 1}
	stored = make([]object, len(chunks))
	err = each(ctx, h.Parts, func(ctx context.Context, i int) (err error) {
		index := i + 1
		stored[index], _, err = b.create(ctx, partName(name, h.Digest, index), chunks[index])
		return err
	})
	if err != nil {
		return nil, false, err
	}
	line, err := json.Marshal(h)
	if err != nil {
		return nil, false, err
	}
	data := fmt.Appendf(nil, "%s%d\n%s\n%s", magic, format, line, chunks[0])
	stored[0], unsure, err = b.create(ctx, name, data)
	return stored, unsure, err
}

// create stores one object. If the name is taken it compares what is there, since
// that may be the work of an earlier try whose reply was lost.
func (b blobs) create(ctx context.Context, name string, data []byte) (o object, unsure bool, err error) {
	var version string
	err = b.retry.Do(ctx, func(ctx context.Context) (err error) {
		version, err = b.bucket.Create(ctx, name, data)
		_, transient := errors.AsType[*TransientError](err)
		unsure = unsure || transient
		return err
	})
	if errors.Is(err, ErrExists) {
		var found []byte
		found, version, err = b.getRaw(ctx, name)
		differs := err == nil && !bytes.Equal(found, data)
		if differs || errors.Is(err, ErrNotFound) {
			err = ErrExists
		}
	}
	return parse(Object{Name: name, Version: version, Size: int64(len(data))}), unsure, err
}

func (b blobs) getRaw(ctx context.Context, name string) (data []byte, version string, err error) {
	err = b.retry.Do(ctx, func(ctx context.Context) (err error) {
		data, version, err = b.bucket.Get(ctx, name)
		return err
	})
	return data, version, err
}

// get returns the content of an object, in the version that was listed.
func (b blobs) get(ctx context.Context, o object) ([]byte, error) {
	data, version, err := b.getRaw(ctx, o.Name)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, b.damaged(o, "is missing")
	case err != nil:
		return nil, err
	case version != o.Version:
		return nil, b.damaged(o, "is not the object that was listed")
	}
	h, firstChunk, err := b.readHeader(o, data)
	if err != nil {
		return nil, err
	}
	chunks := make([][]byte, 1+h.Parts)
	chunks[0] = firstChunk
	err = each(ctx, h.Parts, func(ctx context.Context, i int) (err error) {
		name := partName(o.Name, h.Digest, i+1)
		chunks[i+1], _, err = b.getRaw(ctx, name)
		if errors.Is(err, ErrNotFound) {
			return nil // It is reported below, where the first to be missing is known.
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(chunks); i++ {
		if len(chunks[i]) == 0 {
			return nil, b.damaged(o, "is missing its part, "+b.bucket.Describe(partName(o.Name, h.Digest, i)))
		}
	}
	compressed := slices.Concat(chunks...)
	if digestOf(compressed) != h.Digest {
		return nil, b.damaged(o, "was altered: its content does not match its hash")
	}
	content, err := b.decompressor().DecodeAll(compressed, nil)
	if err != nil {
		return nil, b.damaged(o, "was altered: "+err.Error())
	}
	return content, nil
}

// readHeader returns the header of an object, and the bytes that follow it.
func (b blobs) readHeader(o object, data []byte) (h header, rest []byte, err error) {
	firstLine, rest, _ := bytes.Cut(data, []byte("\n"))
	number, hasMagic := bytes.CutPrefix(firstLine, []byte(magic))
	found, err := strconv.Atoi(string(number))
	if !hasMagic || err != nil {
		return h, nil, b.damaged(o, "was altered: it does not start as a segment does")
	}
	if found != format {
		return h, nil, fmt.Errorf("%s has format %d, and this build reads format %d; upgrade reckon", b.bucket.Describe(o.Name), found, format)
	}
	secondLine, rest, _ := bytes.Cut(rest, []byte("\n"))
	err = json.Unmarshal(secondLine, &h)
	if err != nil || h.Name != o.Name || h.Parts < 0 || h.Parts > maxParts {
		return h, nil, b.damaged(o, "was altered: its header is not its own")
	}
	return h, rest, nil
}

// getBatch returns the content of a segment or a pack.
func (b blobs) getBatch(ctx context.Context, o object) (*batch, error) {
	content, err := b.get(ctx, o)
	if err != nil {
		return nil, err
	}
	found, err := decodeBatch(content)
	if err != nil {
		return nil, b.damaged(o, "was altered: "+err.Error())
	}
	// The segment that starts a journal follows entry 0, whatever its own first entry is.
	startsJournal := o.kind == segmentKind && o.after == 0
	wrongStart := found.after() != o.after && !startsJournal
	wrongEnd := o.kind == packKind && found.last != o.last
	if wrongStart || wrongEnd {
		return nil, b.damaged(o, "was altered: it holds other entries than its name says")
	}
	return found, nil
}

func (b blobs) damaged(o object, problem string) error {
	return &journal.DamageError{Seq: o.after + 1, Problem: b.bucket.Describe(o.Name) + " " + problem}
}

func (b blobs) list(ctx context.Context) ([]object, error) {
	var listed []Object
	err := b.retry.Do(ctx, func(ctx context.Context) (err error) {
		listed, err = b.bucket.List(ctx)
		return err
	})
	objects := make([]object, len(listed))
	for i, stored := range listed {
		objects[i] = parse(stored)
	}
	return objects, err
}

func (b blobs) delete(ctx context.Context, names ...string) error {
	return each(ctx, len(names), func(ctx context.Context, i int) error {
		return b.retry.Do(ctx, func(ctx context.Context) error { return b.bucket.Delete(ctx, names[i]) })
	})
}

// each calls do for 0 to n-1, several at a time, and stops at the first error.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
