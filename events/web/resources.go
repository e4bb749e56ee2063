package web

import (
	"context"
	"slices"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/snapshot"
)

func resources(ctx context.Context, h *snapshot.History, q query) (document, error) {
	s, err := q.state(ctx, h, "at")
	if err != nil {
		return nil, err
	}
	drifts, err := h.Drift(ctx, s)
	if err != nil {
		return nil, err
	}
	doc := momentOf(s)
	doc["resources"] = s.Resources()
	doc["drift"] = shownDrifts(drifts)
	return doc, nil
}

// oneResource leaves out "resource" and "fields" if the key stood for nothing then.
func oneResource(ctx context.Context, h *snapshot.History, q query) (document, error) {
	s, err := q.state(ctx, h, "at")
	if err != nil {
		return nil, err
	}
	key := resource.Key(q.Get("key"))
	doc := momentOf(s)
	neededBy := []resource.Key{}
	for _, r := range s.Resources() {
		if slices.Contains(r.Needs, key) {
			neededBy = append(neededBy, r.Key)
		}
		if r.Key != key {
			continue
		}
		doc["resource"], err = s.Detail(r, nil) // the newest comes last
		if err != nil {
			return nil, err
		}
	}
	doc["neededBy"] = slices.Compact(neededBy)
	drifts, err := h.Drift(ctx, s)
	if err != nil {
		return nil, err
	}
	doc["drift"] = shownDrifts(slices.DeleteFunc(drifts, func(d snapshot.Drift) bool { return d.Key != key }))
	if _, exists := s.Current(key); exists {
		doc["fields"], err = h.Blame(ctx, s, key, nil)
	}
	return doc, err
}

func log(ctx context.Context, h *snapshot.History, q query) (document, error) {
	before, limit, err := q.page()
	if err != nil {
		return nil, err
	}
	records := []shownRecord{}
	for r, err := range h.Log(ctx, snapshot.Selection{Key: resource.Key(q.Get("key")), Before: uint64(before), Limit: limit}) {
		if err != nil {
			return nil, err
		}
		records = append(records, shownRecord{r, shownFields(r.Diff)})
	}
	return document{"entries": records}, nil
}
