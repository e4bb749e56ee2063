package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/runtimes"
)

const (
	// maxStdout bounds the stdout output, which the journal holds.
	maxStdout = 1 << 20
	// maxLine is the length at which a line of output is broken.
	maxLine = 64 << 10
	// maxTailLines and maxTailBytes bound the end of the standard error that a
	// failure quotes, which the journal holds.
	maxTailLines = 40
	maxTailBytes = 8 << 10
	// lingering is how long output is read after a program's end. What holds the
	// pipes open beyond that is a background process.
	lingering = time.Second
)

// execute runs argv to its end, and returns its standard output without the last
// line break. The error is refused if the program did not start or chose to fail.
func (c commandInputs) execute(ctx context.Context, argv []string, t trail, output func(line string)) (string, error) {
	program := argv[0]
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(c.dir, program)
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), c.environment...)
	cmd.Cancel = func() error { return endGroup(cmd.Process.Pid, true) }

	stdout, errOut := newCapture(output)
	stderr, errErr := newCapture(output)
	err := errors.Join(errOut, errErr)
	if err == nil {
		cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
		// Holding the read ends too, the program is not killed by SIGPIPE if reckon dies.
		err = t.start(cmd, stdout.reader, stderr.reader)
	}
	started := err == nil
	if started {
		err = cmd.Wait()
		t.erase()
	}
	stdout.finish()
	stderr.finish()

	switch {
	case err == nil:
		return strings.TrimSuffix(strings.TrimSuffix(stdout.kept.String(), "\n"), "\r"), nil
	case !started:
		return "", runtimes.Refused(fmt.Errorf("cannot start %s in %s: %w", argv[0], c.dir, err))
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s was ended: %w", argv[0], context.Cause(ctx))
	}
	err = fmt.Errorf("%s: %w", argv[0], err)
	// The last line is most often the cause, so it leads, and a traceback follows.
	if lines := len(stderr.tail); lines > 0 {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.tail[lines-1]))
	}
	if len(stderr.tail) > 1 {
		err = fmt.Errorf("%w\nits standard error ended with:\n  %s", err, strings.Join(stderr.tail, "\n  "))
	}
	if cmd.ProcessState != nil && cmd.ProcessState.Exited() {
		err = runtimes.Refused(err)
	}
	return "", err
}

// capture reads one output stream of a program.
type capture struct {
	reader, writer *os.File
	done           sync.WaitGroup
	// kept is the start of the stream; tail, its last lines that are not blank.
	kept      strings.Builder
	tail      []string
	tailBytes int
}

func newCapture(output func(line string)) (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer}
	c.done.Go(func() {
		lines := bufio.NewReaderSize(io.TeeReader(reader, c), maxLine)
		for {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			output(string(line))
			c.addToTail(string(line))
		}
	})
	return c, nil
}

// addToTail drops only whole lines, since a secret that was cut could not be masked.
func (c *capture) addToTail(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	c.tail = append(c.tail, line)
	c.tailBytes += len(line)
	for len(c.tail) > maxTailLines || c.tailBytes > maxTailBytes && len(c.tail) > 1 {
		c.tailBytes -= len(c.tail[0])
		c.tail = c.tail[1:]
	}
}

// Write keeps p, up to a little more than maxStdout, so that the excess shows.
func (c *capture) Write(p []byte) (int, error) {
	if c.kept.Len() <= maxStdout+len("\r\n") {
		c.kept.Write(p)
	}
	return len(p), nil
}

func (c *capture) finish() {
	if c == nil {
		return
	}
	_ = c.writer.Close()
	timer := time.AfterFunc(lingering, func() { _ = c.reader.Close() })
	c.done.Wait()
	timer.Stop()
	_ = c.reader.Close()
}
