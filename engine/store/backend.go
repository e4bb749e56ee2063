package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// backend is one kind of place that keeps stacks. The names that it is given
// have been checked. The tests in conformance_test.go hold each backend to the
// rules in the package's comment.
type backend interface {
	// String names the place in messages, and shows no credentials.
	fmt.Stringer
	// write opens a stack for writing, and holds it in the name of me.
	write(ctx context.Context, name string, me Holder, o WriteOptions) (*Stack, error)
	// read opens a stack for reading, and stores nothing in the place.
	read(ctx context.Context, name string) (*Stack, error)
	// holder returns the run that holds a stack, or nil.
	holder(ctx context.Context, name string) (*Holder, error)
	// names lists the stacks in any order. It may include some with no history.
	names(ctx context.Context) ([]string, error)
	close()
}

// listener is a backend that can carry a run's passing events to its followers.
// With any other backend, followers see the stored events alone.
type listener interface {
	// listen calls deliver with each passing event of a stack, until ctx ends.
	listen(ctx context.Context, name string, deliver func(passing))
}

// slowPoller is a backend whose followers should look for new entries less often.
type slowPoller interface {
	pollEvery() time.Duration
}

// backendKind is a row of [backends].
type backendKind struct {
	schemes []string
	// check finds what is wrong with a URL, and does no I/O.
	check func(state string) error
	open  func(Options) (backend, error)
}

// backends says which backend serves each scheme of a state's URL. A state that is
// no URL is a folder.
var backends = []backendKind{
	{schemes: []string{"kube"}, check: checkKubeAddress, open: openKube},
	{schemes: []string{"s3"}, check: checkS3Address, open: openS3},
	{schemes: natsSchemes, check: checkNATSAddress, open: openNATS},
}

var natsSchemes = []string{"nats", "tls", "ws", "wss"}

// IsURL reports whether state names a server and not a folder.
func IsURL(state string) bool { return strings.Contains(state, "://") }

// IsNATS reports whether state is the URL of a NATS server. Such a URL may hold
// credentials, and that of no other backend does.
func IsNATS(state string) bool { return IsURL(state) && slices.Contains(natsSchemes, schemeOf(state)) }

// schemeOf returns what stands before the first "://" of a URL, in lower case.
func schemeOf(url string) string {
	scheme, _, _ := strings.Cut(url, "://")
	return strings.ToLower(strings.TrimSpace(scheme))
}

// CheckState returns an error if state is a URL that names no state. It contacts nothing.
func CheckState(state string) error {
	if !IsURL(state) {
		return nil
	}
	kind, err := backendFor(state)
	if err != nil {
		return err
	}
	return kind.check(state)
}

func openBackend(o Options) (backend, error) {
	if !IsURL(o.State) {
		return openFolder(o)
	}
	kind, err := backendFor(o.State)
	if err != nil {
		return nil, err
	}
	return kind.open(o)
}

func backendFor(url string) (backendKind, error) {
	wanted := schemeOf(url)
	var known []string
	for _, b := range backends {
		if slices.Contains(b.schemes, wanted) {
			return b, nil
		}
		known = append(known, b.schemes...)
	}
	// Text that is not shaped like a scheme is not quoted, as it may hold a password.
	problem := "does not start with a scheme"
	if regexp.MustCompile(`^[a-z][a-z0-9+.-]{0,19}$`).MatchString(wanted) {
		problem = fmt.Sprintf("has the unknown scheme %s://", wanted)
	}
	return backendKind{}, fmt.Errorf("the state's URL %s; name a folder, or use one of %s://", problem, strings.Join(known, "://, "))
}
