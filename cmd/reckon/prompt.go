package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/journal"
)

var errDeclined = errors.New("the plan was not accepted, and nothing was changed")

// consent shows a plan, and returns nil if it may be carried out. One that changes
// nothing needs no consent, nor does one that policy forbids, whose run only
// records the refusal.
func (a *app) consent(ctx context.Context, p *engine.Plan, f *runFlags) error {
	needed := p.Changes() && !p.Forbidden()
	asking := needed && !f.yes && isTerminal(a.stdin)
	w := a.people()
	if asking && !isTerminal(w) {
		w = a.stderr
	}
	if !a.json() || asking {
		_, _ = io.WriteString(w, f.preview.text(view.StyleOf(w), p, view.Changes, asking))
	}
	a.notices(planWarnings(p))
	switch {
	case asking:
		a.notices(planFindings(p))
		return ask(ctx, a.stdin, w, view.Rows(p.Steps, f.preview.shows))
	case !needed:
		return nil
	case !f.yes:
		return errors.New("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead")
	case f.allowDelete || p.Command == journal.DestroyRun:
		return nil
	}
	return refusePrecious(p)
}

func refusePrecious(p *engine.Plan) error {
	var steps []string
	for _, step := range p.Steps {
		if step.Precious {
			steps = append(steps, fmt.Sprintf("%s %s", step.Action, step.Key))
		}
	}
	if len(steps) == 0 {
		return nil
	}
	return fmt.Errorf("the plan can lose data (%s), so nothing was changed; pass --allow-delete to go ahead", strings.Join(steps, ", "))
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// ask repeats its question until the answer is yes or no.
func ask(ctx context.Context, in io.Reader, w io.Writer, rows []view.Row) error {
	style, answers := view.StyleOf(w), bufio.NewReader(in)
	for {
		_, _ = io.WriteString(w, "Go ahead? yes, no, details, or a step's number [y/N/d]: ")
		answer, err := readLine(ctx, answers)
		if err != nil {
			_, _ = io.WriteString(w, "\n")
			return cmp.Or(ctx.Err(), errDeclined)
		}
		var chosen []view.Row
		switch n, _ := strconv.Atoi(answer); {
		case answer == "y" || answer == "yes":
			return nil
		case answer == "n" || answer == "no" || answer == "":
			return errDeclined
		case answer == "d" || answer == "details":
			chosen = rows
		case n >= 1 && n <= len(rows):
			chosen = rows[n-1 : n]
		default:
			_, _ = fmt.Fprintf(w, "Type y, n, d, or a number from 1 to %d.\n", len(rows))
			continue
		}
		_, _ = io.WriteString(w, cmp.Or(style.Details(chosen, view.Full), "There are no fields to show.\n"))
	}
}

// readLine gives up when ctx ends, although a read from a terminal cannot.
func readLine(ctx context.Context, in *bufio.Reader) (string, error) {
	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = in.ReadString('\n')
		read <- err
	}()
	select {
	case err := <-read:
		return strings.ToLower(strings.TrimSpace(line)), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
