// Package parallel spreads independent pieces of work over goroutines. Results are
// kept by index, so they never depend on which piece finished first.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Each calls f for every number below n, at most limit at a time, and returns the
// errors by index. One that fails does not stop the others.
func Each(n, limit int, f func(i int) error) []error {
	errs := make([]error, n)
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			errs[i] = f(i)
		}
	}
	var workers sync.WaitGroup
	for range min(limit, n) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return errs
}
