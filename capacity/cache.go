package capacity

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// sizes are a node's memory and disk capacity in bytes. Zero is no reading.
type sizes struct{ memory, disk int64 }

// cache holds the readings of each machine.
type cache struct {
	mu       sync.RWMutex
	machines map[machineKey]history
}

type history struct{ memory, disk readings }

func (h history) smallest() sizes {
	return sizes{memory: h.memory.smallest(), disk: h.disk.smallest()}
}

func (c *cache) smallest(key machineKey) sizes {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.machines[key].smallest()
}

// add records a reading, which has memory, and reports whether predictions change.
func (c *cache) add(key machineKey, s sizes, now time.Time, limit int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.machines == nil {
		c.machines = map[machineKey]history{}
	}
	h, known := c.machines[key]
	if !known && len(c.machines) >= limit {
		delete(c.machines, c.stalest())
	}
	before := h.smallest()
	h.memory = h.memory.with(reading{s.memory, now})
	if s.disk > 0 {
		h.disk = h.disk.with(reading{s.disk, now})
	}
	c.machines[key] = h
	return h.smallest() != before
}

func (c *cache) stalest() machineKey {
	var (
		stalest machineKey
		oldest  time.Time
		found   bool
	)
	for key, h := range c.machines {
		seen := h.memory[len(h.memory)-1].seen
		if !found || seen.Before(oldest) || seen.Equal(oldest) && key.compare(stalest) < 0 {
			stalest, oldest, found = key, seen, true
		}
	}
	return stalest
}

func (c *cache) forget(key machineKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, known := c.machines[key]
	delete(c.machines, key)
	return known
}

func (c *cache) expire(cutoff time.Time) (changed int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, h := range c.machines {
		before := h.smallest()
		h = history{memory: h.memory.since(cutoff), disk: h.disk.since(cutoff)}
		if len(h.memory) == 0 {
			delete(c.machines, key)
		} else {
			c.machines[key] = h
		}
		if h.smallest() != before {
			changed++
		}
	}
	return changed
}

type reading struct {
	bytes int64
	seen  time.Time
}

// readings are those that are the smallest now or will be once older ones expire, so they rise in both size
// and time. One odd node thus ages out without sending its machine back to the estimate.
type readings []reading

const maxReadings = 8

func (rs readings) smallest() int64 {
	if len(rs) == 0 {
		return 0
	}
	return rs[0].bytes
}

func (rs readings) with(r reading) readings {
	outlasts := func(a, b reading) bool { return a.bytes <= b.bytes && !a.seen.Before(b.seen) }
	if slices.ContainsFunc(rs, func(old reading) bool { return outlasts(old, r) }) {
		return rs
	}
	rs = append(slices.DeleteFunc(rs, func(old reading) bool { return outlasts(r, old) }), r)
	slices.SortFunc(rs, func(a, b reading) int { return cmp.Compare(a.bytes, b.bytes) })
	if len(rs) > maxReadings {
		// Join the last two. The smaller then lasts longer than it should, which errs low.
		rs[maxReadings-1].seen = rs[maxReadings].seen
		rs = rs[:maxReadings]
	}
	return rs
}

func (rs readings) since(cutoff time.Time) readings {
	return slices.DeleteFunc(rs, func(r reading) bool { return r.seen.Before(cutoff) })
}
