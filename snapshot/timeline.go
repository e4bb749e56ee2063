package snapshot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/journal/resource"
)

// Timeline is one run, step by step.
type Timeline struct {
	Run   Run    `json:"run"`
	Spans []Span `json:"steps"`
	// Notes are its warnings, policy violations and cancellation.
	Notes   []Record       `json:"notes,omitempty"`
	Skipped []journal.Hold `json:"skipped,omitempty"`
	// Doubts are the steps that it could not carry out until a person answers.
	Doubts []journal.Hold `json:"doubts,omitempty"`
	// Settings holds the run's options that differ from their defaults, by flag name.
	Settings map[string]string `json:"settings,omitempty"`
	// Crashes lists the killed runs whose work was still unfinished when it began,
	// oldest first.
	Crashes []int `json:"crashes,omitempty"`
}

// Outcome is how a span ended.
type Outcome string

// The outcomes of a span.
const (
	Done   Outcome = "done"
	Failed Outcome = "failed"
	// InDoubt is a call that ended with no word on whether it took effect.
	InDoubt Outcome = "in-doubt"
	// Unready was accepted, and the run ended before it was ready.
	Unready Outcome = "unready"
	// Running is a call or a wait of a run that is still going.
	Running Outcome = "running"
	// Interrupted is a call or a wait that its run did not live to see the end of.
	Interrupted Outcome = "interrupted"
	// Recovered is an earlier run's call, whose outcome this run found out.
	Recovered Outcome = "recovered"
)

// Span is a call with the wait for readiness after it, or something that a run
// found out.
type Span struct {
	journal.Step
	// Seq is its first entry.
	Seq   uint64    `json:"seq"`
	Start time.Time `json:"started"`
	// Accepted is when the call ended and the wait began, if there was one.
	Accepted time.Time `json:"accepted,omitzero"`
	End      time.Time `json:"ended"`
	Outcome  Outcome   `json:"outcome"`
	Message  string    `json:"message,omitempty"`
	// Critical marks the chain of steps that set the run's length.
	Critical bool `json:"critical,omitempty"`

	// first, accepted and last are the entries of Start, Accepted and End.
	first, accepted, last uint64
	edges                 []resource.Edge
}

// Timeline returns a run's steps in the order that they began.
func (h *History) Timeline(ctx context.Context, number int) (Timeline, error) {
	run, err := h.Run(ctx, number)
	if err != nil {
		return Timeline{}, err
	}
	t := tracer{Timeline: Timeline{Run: run, Spans: []Span{}}, calls: map[uint64]int{}, waits: map[resource.Key]int{}, settled: map[resource.Key]bool{}}
	t.before, err = h.StateAt(ctx, Point{Seq: run.First - 1, Start: run.First == 1})
	if err != nil {
		return Timeline{}, err
	}
	t.Crashes, err = h.crashesBefore(ctx, number, t.before.LastGoodRun())
	if err != nil {
		return Timeline{}, err
	}
	for e, err := range journal.Entries(ctx, h.log, journal.Position{Seq: run.First - 1}) {
		if err != nil {
			return Timeline{}, err
		}
		t.trace(e)
		if e.Seq == run.Last.Seq {
			break
		}
	}
	t.close()
	slices.SortStableFunc(t.Spans, func(a, b Span) int { return cmp.Compare(a.first, b.first) })
	markCritical(t.Spans, run.Ended.Sub(run.Started)/50)
	return t.Timeline, nil
}

// crashesBefore returns the killed runs between the last good run and the given
// one that no run between those two dealt with.
func (h *History) crashesBefore(ctx context.Context, number, good int) ([]int, error) {
	runs, err := h.runsFrom(ctx, good+1, number-1)
	if err != nil {
		return nil, err
	}
	var crashes []int
	for _, run := range runs {
		if run.Result != journal.Interrupted {
			continue
		}
		run, err = h.withSequel(ctx, run)
		if err != nil {
			return nil, err
		}
		if run.FinishedBy == 0 || run.FinishedBy >= number {
			crashes = append(crashes, run.Number)
		}
	}
	return crashes, nil
}

// tracer turns entries into spans. calls and waits index the open ones.
type tracer struct {
	Timeline
	calls map[uint64]int
	waits map[resource.Key]int
	// before is the state that the run started from.
	before *State
	// settled holds the keys whose wait has ended.
	settled map[resource.Key]bool
}

func (t *tracer) trace(e journal.Entry) {
	switch p := e.Payload.(type) {
	case journal.RunStarted:
		t.Settings = p.Settings
	case journal.Begin:
		t.calls[e.Seq] = t.open(e, p.Step)
		t.Spans[t.calls[e.Seq]].edges = p.Object.Edges
	case journal.Success:
		t.endCall(e, p.Op, p.Step, Done, "")
	case journal.Failure:
		outcome := Failed
		if p.Uncertain {
			outcome = InDoubt
		}
		t.endCall(e, p.Op, p.Step, outcome, p.Error)
	case journal.Outputs:
		t.endWait(e, p)
	case journal.Note:
		if p.Topic == journal.Refusal {
			t.end(t.open(e, journal.Step{Key: p.Key}), e, Failed, p.Message)
		} else {
			t.Notes = append(t.Notes, recordOf(e))
		}
	case journal.RunFinished:
		t.Skipped = p.Skipped
		t.Doubts = p.Doubts
	}
}

