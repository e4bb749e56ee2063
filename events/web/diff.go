package web

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

// shownField is a changed field, with what it takes to show a change to a long text.
type shownField struct {
	resource.FieldChange
	// Lines is the hunks of a unified diff, if both values are text and one has several lines.
	Lines string `json:"lines,omitempty"`
}

// These are their namesakes in package snapshot, with each field as a [shownField].
type (
	shownChange struct {
		snapshot.Change
		Diff []shownField `json:"diff,omitempty"`
	}
	shownDrift struct {
		snapshot.Drift
		Diff []shownField `json:"diff,omitempty"`
	}
	shownRecord struct {
		snapshot.Record
		Diff []shownField `json:"diff,omitempty"`
	}
)

func diff(ctx context.Context, h *snapshot.History, q query) (document, error) {
	from, err := q.state(ctx, h, "from")
	if err != nil {
		return nil, err
	}
	to, err := q.state(ctx, h, "to")
	if err != nil {
		return nil, err
	}
	changes, err := snapshot.Diff(from, to, snapshot.DiffOptions{})
	if err != nil {
		return nil, err
	}
	shown := make([]shownChange, len(changes))
	for i, change := range changes {
		shown[i] = shownChange{change, shownFields(change.Diff)}
	}
	drifts, err := h.DriftFound(ctx, from.Position().Seq, to.Position().Seq)
	if err != nil {
		return nil, err
	}
	for _, drift := range drifts {
		if err := restoreValues(ctx, h, drift, from); err != nil {
			return nil, err
		}
	}
	return document{"from": from.Position(), "to": to.Position(), "changes": shown, "drift": shownDrifts(drifts)}, nil
}

// restoreValues puts back the whole of each value of drift that its entry kept only
// the start of. The states before and after the drift hold them as outputs.
func restoreValues(ctx context.Context, h *snapshot.History, drift snapshot.Drift, before *snapshot.State) error {
	if !slices.ContainsFunc(drift.Diff, func(field resource.FieldChange) bool { return field.Shortened }) {
		return nil
	}
	after, err := h.StateAt(ctx, snapshot.Point{Seq: drift.Seq})
	if err != nil {
		return err
	}
	changes, err := snapshot.Diff(before, after, snapshot.DiffOptions{Keys: []resource.Key{drift.Key}, Outputs: true})
	if err != nil || len(changes) == 0 {
		return err
	}
	for _, whole := range changes[0].Outputs {
		i := slices.IndexFunc(drift.Diff, func(field resource.FieldChange) bool { return field.Path == whole.Path })
		if i >= 0 && drift.Diff[i].Shortened {
			whole.Manager = drift.Diff[i].Manager
			drift.Diff[i] = whole
		}
	}
	return nil
}

func shownDrifts(drifts []snapshot.Drift) []shownDrift {
	shown := make([]shownDrift, len(drifts))
	for i, drift := range drifts {
		shown[i] = shownDrift{drift, shownFields(drift.Diff)}
	}
	return shown
}

func shownFields(fields []resource.FieldChange) []shownField {
	shown := make([]shownField, len(fields))
	for i, field := range fields {
		shown[i] = shownField{field, lineDiff(field)}
	}
	return shown
}

// lineDiff returns the Lines of a [shownField].
func lineDiff(field resource.FieldChange) string {
	var before, after string
	bothText := json.Unmarshal(field.Before, &before) == nil && json.Unmarshal(field.After, &after) == nil
	hidden := field.Secret || field.Unknown
	multiline := hasLines(before) || hasLines(after)
	if !bothText || hidden || !multiline {
		return ""
	}
	unified := udiff.Unified("", "", before, after)
	_, hunks, differ := strings.Cut(unified, "\n@@")
	if !differ {
		return ""
	}
	return "@@" + hunks
}

func hasLines(text string) bool { return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") }
