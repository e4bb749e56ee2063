package main

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/engine/query"
	"github.com/reckon/reckon/internal/view"
	"github.com/reckon/reckon/snapshot"
)

func newQueryCommand(a *app) *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:   "query EXPR",
		Short: "Answer a CEL expression about the stack, now or in the past",
		Long: `Query evaluates a CEL expression over what the journal records. It contacts no
target and needs no key; each secret reads "(secret)".

  resources  every object: key, runtime, type, id, status, needs, inputs, outputs
  byKey      the same objects, by key
  run        the latest run: number, command, result, operator, revision, started

A list is printed an item a line, and text without quotes.`,
		Example: `  reckon query -s shop 'resources.filter(r, r.status != "ready").map(r, r.key)'
  reckon query -s shop --at 7 'byKey["deployment.apps/shop/web"].inputs.spec.replicas'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.query(cmd.Context(), args[0], at) },
	}
	cmd.Flags().StringVar(&at, "at", "latest", "look at the stack as of this `point`: a run (7), an entry (@120), a time or an age (90m)")
	return cmd
}

func (a *app) query(ctx context.Context, expression, at string) error {
	q, err := query.Compile(expression)
	if err != nil {
		return err
	}
	point, err := snapshot.ParsePoint(at, time.Now())
	if err != nil {
		return err
	}
	state, err := a.readState(ctx, point)
	if err != nil {
		return err
	}
	answer, err := q.Eval(ctx, state)
	if err != nil {
		return err
	}
	if a.json() {
		return a.printJSON(answer)
	}
	items, isList := answer.([]any)
	if !isList {
		items = []any{answer}
	}
	var out strings.Builder
	for _, item := range items {
		line, isText := item.(string)
		if !isText {
			var b strings.Builder
			enc := json.NewEncoder(&b)
			enc.SetEscapeHTML(false)
			if err := enc.Encode(item); err != nil {
				return err
			}
			line = b.String()
		}
		out.WriteString(view.CleanLines(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return a.print(out.String())
}
