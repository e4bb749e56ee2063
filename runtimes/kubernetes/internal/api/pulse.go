package api

import (
	"sync"
	"time"

	"github.com/reckon/reckon/internal/pause"
)

const (
	// longSilence is how long a server may leave every request unanswered before that is news.
	longSilence = 10 * time.Second
	// longIdle is how long only watches may be open before the server is asked for a sign
	// of life. A quiet watch looks the same as one whose server hangs.
	longIdle = 15 * time.Second
)

// pulse follows whether the server is answering.
type pulse struct {
	mu sync.Mutex
	// open counts the requests that await an answer.
	open int
	// last is when a request last ended.
	last time.Time
	// unanswered is when the first request since the last answer was sent. It is zero if
	// there is none.
	unanswered time.Time
	// told says that the present silence has been reported.
	told bool
}

func (p *pulse) asked(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open++
	if p.unanswered.IsZero() {
		p.unanswered = now
	}
}

func (p *pulse) ended(now time.Time, answered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open--
	p.last = now
	if answered {
		p.told = false
		p.unanswered = now
	}
	if p.open == 0 {
		p.unanswered = time.Time{}
	}
}

// take reports whether a silence has just become long, and whether the server has long
// been asked nothing.
func (p *pulse) take(now time.Time) (silent, idle bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == 0 {
		return false, now.Sub(p.last) >= longIdle
	}
	silent = !p.told && now.Sub(p.unanswered) >= longSilence
	p.told = p.told || silent
	return silent, false
}

// OnSilence has the client call tell once in each long silence of the server, until it is closed.
func (c *Client) OnSilence(tell func(silence time.Duration)) {
	c.running.Go(func() {
		for pause.For(c.life, time.Second) == nil {
			silent, idle := c.pulse.take(time.Now())
			if silent {
				tell(longSilence)
			}
			if idle && c.isWatching() && c.pinging.CompareAndSwap(false, true) {
				c.running.Go(c.ping)
			}
		}
	})
}

func (c *Client) ping() {
	defer c.pinging.Store(false)
	_, _ = c.do(c.life, c.rest.Get().AbsPath("/version")) // Any answer will do.
}

func (c *Client) isWatching() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.feeds) > 0
}
