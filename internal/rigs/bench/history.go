package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

// The cases of the history suite, besides noChange.
const (
	status  = "status"
	history = "history"
	showAt  = "show-at"
)

// shortHistory is how many runs the history has that a long one is compared with.
// It fills a page of "reckon history".
const shortHistory = 25

func (b *bench) historySuite() (suite, error) {
	return suite{
		title:   fmt.Sprintf("%d values that change in every run, with a short history and a long one", b.objects),
		cluster: noCluster,
		contenders: []contender{
			b.aged(fmt.Sprintf("(%d runs)", shortHistory), func(runs int, _ uint64) bool { return runs >= shortHistory }),
			b.aged(fmt.Sprintf("(%d entries)", b.entries), func(_ int, entries uint64) bool { return entries >= b.entries }),
		},
	}, nil
}

// aged is a contender whose stack the binary has changed again and again, until it
// was old enough. That is done once, for all passes.
func (b *bench) aged(variant string, enough func(runs int, entries uint64) bool) contender {
	var once sync.Once
	var runs int
	var failure error
	return contender{tool: "reckon", variant: variant, steps: func(at *site) ([]step, error) {
		at.env = append(at.env, "RECKON_STATE="+filepath.Join(b.dir, "history "+variant), "RECKON_STACK=aged")
		apply := []string{b.reckon, "apply", "-y", "-f", "spec.yaml"}
		once.Do(func() {
			for entries := uint64(0); failure == nil && !enough(runs, entries); {
				runs++
				if failure = at.write("spec.yaml", valueSpec(b.objects, runs)); failure == nil {
					entries, failure = at.lastEntryOf(apply)
				}
			}
			fmt.Fprintf(os.Stderr, "reckon %s took %d runs\n", variant, runs)
		})
		if failure != nil {
			return nil, failure
		}
		middle := runs / 2
		return []step{
			at.prints(status, "value-0", b.reckon, "status"),
			at.prints(noChange, fmt.Sprint(b.objects, " unchanged"), apply...),
			at.prints(history, "succeeded", b.reckon, "history"),
			at.prints(showAt, fmt.Sprintf("of run %d.", middle), b.reckon, "show", "--at", strconv.Itoa(middle), "value-0"),
		}, at.write("spec.yaml", valueSpec(b.objects, runs))
	}}
}

// prints is a step whose command must print some text. It is run once more to see that.
func (s *site) prints(name, want string, command ...string) step {
	return step{name: name, commands: [][]string{command}, check: func(ctx context.Context) error {
		printed, err := s.output(ctx, command...)
		if err == nil && !bytes.Contains(printed, []byte(want)) {
			return fmt.Errorf("%q is not in what it prints: %.300s", want, printed)
		}
		return err
	}}
}

func valueSpec(n, run int) []byte {
	spec := []byte("resources:\n")
	for i := range n {
		spec = fmt.Appendf(spec, "- {id: value-%d, type: Local, attributes: {kind: Value, value: value %[1]d of run %d.}}\n", i, run)
	}
	return spec
}

// lastEntryOf makes a run, and returns the number of its last entry.
func (s *site) lastEntryOf(run []string) (uint64, error) {
	printed, err := s.output(context.Background(), append(run, "-o", "json")...)
	if err != nil {
		return 0, err
	}
	printed = bytes.TrimSpace(printed)
	var last struct {
		Seq uint64 `json:"seq"`
	}
	err = json.Unmarshal(printed[bytes.LastIndexByte(printed, '\n')+1:], &last)
	return last.Seq, err
}
