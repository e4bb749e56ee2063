package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reckon/reckon/internal/pause"
	"github.com/reckon/reckon/runtimes/kubernetes/internal/object"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
	// watchSeconds has the server end a watch, so that a dead one is noticed.
	watchSeconds = "300"
)

// Feed mirrors the objects that a query selects, from one list and then a watch.
// It files each under topics: its name, and the UID of its owner or, for an event,
// of its subject.
type Feed struct {
	// tried is closed once the first list has succeeded or failed.
	tried chan struct{}

	mu      sync.Mutex
	synced  bool
	err     error
	topics  map[string]map[string]object.Object
	waiters map[string][]chan<- struct{}
}

// Feed returns the feed of q, which all callers share until the client is closed.
func (c *Client) Feed(q Query) *Feed {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.feeds[q]
	if f == nil {
		f = &Feed{tried: make(chan struct{}), topics: map[string]map[string]object.Object{}, waiters: map[string][]chan<- struct{}{}}
		c.feeds[q] = f
		c.running.Go(func() { c.follow(c.life, q, f) })
	}
	return f
}

// View is what a feed holds under one topic.
type View struct {
	// Objects are in order of name.
	Objects []object.Object
	// Synced is false until the first list has arrived.
	Synced bool
	// Err is why the feed is behind. It keeps trying.
	Err error
}

// View returns what is filed under topic, and signals wake once when that changes.
// wake needs room for one signal.
func (f *Feed) View(topic string, wake chan<- struct{}) View {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.waiters[topic], wake) {
		f.waiters[topic] = append(f.waiters[topic], wake)
	}
	byName := func(a, b object.Object) int { return strings.Compare(object.Name(a), object.Name(b)) }
	return View{slices.SortedFunc(maps.Values(f.topics[topic]), byName), f.synced, f.err}
}

// Await is like View, but first waits until the feed has tried its first list.
func (f *Feed) Await(ctx context.Context, topic string, wake chan<- struct{}) View {
	select {
	case <-f.tried:
	case <-ctx.Done():
	}
	return f.View(topic, wake)
}

// OwnedBy returns the topic of the objects that belong to the one with this UID.
// No name holds a slash.
func OwnedBy(uid string) string { return "/" + uid }

func topicsOf(o object.Object) []string {
	topics := []string{object.Name(o)}
	for _, owner := range object.List(o, "metadata", "ownerReferences") {
		topics = append(topics, OwnedBy(object.String(owner, "uid")))
	}
	subject := object.String(o, "involvedObject", "uid")
	if subject != "" {
		topics = append(topics, OwnedBy(subject))
	}
	return topics
}

func (f *Feed) signal(topic string) {
	for _, wake := range f.waiters[topic] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	delete(f.waiters, topic)
}

// store files the latest form of an object. The lock is held.
func (f *Feed) store(o object.Object, deleted bool) {
	name := object.Name(o)
	for _, topic := range topicsOf(f.topics[name][name]) {
		delete(f.topics[topic], name)
		if len(f.topics[topic]) == 0 {
			delete(f.topics, topic)
		}
		f.signal(topic)
	}
	f.signal(name)
	if deleted {
		return
	}
	delete(object.Map(o, "metadata"), "managedFields")
	for _, topic := range topicsOf(o) {
		if f.topics[topic] == nil {
			f.topics[topic] = map[string]object.Object{}
		}
		f.topics[topic][name] = o
		f.signal(topic)
	}
}

// update changes the feed as a whole, which concerns every waiter.
func (f *Feed) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	for topic := range f.waiters {
		f.signal(topic)
	}
}

// follow keeps f current until ctx ends. A watch that ends is resumed where it
// stopped; after one that fails, it lists again.
func (c *Client) follow(ctx context.Context, q Query, f *Feed) {
	version := ""
	tried := sync.OnceFunc(func() { close(f.tried) })
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		var err error
		if version == "" {
			version, err = c.relist(ctx, q, f)
			tried()
		}
		from := version
		if err == nil {
			version, err = c.watch(ctx, q, f, from)
			if version != from {
				delay = firstRetry
			}
		}
		if err != nil {
			version = ""
			if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
				f.update(func() { f.err = err })
			}
		}
		if pause.For(ctx, delay) != nil {
			return
		}
	}
}

func (c *Client) relist(ctx context.Context, q Query, f *Feed) (version string, err error) {
	all, err := c.list(ctx, q, 0)
	// An empty feed makes its readers ask the server, which tells them of an unserved version.
	if err != nil && !apierrors.IsNotFound(err) {
		return "", err
	}
	f.update(func() {
		clear(f.topics)
		for _, o := range all.items {
			f.store(o, false)
		}
		f.synced = true
		f.err = nil
	})
	return all.version, nil
}

// watch applies the changes after version, and returns the last version that it saw.
func (c *Client) watch(ctx context.Context, q Query, f *Feed, version string) (string, error) {
	stream, err := c.on(http.MethodGet, q.Collection).Param("watch", "true").Param("resourceVersion", version).
		Param("labelSelector", q.Labels).Param("fieldSelector", q.Fields).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", watchSeconds).Stream(ctx)
	if err != nil {
		return version, err
	}
	defer stream.Close()
	for events := json.NewDecoder(stream); ; {
		var event struct {
			Type   string          `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return version, nil
		} else if err != nil {
			return version, err
		}
		if event.Type == "ERROR" {
			var status metav1.Status
			if err := json.Unmarshal(event.Object, &status); err != nil {
				return version, err
			}
			return version, &apierrors.StatusError{ErrStatus: status}
		}
		var o object.Object
		if err := utiljson.Unmarshal(event.Object, &o); err != nil {
			return version, err
		}
		version = object.String(o, "metadata", "resourceVersion")
		if event.Type != "BOOKMARK" {
			f.mu.Lock()
			f.store(o, event.Type == "DELETED")
			f.mu.Unlock()
		}
	}
}
