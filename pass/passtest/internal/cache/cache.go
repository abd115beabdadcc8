// Package cache is the operator's view of the server in package passtest. Each kind is up to date unless it is frozen
// or lags.
package cache

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// A Lag keeps one kind behind until the cluster is at rest.
type Lag struct {
	Kind schema.GroupKind
	// For is how long the kind then stays behind still, before it catches up at once. With zero it gets one change
	// at each rest, so the operator sees every state that it has passed through.
	For time.Duration
}

// A view is an old state of one kind, and the changes since.
type view struct {
	store  *apiserver.Store
	missed []apiserver.Change
	since  time.Time // of the first that it missed
	holds  int
}

// A Cache shows a server's objects.
type Cache struct {
	// Events counts the changes that it has shown, each of which would start a reconcile.
	Events int

	server  *apiserver.Server
	frozen  map[schema.GroupKind]*view
	lag     Lag
	lagging *view
}

// New returns a cache that is up to date.
func New(server *apiserver.Server) *Cache {
	return &Cache{server: server, frozen: map[schema.GroupKind]*view{}}
}

// Wakes reports whether an operator would watch the kind. Its own requests change quotas and add Events.
func Wakes(kind schema.GroupKind) bool { return kind.Kind != "ResourceQuota" && kind.Kind != "Event" }

// Watch takes note of a change in the server.
func (c *Cache) Watch(change apiserver.Change) {
	kind := change.Key.Kind
	for _, v := range []*view{c.frozen[kind], c.lagOf(kind)} {
		if v != nil {
			if len(v.missed) == 0 {
				v.since = c.server.Now
			}
			v.missed = append(v.missed, change)
		}
	}
	if c.viewOf(kind) == nil && Wakes(kind) {
		c.Events++
	}
}

func (c *Cache) lagOf(kind schema.GroupKind) *view {
	if kind == c.lag.Kind {
		return c.lagging
	}
	return nil
}

func (c *Cache) viewOf(kind schema.GroupKind) *view {
	if v := c.frozen[kind]; v != nil {
		return v
	}
	return c.lagOf(kind)
}

// Objects returns all that the cache shows, read-only.
func (c *Cache) Objects() (objects []pass.Object) {
	for _, kind := range c.server.Kinds() {
		store := &c.server.Store
		if v := c.viewOf(kind); v != nil {
			store = v.store
		}
		objects = append(objects, store.OfKind(kind)...)
	}
	return objects
}

// Missed returns the changes that the cache does not show yet.
func (c *Cache) Missed() (missed []apiserver.Change) {
	for _, kind := range c.server.Kinds() {
		if v := c.viewOf(kind); v != nil {
			missed = append(missed, v.missed...)
		}
	}
	return missed
}

// Freeze keeps a kind as the server has it now, until each Freeze of it has had its Release.
func (c *Cache) Freeze(kind schema.GroupKind) {
	if c.frozen[kind] == nil {
		c.frozen[kind] = &view{store: c.server.Clone()}
	}
	c.frozen[kind].holds++
}

// Release ends a Freeze.
func (c *Cache) Release(kind schema.GroupKind) {
	v := c.frozen[kind]
	if v.holds--; v.holds == 0 {
		delete(c.frozen, kind)
		c.Events += len(v.missed)
		if kind == c.lag.Kind {
			c.CatchUp() // a cache never goes back
		}
	}
}

// StartLag begins a lag, unless one has begun.
func (c *Cache) StartLag(lag Lag) {
	if c.lagging == nil {
		c.lag, c.lagging = lag, &view{store: c.server.Clone()}
	}
}

// Lags reports whether the lagging kind is behind, and if so until when.
func (c *Cache) Lags() (until time.Time, behind bool) {
	if c.lagging == nil || len(c.lagging.missed) == 0 {
		return time.Time{}, false
	}
	return c.lagging.since.Add(c.lag.For), true
}

// Deliver shows the lagging kind's next change, or all of them, as its Lag says.
func (c *Cache) Deliver() {
	if c.lag.For > 0 {
		c.CatchUp()
		return
	}
	c.lagging.store.Apply(c.lagging.missed[0])
	c.lagging.missed = c.lagging.missed[1:]
	c.Events++
}

// CatchUp brings the lagging kind up to date. It falls behind again with its next change.
func (c *Cache) CatchUp() {
	if _, behind := c.Lags(); behind {
		c.lagging = &view{store: c.server.Clone()}
		c.Events++
	}
}
