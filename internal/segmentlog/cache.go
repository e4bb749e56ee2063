package segmentlog

import (
	"slices"
	"sync"
)

// cachedPacks is how many packs are kept in memory.
const cachedPacks = 8

// packCache keeps the packs that were used last. It is safe for concurrent use.
type packCache struct {
	mu     sync.Mutex
	recent []cachedPack // The one that was used last comes last.
}

type cachedPack struct {
	object Object
	batch  *batch
}

func (c *packCache) get(o Object) *batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, pack := range c.recent {
		if pack.object == o {
			c.recent = append(slices.Delete(c.recent, i, i+1), pack)
			return pack.batch
		}
	}
	return nil
}

func (c *packCache) add(o Object, b *batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.recent) == cachedPacks {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, cachedPack{object: o, batch: b})
}
