// Command bench times reckon against its peers on a real API server, and prints
// Markdown tables. "make bench" runs it; -help lists the options.
//
// A suite is a series of cases, such as create, no change and delete. In one
// pass a contender goes through the whole series in a place of its own, and
// after each case the result is checked, so doing nothing is not a way to win.
// Contenders take turns, in an order that rotates, and each figure is the median
// of the passes.
//
// A proxy counts the API requests. It costs time, so a suite with no added
// latency counts in one extra pass, which also warms the caches, and is timed
// without it.
//
// The floor is a bare client that makes the same writes, many at a time, or one
// list to learn that nothing changed. Like the others it is a process of its
// own, so its time includes a program's start and a TLS handshake.
// No peak memory reads lower than this program at its start, about 30 MB.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// settings are the command line.
type settings struct {
	reckon string
	// earlier is a build to compare reckon with.
	earlier string
	// floorConcurrency is how many writes the floor makes at once.
	floorConcurrency int

	app     string
	objects int
	entries uint64
	runs    int
	repeats int
	latency time.Duration
	suites  names
	tools   names
	cases   names
}

// names is a flag that picks some of a set. Left empty, it picks all.
type names []string

func (n names) picks(name string) bool { return len(n) == 0 || slices.Contains(n, name) }

func (n *names) flag(name, what string, known []string) {
	flag.Func(name, what+": a comma-separated `list` of "+strings.Join(known, ", ")+" (default all)", func(value string) error {
		*n = strings.Split(value, ",")
		for _, picked := range *n {
			if !slices.Contains(known, picked) {
				return fmt.Errorf("there is no %q", picked)
			}
		}
		return nil
	})
}

// helpers are the parts of the benchmark that run as processes of their own.
var helpers = map[string]func(context.Context, []string) error{floorHelper: floor, meterHelper: meter}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if len(os.Args) > 1 && helpers[os.Args[1]] != nil {
		err = helpers[os.Args[1]](ctx, os.Args[2:])
	} else {
		err = run(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (s settings, err error) {
	flag.StringVar(&s.reckon, "reckon", "bin/reckon", "the `binary` to time")
	flag.StringVar(&s.earlier, "earlier", "", "an earlier `binary` for the earlier suite, which is left out without one")
	flag.IntVar(&s.floorConcurrency, "floor", 96, "how many writes the floor makes at once; the floor suite finds the best")
	flag.IntVar(&s.objects, "objects", 1000, "how many resources; the scale suite also runs ten times as many")
	flag.Uint64Var(&s.entries, "entries", 1_000_000, "how many entries the long history has")
	flag.IntVar(&s.runs, "runs", 1000, "how many small runs the long history of kube-runs and s3-runs has")
	flag.IntVar(&s.repeats, "repeats", 3, "timed passes for each contender")
	flag.DurationVar(&s.latency, "latency", 20*time.Millisecond, "what the latency suite adds to each round trip")
	s.suites.flag("suites", "suites to run", suiteNames())
	s.tools.flag("tools", "contenders to time", []string{"floor", "reckon", "kubectl", "helm", "helmfile", "kapp", "tofu"})
	s.cases.flag("cases", "cases to time; create always runs", []string{create, noChange, changeOne, changeAll, remove, version, status, history, showAt, planAll, planOne, resolve, killed})
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), "usage: bench [options] [APPLICATION]\n\n"+
			"APPLICATION is a folder of manifests for the app suite, which is left out without one.\n\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	s.app = flag.Arg(0)
	switch {
	case flag.NArg() > 1:
		return s, errors.New("give one application folder, after the options")
	case s.objects < 1 || s.repeats < 1 || s.entries < 1 || s.runs < 1:
		return s, errors.New("-objects, -entries, -runs and -repeats must be at least 1")
	case s.earlier == "" && slices.Contains(s.suites, "earlier"):
		return s, errors.New("the earlier suite needs a binary after -earlier")
	case s.app == "" && slices.Contains(s.suites, "app"):
		return s, errors.New("the app suite needs a folder of manifests as the argument")
	}
	s.reckon, err = filepath.Abs(s.reckon)
	return s, err
}

// lacksInputFor reports whether a suite needs something that the command line does not name.
func (s settings) lacksInputFor(suite string) bool {
	return (suite == "app" && s.app == "") || (suite == "earlier" && s.earlier == "")
}

func run(ctx context.Context) error {
	s, err := parseFlags()
	if err != nil {
		return err
	}
	b, err := newBench(s)
	if err != nil {
		return err
	}
	defer b.close()

	fmt.Println(describeMachine())
	for _, entry := range suites {
		if !s.suites.picks(entry.name) || s.lacksInputFor(entry.name) {
			continue
		}
		suite, err := entry.build(b)
		if err != nil {
			return fmt.Errorf("suite %s: %w", entry.name, err)
		}
		results, err := b.runSuite(ctx, suite)
		if err != nil {
			return fmt.Errorf("suite %s: %w", entry.name, err)
		}
		fmt.Printf("\n### %s\n\n%s", suite.title, table(results))
		if suite.notes != nil {
			fmt.Printf("\n%s\n", strings.Join(*suite.notes, "\n"))
		}
	}
	return nil
}