func (t *tracer) open(e journal.Entry, step journal.Step) int {
	t.Spans = append(t.Spans, Span{Step: step, Seq: e.Seq, first: e.Seq, Start: e.Time, Outcome: Running})
	return len(t.Spans) - 1
}

func (t *tracer) end(i int, e journal.Entry, outcome Outcome, message string) {
	span := &t.Spans[i]
	span.End = e.Time
	span.last = e.Seq
	span.Outcome = outcome
	span.Message = message
}

func (t *tracer) endCall(e journal.Entry, op uint64, step journal.Step, outcome Outcome, message string) {
	i, begunHere := t.calls[op]
	if !begunHere {
		i = t.open(e, step)
		message = summaryOf(e.Payload)
		if outcome != InDoubt {
			outcome = Recovered
		}
	}
	t.end(i, e, outcome, message)
	unready := func(effect journal.Effect) bool {
		return effect.Kind == journal.PutEffect && effect.Object.Status == resource.Unready
	}
	if outcome == Done && slices.ContainsFunc(journal.Effects(e.Payload), unready) {
		t.Spans[i].Accepted = e.Time
		t.Spans[i].accepted = e.Seq
		t.Spans[i].Outcome = Running
		t.waits[step.Key] = i
	}
}

func (t *tracer) endWait(e journal.Entry, p journal.Outputs) {
	i, waiting := t.waits[p.Step.Key]
	outcome := Done
	message := p.Message
	switch {
	case p.Failed:
		outcome = Failed
	case waiting && p.Status == resource.Unready:
		return
	case !waiting:
		message = summaryOf(p)
	}
	if !waiting {
		i = t.open(e, p.Step)
		if t.resumes(p) {
			t.Spans[i].first = t.Run.First
			t.Spans[i].Start = t.Run.Started
			t.Spans[i].Accepted = t.Run.Started
			message = cmp.Or(p.Message, "resumed")
		}
	}
	delete(t.waits, p.Step.Key)
	t.settled[p.Step.Key] = p.Status != resource.Unready
	t.end(i, e, outcome, message)
}

// resumes reports whether p ends a wait that an earlier run left. No entry marks
// where such a wait was taken up, so it counts from the start of the run.
func (t *tracer) resumes(p journal.Outputs) bool {
	o, _ := t.before.Current(p.Step.Key)
	wasWaiting := o.Status == resource.Unready && !t.settled[p.Step.Key]
	endsWait := p.Status == resource.Ready || p.Failed
	return wasWaiting && endsWait && converges(t.Run)
}

// close settles the spans that the run's entries leave open.
func (t *tracer) close() {
	for i := range t.Spans {
		span := &t.Spans[i]
		switch {
		case span.Outcome != Running:
			continue
		case t.Run.Result == journal.Running:
		case t.Run.Result == journal.Interrupted || span.accepted == 0:
			span.Outcome = Interrupted
		default:
			span.Outcome = Unready
			span.Accepted = time.Time{}
			continue
		}
		span.End = t.Run.Ended
		span.last = t.Run.Last.Seq + 1
	}
}

// markCritical walks back from the step that ended last. Each step was held up by
// whichever of its dependencies let it go last. If none did within slack of its
// start, it waited for a slot or a stage, and so for the last step to free one.
func markCritical(spans []Span, slack time.Duration) {
	// These hold indexes of spans: the last to end, those of each key, those that need
	// each key, and the one that each entry ended or freed a slot of.
	last := -1
	byKey := map[resource.Key][]int{}
	needing := map[resource.Key][]int{}
	releases := map[uint64]int{}
	for i, span := range spans {
		if span.Outcome == Recovered {
			continue
		}
		byKey[span.Key] = append(byKey[span.Key], i)
		releases[span.accepted] = i
		releases[span.last] = i
		for _, edge := range span.edges {
			needing[edge.Key] = append(needing[edge.Key], i)
		}
		if last < 0 || span.last > spans[last].last {
			last = i
		}
	}
	for at := last; at >= 0; {
		span := &spans[at]
		span.Critical = true
		related := slices.Clone(byKey[span.Key])
		if span.Verb == journal.Delete {
			related = append(related, needing[span.Key]...)
		} else {
			for _, edge := range span.edges {
				related = append(related, byKey[edge.Key]...)
			}
		}
		at = releasedBy(spans, related, span.first, span.Start.Add(-slack))
		for seq := span.first - 1; at < 0 && seq >= spans[0].first; seq-- {
			if i, ok := releases[seq]; ok {
				at = i
			}
		}
	}
}

// releasedBy returns the one of among that was last accepted or ended before the
// entry seq and not before since, or -1.
func releasedBy(spans []Span, among []int, seq uint64, since time.Time) int {
	found := -1
	latest := uint64(0)
	consider := func(i int, release uint64, at time.Time) {
		if release < seq && release > latest && !at.Before(since) {
			found = i
			latest = release
		}
	}
	for _, i := range among {
		consider(i, spans[i].accepted, spans[i].Accepted)
		consider(i, spans[i].last, spans[i].End)
	}
	return found
}
