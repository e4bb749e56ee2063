package local

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// program is one process to run for a Command: the command itself, or its check.
type program struct {
	key  resource.Key
	argv []string
	dir  string
	// environment is added to reckon's own.
	environment []string
	// pidFile lets a later run find the process.
	pidFile pidFile
}

// execute runs p to its end, and returns its standard output without the last
// line break. The error is refused if the program did not start or chose to fail.
func (p program) execute(ctx context.Context, env runtimes.Env) (string, error) {
	output := func(line string) { env.Output(p.key, line) }
	stdout, err := newCapture(env.Secrets, output)
	if err != nil {
		return "", p.cannotStart(err)
	}
	stderr, err := newCapture(env.Secrets, output)
	if err != nil {
		stdout.finish()
		return "", p.cannotStart(err)
	}

	cmd := p.command(ctx)
	cmd.Stdout = stdout.writer
	cmd.Stderr = stderr.writer
	// Holding the read ends too, the program is not killed by SIGPIPE if reckon dies.
	err = p.pidFile.start(cmd, stdout.reader, stderr.reader)
	started := err == nil
	if started {
		err = cmd.Wait()
		p.pidFile.remove()
	}
	stdout.finish()
	stderr.finish()

	switch {
	case err == nil:
		text := strings.TrimSuffix(stdout.kept.String(), "\n")
		return strings.TrimSuffix(text, "\r"), nil
	case !started:
		return "", p.cannotStart(err)
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s was ended: %w", p.argv[0], context.Cause(ctx))
	}
	err = fmt.Errorf("%s: %w%s", p.argv[0], err, quoteStderr(stderr.lines.tail.lines))
	choseToFail := cmd.ProcessState != nil && cmd.ProcessState.Exited()
	if choseToFail {
		return "", runtimes.Refused(err)
	}
	return "", err
}

// quoteStderr returns the end of a failure's message. The last line is most often the
// cause, so it leads, and a traceback follows.
func quoteStderr(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	quote := ": " + strings.TrimSpace(lines[len(lines)-1])
	if len(lines) > 1 {
		quote += "\nits standard error ended with:\n  " + strings.Join(lines, "\n  ")
	}
	return quote
}

func (p program) command(ctx context.Context) *exec.Cmd {
	path := p.argv[0]
	// A bare name is looked up in PATH, and a relative path starts from the working folder.
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path = filepath.Join(p.dir, path)
	}
	cmd := exec.CommandContext(ctx, path, p.argv[1:]...)
	cmd.Dir = p.dir
	isSignKey := func(variable string) bool { return strings.HasPrefix(variable, "RECKON_SIGN_KEY=") }
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), isSignKey), p.environment...)
	cmd.Cancel = func() error { return endGroup(cmd.Process.Pid, true) }
	return cmd
}

func (p program) cannotStart(err error) error {
	return runtimes.Refused(fmt.Errorf("cannot start %s in %s: %w", p.argv[0], p.dir, err))
}
