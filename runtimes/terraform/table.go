package terraform

import (
	"maps"
	"sync"
)

// table is a map that is safe for concurrent use. The zero table is empty.
type table[K comparable, V any] struct {
	mu sync.Mutex
	m  map[K]V
}

func (t *table[K, V]) get(k K) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	v, ok := t.m[k]
	return v, ok
}

// keep stores v unless k has a value. It returns the value that k then has, and
// whether that is v.
func (t *table[K, V]) keep(k K, v V) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old, ok := t.m[k]; ok {
		return old, false
	}
	if t.m == nil {
		t.m = map[K]V{}
	}
	t.m[k] = v
	return v, true
}

func (t *table[K, V]) take(k K) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	v, ok := t.m[k]
	delete(t.m, k)
	return v, ok
}

func (t *table[K, V]) all() map[K]V {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.m)
}
