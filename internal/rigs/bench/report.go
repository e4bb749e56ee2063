package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

var cpuModel = regexp.MustCompile(`(?m)^model name\s*: (.*)$`)

func describeMachine() string {
	text := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if match := cpuModel.FindSubmatch(info); match != nil {
		text += " of " + string(match[1])
	}
	return text + ", shared by the control plane and the tool being timed."
}

// median returns the middle of some field of the samples: of two middles, the larger.
func median[S any, V cmp.Ordered](samples []S, field func(S) V) V {
	values := make([]V, len(samples))
	for i, sample := range samples {
		values[i] = field(sample)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func wall(u usage) time.Duration { return u.Wall }

// seconds writes a time with at least two figures.
func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.3f", d.Seconds())
	}
	return fmt.Sprintf("%.2f", d.Seconds())
}

// table sets out a suite's results, each compared with the first.
func table(results []*result) string {
	if len(results) == 0 {
		return "None of the chosen tools takes part.\n"
	}
	base := results[0]
	var out strings.Builder
	fmt.Fprintf(&out, "| Case | Tool | Time (s) | Range (s) | Time ÷ %s | CPU (s) | Peak memory (MB) | Requests |\n", base.name)
	out.WriteString("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n")
	for _, benchCase := range base.cases {
		for _, r := range results {
			hasNoSuchCase := r.failure == nil && len(r.samples[benchCase]) == 0
			if hasNoSuchCase {
				continue
			}
			cells := r.cells(benchCase, base.samples[benchCase])
			fmt.Fprintf(&out, "| %s | %s | %s |\n", benchCase, r.name, strings.Join(cells, " | "))
		}
	}
	for _, r := range results {
		if r.failure != nil {
			fmt.Fprintf(&out, "\n%s failed in %s\n", r.name, strings.Join(strings.Fields(r.failure.Error()), " "))
		}
	}
	return out.String()
}

func (r *result) cells(benchCase string, base []usage) []string {
	samples := r.samples[benchCase]
	if len(samples) == 0 {
		return []string{"failed", "", "", "", "", ""}
	}
	var ratio, requests string
	if len(base) > 0 {
		ratio = fmt.Sprintf("%.2f", median(samples, wall).Seconds()/median(base, wall).Seconds())
	}
	if counts := r.requests[benchCase]; len(counts) > 0 {
		requests = strconv.Itoa(median(counts, func(n int) int { return n }))
	}
	byWall := func(a, b usage) int { return cmp.Compare(a.Wall, b.Wall) }
	return []string{
		seconds(median(samples, wall)),
		seconds(slices.MinFunc(samples, byWall).Wall) + "–" + seconds(slices.MaxFunc(samples, byWall).Wall),
		ratio,
		fmt.Sprintf("%.2f", median(samples, func(u usage) float64 { return u.CPU.Seconds() })),
		peakMemory(samples),
		requests,
	}
}

// peakMemory gives the largest process, and beside it the tool's own where a child dwarfs it.
func peakMemory(samples []usage) string {
	largest := median(samples, func(u usage) int64 { return u.PeakBytes }) / 1e6
	own := median(samples, func(u usage) int64 { return u.OwnPeakBytes }) / 1e6
	if own > 0 && largest > own+100 {
		return fmt.Sprintf("%d (%d its own)", largest, own)
	}
	return strconv.FormatInt(largest, 10)
}
