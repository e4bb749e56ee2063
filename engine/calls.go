package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reckon/reckon/engine/internal/planner"
	"github.com/reckon/reckon/internal/parallel"
	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
	// planningRetry bounds retries before a run has started, when giving up costs
	// nothing and someone is waiting for an answer.
	planningRetry = 10 * time.Second
)

// retry repeats call while its errors are transient, until the limit or the end of
// patience. unsure reports that a failed try may have had an effect.
func (s *session) retry(patience context.Context, key resource.Key, call func() error) (unsure bool, err error) {
	limit := cmp.Or(s.options.RetryFor, DefaultRetryFor)
	if s.run.Load() == 0 {
		limit = min(limit, planningRetry)
	}
	deadline := time.Now().Add(limit)
	for delay := firstPause; ; delay = min(2*delay, longestPause) {
		if err = call(); err == nil {
			return unsure, nil
		}
		unsure = unsure || !runtimes.IsRefused(err)
		after, transient := runtimes.IsTransient(err)
		if after = max(after, delay); !transient || time.Until(deadline) < after {
			return unsure, err
		}
		s.waiting(key, "another try, after: "+err.Error())
		if pause.For(patience, after) != nil {
			return unsure, err
		}
	}
}

// look is a question to a runtime, and then its answer.
type look struct {
	runtime string
	probe   runtimes.Probe
	// also holds more bodies that the answer may derive from.
	also []resource.Body
	seen planner.Sighting
}

// observe answers looks, with one call for each runtime.
func (s *session) observe(ctx context.Context, looks ...*look) error {
	batches := map[string][]*look{}
	for _, l := range looks {
		batches[l.runtime] = append(batches[l.runtime], l)
	}
	names := slices.Sorted(maps.Keys(batches))
	return cmp.Or(parallel.Each(len(names), len(names), func(i int) error {
		return s.observeBatch(ctx, names[i], batches[names[i]])
	})...)
}

func (s *session) observeBatch(ctx context.Context, name string, looks []*look) error {
	rt, err := s.runtime(name)
	if err != nil {
		return err
	}
	probes := make([]runtimes.Probe, len(looks))
	for i, l := range looks {
		probes[i] = l.probe
	}
	var answers []runtimes.Live
	_, err = s.retry(ctx, probes[0].Key, func() (err error) {
		answers, err = rt.Observe(ctx, probes)
		return err
	})
	if err == nil && len(answers) != len(probes) {
		err = fmt.Errorf("the %s runtime gave %d answers to %d probes", name, len(answers), len(probes))
	}
	for i := 0; i < len(looks) && err == nil; i++ {
		l := looks[i]
		l.seen, err = s.sight(answers[i], append(l.also, l.probe.Inputs, l.probe.Outputs)...)
	}
	return err
}

// verdict asks a runtime what a change takes.
func (s *session) verdict(ctx context.Context, runtime string, c runtimes.Change) (v runtimes.Verdict, err error) {
	rt, err := s.runtime(runtime)
	if err != nil {
		return v, err
	}
	_, err = s.retry(ctx, c.New.Key, func() (err error) {
		v, err = rt.Plan(ctx, c)
		return err
	})
	if v.Outputs != nil {
		v.Outputs = resource.Conceal(v.Outputs, sourcesOf(c)...)
	}
	s.redactor.Learn([]any{v.Outputs, v.Before, v.After})
	v.Note = s.redactor.Redact(v.Note)
	return v, err
}
