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
)

var (
	errDeclined   = errors.New("the plan was not accepted, and nothing was changed")
	errNoTerminal = errors.New("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead")
)

// review shows a plan and, unless --yes was given, asks whether to go ahead. It
// reports whether a person accepted the plan. Nobody is asked about one that changes
// nothing, one that was approved before, or one that policy forbids, whose run only
// records the refusal.
func (a *app) review(ctx context.Context, p *engine.Plan, f *runFlags) (accepted bool, err error) {
	needsAnswer := p.Changes() && !p.Forbidden() && !p.Approved && !f.yes
	asking := needsAnswer && isTerminal(a.stdin)
	w := a.people()
	if asking && !isTerminal(w) {
		w = a.stderr
	}
	layout := f.preview.layout(p, view.Changes)
	if asking || !a.json() {
		_, _ = io.WriteString(w, planText(view.StyleOf(w), p, layout, asking))
	}
	a.notices(planWarnings(p))
	if !needsAnswer {
		return false, nil
	}
	if !asking {
		return false, errNoTerminal
	}
	a.notices(planFindings(p))
	if err := ask(ctx, a.stdin, w, layout.Rows); err != nil {
		return false, err
	}
	return true, nil
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// ask repeats its question until the answer is yes or no.
func ask(ctx context.Context, in io.Reader, w io.Writer, rows []view.Row) error {
	style := view.StyleOf(w)
	answers := bufio.NewReader(in)
	for {
		_, _ = io.WriteString(w, "Go ahead? yes, no, details, or a step's number [y/N/d]: ")
		answer, err := readLine(ctx, answers)
		if err != nil {
			_, _ = io.WriteString(w, "\n")
			return cmp.Or(ctx.Err(), errDeclined)
		}
		var chosen []view.Row
		n, _ := strconv.Atoi(answer)
		switch {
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
