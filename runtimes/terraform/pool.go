package terraform

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reckon/reckon/runtimes/terraform/internal/plugin"
)

// DefaultProcessLimit is how many providers run at once, unless [Options] say otherwise.
// The AWS provider takes about 600 MB.
const DefaultProcessLimit = 6

// worker is a place for one provider process.
type worker struct {
	// launch tells which program runs here, and with which environment.
	launch [32]byte

	// The pool guards these two. serves is the configuration that the process has been set
	// aside for, or nil, and calls counts those who are using it.
	serves *provider
	calls  int

	mu         sync.Mutex
	process    *plugin.Process
	configured bool
	// evicted is the worker whose place this one took. It ends before this one starts.
	evicted *worker
}

// end ends the worker's process.
func (w *worker) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endLocked()
}

func (w *worker) endLocked() {
	if w.evicted != nil {
		w.evicted.end()
		w.evicted = nil
	}
	if w.process != nil {
		w.process.Close()
	}
}

// pool shares a bounded number of processes among provider configurations. A process can
// be configured only once. Until then it serves any configuration of its program.
type pool struct {
	limit int

	mu sync.Mutex
	// workers is in the order of their latest use.
	workers []*worker
	// freed is closed, and made anew, whenever a worker becomes idle.
	freed  chan struct{}
	closed bool
}

func newPool(limit int) *pool { return &pool{limit: limit, freed: make(chan struct{})} }

// acquire returns a worker for a configuration, and waits if all are busy with others.
// With dedicated, the worker is set aside for that configuration.
func (p *pool) acquire(ctx context.Context, config *provider, dedicated bool) (*worker, error) {
	for {
		w, freed, err := p.tryAcquire(config, dedicated)
		if w != nil || err != nil {
			return w, err
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *pool) tryAcquire(config *provider, dedicated bool) (w *worker, freed <-chan struct{}, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, errors.New("the run is over")
	}
	w = p.take(func(w *worker) bool { return w.serves == config })
	if w == nil {
		w = p.take(func(w *worker) bool { return w.launch == config.launch && (w.serves == nil || !dedicated) })
	}
	if w == nil {
		w = &worker{launch: config.launch}
	}
	if len(p.workers) >= p.limit {
		w.evicted = p.take(func(w *worker) bool { return w.calls == 0 })
		if w.evicted == nil {
			return nil, p.freed, nil
		}
	}
	if dedicated {
		w.serves = config
	}
	w.calls++
	p.workers = append(p.workers, w)
	return w, nil, nil
}

// take removes the first worker that suits from the list, and returns it, or nil.
func (p *pool) take(suits func(*worker) bool) *worker {
	i := slices.IndexFunc(p.workers, suits)
	if i < 0 {
		return nil
	}
	w := p.workers[i]
	p.workers = slices.Delete(p.workers, i, i+1)
	return w
}

// retain counts one more use of a worker that is held already.
func (p *pool) retain(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.calls++
}

// release ends one use of a worker.
func (p *pool) release(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.calls--
	if w.calls == 0 {
		close(p.freed)
		p.freed = make(chan struct{})
	}
}

// close ends every process.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	workers := slices.Clone(p.workers)
	p.mu.Unlock()
	var ending sync.WaitGroup
	for _, w := range workers {
		ending.Go(w.end)
	}
	ending.Wait()
}
