package ready

import (
	"regexp"
	"strings"
	"time"
)

// pullInterval is what one more try at an image counts for. The kubelet does not
// report how many it has made.
const pullInterval = 10 * time.Second

var (
	// names matches the parts of a message that people chose, and that could say anything.
	names = regexp.MustCompile(`"[^"]*"|https?://\S+`)
	// passing matches the causes that go away by themselves. Some registries word a rate
	// limit as a denial.
	passing = regexp.MustCompile(`(?i)QPS exceeded|too ?many ?requests|rate limit|rate exceeded|quota|timeout|timed out|deadline exceeded|` +
		`connection (refused|reset)|unavailable|bad gateway|internal server error|no such host|EOF`)
	// lasting matches how runtimes and registries say that an image is missing or forbidden.
	lasting = regexp.MustCompile(`(?i)not ?found|manifest[ _]unknown|name[ _]unknown|does not exist|no match for platform|no matching manifest|` +
		`unauthorized|forbidden|denied|authentication required|authorization failed|no basic auth credentials`)
)

// pull is what is known of one container's failures to get its image.
type pull struct {
	// since is when the present cause was first seen.
	since time.Time
	// message is the kubelet's latest that gave a cause. A back-off may give none.
	message string
	// hopeless says that the image is missing or forbidden, and routine that the cause will pass.
	hopeless, routine bool
}

// after returns what is known once the container has been seen failing again.
func (p pull) after(c Container, now time.Time) pull {
	cause := names.ReplaceAllString(c.message, "")
	if c.image != "" {
		cause = strings.ReplaceAll(cause, c.image, "")
	}
	next := pull{since: now, message: c.message, routine: passing.MatchString(cause)}
	next.hopeless = !next.routine && lasting.MatchString(cause)
	switch {
	case p.since.IsZero():
	case !next.routine && !next.hopeless:
		return p
	case next.hopeless == p.hopeless:
		next.since = p.since
	}
	return next
}
