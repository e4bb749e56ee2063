package kubernetes

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/api"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/fields"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/ready"
)

const (
	shownLines  = 20
	shownEvents = 5
	// followedLines is how far back a followed log starts.
	followedLines = 1000
	longestLine   = 4096
	// diagnosisTimeout bounds the reading of events and logs after a failure.
	diagnosisTimeout = 5 * time.Second
	// lastLines is how long followed logs get to deliver what has been written.
	lastLines = 500 * time.Millisecond
)

// logPolicy is a resource's log rules, compiled.
type logPolicy struct {
	resource.Logs
	patterns []*regexp.Regexp
}

func newLogPolicy(rules *resource.Logs) (p logPolicy, err error) {
	if rules != nil {
		p.Logs = *rules
	}
	p.patterns = make([]*regexp.Regexp, len(p.Filters))
	for i, filter := range p.Filters {
		p.patterns[i], err = regexp.Compile(filter.Pattern)
		if err != nil {
			return p, fmt.Errorf("the log filter %q is not a regular expression: %w", filter.Pattern, err)
		}
	}
	return p, nil
}

func (p logPolicy) shows(container string) bool {
	skipped := p.Skip || slices.Contains(p.SkipContainers, container)
	chosen := len(p.Containers) == 0 || slices.Contains(p.Containers, container)
	return chosen && !skipped
}

// lines passes on each line of a container's log that the filters keep.
func (p logPolicy) lines(container string, log io.Reader, keep func(line string)) {
	for reader := bufio.NewReaderSize(log, longestLine); ; {
		text, more, err := reader.ReadLine()
		if err != nil {
			return
		}
		line := string(text)
		wanted := true
		if more { // cutting it could split a secret, which would then not be masked
			line = "(a line too long to show)"
		}
		for more && err == nil {
			_, more, err = reader.ReadLine()
		}
		for i, filter := range p.Filters {
			if filter.Container == "" || filter.Container == container {
				wanted = wanted && p.patterns[i].MatchString(line) != filter.Drop
			}
		}
		if wanted {
			keep(line)
		}
	}
}

// reporter shows the logs and events of a wait: as they come if the rules ask for
// that, and otherwise when it fails.
type reporter struct {
	*tracker
	policy logPolicy

	streams sync.WaitGroup
	open    func(l api.Log) (io.ReadCloser, error)
	cancel  context.CancelFunc
	// followed holds the Pods whose logs are shown.
	followed []string
	// shown holds the container runs and events that have been passed on.
	shown map[string]bool
	// start is when the rollout began, once that has been asked.
	start *time.Time
}

func newReporter(ctx context.Context, t *tracker) (*reporter, error) {
	policy, err := newLogPolicy(t.o.Rules.Logs)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	open := func(l api.Log) (io.ReadCloser, error) { return t.cluster.Logs(ctx, l) }
	return &reporter{tracker: t, policy: policy, open: open, cancel: cancel, shown: map[string]bool{}}, nil
}

func (r *reporter) stop() {
	defer r.cancel()
	defer time.AfterFunc(lastLines, r.cancel).Stop()
	r.streams.Wait()
}

func (r *reporter) first(id string) bool {
	seen := r.shown[id]
	r.shown[id] = true
	return !seen
}

// progress passes on new events, and follows containers that have started.
func (r *reporter) progress(ctx context.Context, live object.Object, pods []object.Object) {
	if r.policy.Events {
		feed := r.cluster.Feed(api.Query{Collection: r.events()})
		for _, subject := range append([]object.Object{live}, pods...) {
			for _, event := range feed.View(api.OwnedBy(object.UID(subject)), r.wake).Objects {
				if r.isRecent(ctx, event) && r.first(object.UID(event)) {
					r.env.Output(r.o.Key, eventLine(event))
				}
			}
		}
	}
	if !r.policy.Follow {
		return
	}
	for _, pod := range pods {
		name := object.Name(pod)
		if !slices.Contains(r.followed, name) && len(r.followed) < max(r.policy.Replicas, 1) {
			r.followed = append(r.followed, name)
		}
		for _, c := range ready.Containers(pod) {
			if slices.Contains(r.followed, name) && c.Started && r.policy.shows(c.Name) && r.first(fmt.Sprint(name, "/", c.Name, "/", c.Restarts)) {
				r.streams.Go(func() { r.stream(name, c.Name) })
			}
		}
	}
}

