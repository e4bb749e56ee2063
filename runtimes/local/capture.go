package local

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/journal/resource"
)

const (
	// maxStdout bounds the stdout output, which the journal holds.
	maxStdout = 1 << 20
	// maxLine is the length at which a line of output is broken.
	maxLine = 64 << 10
	// overlap is how far beyond a cut in the output a secret is looked for, so that
	// one which the cut runs through is still recognised.
	overlap = 1 << 10
	// maxTailLines and maxTailBytes bound the end of the standard error that a
	// failure quotes, which the journal holds.
	maxTailLines = 40
	maxTailBytes = 8 << 10
	// lingering is how long output is read after a program's end. What holds the
	// pipes open beyond that is a background process.
	lingering = time.Second
)

// capture reads one output stream of a program.
type capture struct {
	reader, writer *os.File
	done           sync.WaitGroup
	lines          lineMasker
	// kept is the start of the stream, in clear.
	kept strings.Builder
}

// newCapture starts to read a pipe, and passes on each line with its secrets masked.
func newCapture(secrets *resource.Redactor, output func(line string)) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer, lines: lineMasker{secrets: secrets, output: output}}
	c.done.Go(func() { c.lines.copyFrom(io.TeeReader(reader, c)) })
	return c, nil
}

// Write keeps p, up to somewhat more than maxStdout.
func (c *capture) Write(p []byte) (int, error) {
	if c.kept.Len() <= maxStdout+overlap {
		c.kept.Write(p)
	}
	return len(p), nil
}

// finish reads the rest of the stream, and closes it.
func (c *capture) finish() {
	_ = c.writer.Close()
	timer := time.AfterFunc(lingering, func() { _ = c.reader.Close() })
	c.done.Wait()
	timer.Stop()
	_ = c.reader.Close()
}

// lineMasker masks the secrets in a stream of lines. A secret can be wrapped over
// several, so it masks together all the lines that have arrived, and it looks back at
// those before them. It never waits for a line that the program has yet to print.
type lineMasker struct {
	secrets *resource.Redactor
	output  func(line string)
	// earlier holds the end of what has been passed on, in clear.
	earlier []string
	// tail holds the last lines passed on, masked.
	tail tail
}

func (m *lineMasker) copyFrom(stream io.Reader) {
	reader := bufio.NewReaderSize(stream, maxLine)
	var waiting []string
	for {
		line, continues, err := reader.ReadLine()
		if err != nil {
			m.pass(waiting, nil)
			return
		}
		waiting = append(waiting, string(line))
		switch {
		case continues:
			// This line was broken for its length, so it waits for what follows it.
			last := len(waiting) - 1
			m.pass(waiting[:last], waiting[last:])
			waiting = waiting[last:]
		case !holdsWholeLine(reader):
			m.pass(waiting, nil)
			waiting = nil
		}
	}
}

// holdsWholeLine reports whether a line can be read without waiting.
func holdsWholeLine(reader *bufio.Reader) bool {
	buffered, _ := reader.Peek(reader.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

// pass masks lines and passes them on. later is what is known to follow them.
func (m *lineMasker) pass(lines, later []string) {
	masked := m.secrets.RedactLines(slices.Concat(m.earlier, lines, later))
	for _, line := range masked[len(m.earlier):][:len(lines)] {
		m.output(line)
		m.tail.add(line)
	}
	m.earlier = lastBytes(append(m.earlier, lines...), overlap)
}

// lastBytes returns the lines, and the end of one more, that make up the last n bytes.
func lastBytes(lines []string, n int) []string {
	for i, line := range slices.Backward(lines) {
		if len(line) >= n {
			return append([]string{line[len(line)-n:]}, lines[i+1:]...)
		}
		n -= len(line) + len("\n")
	}
	return lines
}

// tail is the last lines of a stream that are not blank.
type tail struct {
	lines []string
	bytes int
}

func (t *tail) add(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	t.lines = append(t.lines, line)
	t.bytes += len(line)
	for len(t.lines) > 1 && t.isTooLong() {
		t.bytes -= len(t.lines[0])
		t.lines = t.lines[1:]
	}
}

func (t *tail) isTooLong() bool { return len(t.lines) > maxTailLines || t.bytes > maxTailBytes }
