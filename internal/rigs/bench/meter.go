package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

const meterHelper = "helper-meter"

// usage is what a command cost. CPU includes the children that it waited for,
// such as a provider, and PeakBytes is that of the largest of these processes.
type usage struct {
	Wall, CPU time.Duration
	PeakBytes int64
	// OwnPeakBytes leaves the children out. It is sampled, and only Linux tells it.
	OwnPeakBytes int64
}

// measure runs a command through the meter. Linux starts a child's peak memory
// at its parent's, so the parent must be smaller than the benchmark grows to be.
func (b *bench) measure(ctx context.Context, at *site, command []string) (used usage, err error) {
	var printed bytes.Buffer
	cmd := exec.CommandContext(ctx, b.self, append([]string{meterHelper}, command...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = at.dir, at.env, &printed
	report, err := cmd.Output()
	if err != nil {
		tail := printed.Bytes()[max(0, printed.Len()-600):]
		return used, fmt.Errorf("%s: %s", filepath.Base(command[0]), bytes.TrimSpace(tail))
	}
	return used, json.Unmarshal(report, &used)
}

// meter runs a command with all its output on standard error, and prints its usage.
func meter(ctx context.Context, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	var ownPeak atomic.Int64
	go sampleOwnPeak(cmd.Process.Pid, &ownPeak)
	if err := cmd.Wait(); err != nil {
		return err
	}
	state := cmd.ProcessState
	return json.NewEncoder(os.Stdout).Encode(usage{
		Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), PeakBytes: peakBytes(state), OwnPeakBytes: ownPeak.Load(),
	})
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// sampleOwnPeak keeps the peak memory of a process up to date until that has ended.
func sampleOwnPeak(pid int, peak *atomic.Int64) {
	for range time.Tick(25 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		match := highWaterMark.FindSubmatch(status)
		if match == nil {
			return
		}
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64) // They are all digits.
		peak.Store(kilobytes * 1024)
	}
}

// output runs a program at the site, untimed, and returns what it prints.
func (s *site) output(ctx context.Context, command ...string) ([]byte, error) {
	program, err := testenv.Find(command[0])
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, program, command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &complaint
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", command[0], err, &complaint)
	}
	return printed, nil
}