func (r *reporter) stream(pod, container string) {
	log, err := r.open(api.Log{Namespace: r.Namespace, Pod: pod, Container: container, Follow: true, Tail: followedLines})
	if err != nil {
		r.env.Log.Debug("kubernetes log not followed", "pod", pod, "container", container, "error", err)
		return
	}
	defer log.Close()
	r.policy.lines(container, log, func(line string) { r.env.Output(r.o.Key, pod+"/"+container+": "+line) })
}

func (r *reporter) events() api.Collection {
	return api.Collection{Resource: api.Events, Namespace: cmp.Or(r.Namespace, "default")}
}

// isRecent reports whether an event has happened since the write that is waited for,
// which an earlier run may have made.
func (r *reporter) isRecent(ctx context.Context, event object.Object) bool {
	if r.start == nil {
		r.start = new(r.writtenAt(r.o))
		if r.start.IsZero() {
			live, _ := r.cluster.Get(ctx, r.Item) // Without it, all events are shown.
			r.start = new(fields.LastWrite(live))
		}
	}
	return !lastSeen(event).Before(*r.start)
}

// lastSeen returns when an event last happened. Each kind of reporter has its own field for that.
func lastSeen(event object.Object) time.Time {
	return cmp.Or(object.Time(event, "series", "lastObservedTime"), object.Time(event, "lastTimestamp"),
		object.Time(event, "eventTime"), object.Time(event, "metadata", "creationTimestamp"))
}

func eventLine(event object.Object) string {
	return fmt.Sprintf("%s %s/%s: %s", object.String(event, "reason"), strings.ToLower(object.String(event, "involvedObject", "kind")),
		object.String(event, "involvedObject", "name"), strings.TrimSpace(object.String(event, "message")))
}

// diagnose adds to the error of a wait the recent events, and the last log lines of
// the container that is worst off. What cannot be read is left out.
func (r *reporter) diagnose(ctx context.Context, cause error, live object.Object, facts ready.Facts) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diagnosisTimeout)
	defer cancel()
	pod, container := ready.Culprit(facts.Pods)
	var details strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			details.WriteString("\n" + title + ":\n  " + strings.Join(lines, "\n  "))
		}
	}
	section("recent events", r.recentEvents(ctx, live, facts.Newest, pod))
	if (container.Started || container.Restarts > 0) && r.policy.shows(container.Name) {
		request := api.Log{Namespace: r.Namespace, Pod: object.Name(pod), Container: container.Name, Previous: !container.Started, Tail: shownLines}
		if log, err := r.cluster.Logs(ctx, request); err == nil {
			defer log.Close()
			var lines []string
			r.policy.lines(container.Name, log, func(line string) { lines = append(lines, line) })
			section(fmt.Sprintf("last log lines of %s/%s", request.Pod, container.Name), lines[max(0, len(lines)-shownLines):])
		}
	}
	return fmt.Errorf("%w%s", cause, details.String())
}

func (r *reporter) recentEvents(ctx context.Context, subjects ...object.Object) (lines []string) {
	var events []object.Object
	asked := map[string]bool{"": true}
	for _, subject := range subjects {
		uid := object.UID(subject)
		if !asked[uid] {
			asked[uid] = true
			found, _ := r.cluster.List(ctx, api.Query{Collection: r.events(), Fields: "involvedObject.uid=" + uid}, 1)
			events = append(events, found...)
		}
	}
	events = slices.DeleteFunc(events, func(event object.Object) bool { return !r.isRecent(ctx, event) })
	slices.SortStableFunc(events, func(a, b object.Object) int { return lastSeen(a).Compare(lastSeen(b)) })
	for _, event := range events[max(0, len(events)-shownEvents):] {
		lines = append(lines, eventLine(event))
	}
	return lines
}
