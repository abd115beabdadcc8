package capacity

import (
	"cmp"
	"container/heap"
	"slices"
	"sync"
	"time"
)

// sizes are a node's memory and disk capacity in bytes. Zero is no reading.
type sizes struct{ memory, disk int64 }

// cache holds the readings of each machine.
type cache struct {
	mu       sync.RWMutex
	machines map[machineKey]*history
	byAge    stalestFirst
}

type history struct {
	key          machineKey
	memory, disk readings
	position     int // in byAge
}

func (h *history) smallest() sizes {
	if h == nil {
		return sizes{}
	}
	return sizes{memory: h.memory.smallest(), disk: h.disk.smallest()}
}

func (h *history) lastSeen() time.Time { return h.memory[len(h.memory)-1].seen }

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
		c.machines = map[machineKey]*history{}
	}
	h, known := c.machines[key]
	if !known {
		if len(c.machines) >= limit {
			c.remove(c.byAge[0])
		}
		h = &history{key: key}
		c.machines[key] = h
	}
	before := h.smallest()
	h.memory = h.memory.with(reading{s.memory, now})
	if s.disk > 0 {
		h.disk = h.disk.with(reading{s.disk, now})
	}
	if known {
		heap.Fix(&c.byAge, h.position)
	} else {
		heap.Push(&c.byAge, h)
	}
	return h.smallest() != before
}

func (c *cache) remove(h *history) {
	heap.Remove(&c.byAge, h.position)
	delete(c.machines, h.key)
}

func (c *cache) forget(key machineKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	h, known := c.machines[key]
	if known {
		c.remove(h)
	}
	return known
}

func (c *cache) expire(cutoff time.Time) (changed int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.machines {
		before := h.smallest()
		if h.lastSeen().Before(cutoff) {
			c.remove(h)
		}
		h.memory, h.disk = h.memory.since(cutoff), h.disk.since(cutoff)
		if h.smallest() != before {
			changed++
		}
	}
	return changed
}

// stalestFirst is a heap. A list would not do, since callers need not observe in the order of their times.
type stalestFirst []*history

func (s *stalestFirst) Len() int { return len(*s) }

func (s *stalestFirst) Less(i, j int) bool {
	a, b := (*s)[i], (*s)[j]
	if order := a.lastSeen().Compare(b.lastSeen()); order != 0 {
		return order < 0
	}
	return a.key.compare(b.key) < 0
}

func (s *stalestFirst) Swap(i, j int) {
	all := *s
	all[i], all[j] = all[j], all[i]
	all[i].position, all[j].position = i, j
}

func (s *stalestFirst) Push(item any) {
	if h, ok := item.(*history); ok {
		h.position, *s = len(*s), append(*s, h)
	}
}

func (s *stalestFirst) Pop() any {
	last := len(*s) - 1
	h := (*s)[last]
	*s = slices.Delete(*s, last, last+1)
	return h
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
