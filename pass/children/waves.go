package children

// This file decides what a child's health means for Ready and for the waves after it.

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// grace is how long a new child that shows no status holds its wave, for a controller to find it.
const grace = 30 * time.Second

// judge gives the health of a child that is as desired.
func (s *set) judge(c *child) verdict {
	status, err := health.Of(c.live.Object, c.Health...)
	if err != nil {
		return s.unusable(c, err)
	}
	// The answer to a write has the status from before it, which not every kind lets one tell.
	if c.changed && status.State == health.Healthy && status.Reason != health.ReasonExists && templatePath(c.kind) != nil {
		s.Requeue(afterChange)
		status = health.Status{State: health.Progressing, Reason: health.ReasonUnobserved, Message: "it has just been changed"}
	}
	return verdict{Status: status, asDesired: true}
}

// record turns a verdict into the child's share in Ready, and its hold on later waves.
func (s *set) record(c *child, v verdict) {
	*c.standing = ChildStatus{Status: v.Status, Ready: v.State == health.Healthy}
	c.holdsWave, c.judged = !c.standing.Ready, v.asDesired
	if c.standing.Ready || !v.asDesired {
		return
	}
	if c.tie != tieOwned {
		s.Requeue(afterUnwatched)
	}
	switch {
	case c.AwaitStatus:
	case v.Reason == health.ReasonNoStatus, v.Reason == health.ReasonNoAddress && c.kind.GroupKind() == ingressKind:
		left := s.graceLeft(c)
		c.standing.Ready, c.holdsWave = true, left > 0
		if c.Wave < s.children[len(s.children)-1].Wave {
			s.Requeue(left)
		}
	case v.Reason == health.ReasonUnbound:
		c.holdsWave = s.bindsAtOnce(c)
	case v.Reason == health.ReasonFileSystemResizePending:
		c.holdsWave = false
	}
}

func (s *set) graceLeft(c *child) time.Duration {
	created := c.live.GetCreationTimestamp()
	if created.IsZero() || s.request.Now.IsZero() {
		return 0
	}
	return min(grace, created.Add(grace).Sub(s.request.Now))
}

// bindsAtOnce reports whether Live shows that a claim does not wait for its first consumer.
func (s *set) bindsAtOnce(c *child) bool {
	if c.kind.GroupKind() != claimKind {
		return false
	}
	claim, err := view[corev1.PersistentVolumeClaim](c.live.Object)
	if err != nil {
		return false
	}
	if s.classes == nil {
		s.classes = map[string]bool{}
		for _, o := range s.live {
			if o.kind.GroupKind() == storageClassKind && !o.partial() {
				class, err := view[storagev1.StorageClass](o.Object)
				s.classes[o.GetName()] = err == nil && ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer
			}
		}
	}
	return s.classes[ptr.Deref(claim.Spec.StorageClassName, "")]
}

// A gate stands between the waves that have had their turn and the next.
type gate struct {
	lower     []*child
	confirmed int    // how many of lower the server has vouched for
	holder    *child // the first that holds the wave
}

func (g *gate) close(lower []*child) {
	for _, c := range lower[len(g.lower):] {
		if g.holder == nil && c.holdsWave {
			g.holder = c
		}
	}
	g.lower = lower
}

// held says why the child must not be written now, if so. It asks the server about the children that the write
// rests on, since a cache that lags shows them healthy for a state that they have left.
func (s *set) held(c *child) (verdict, bool) {
	g := &s.gate
	for ; g.holder == nil && g.confirmed < len(g.lower); g.confirmed++ {
		if lower := g.lower[g.confirmed]; !s.confirm(lower) {
			g.holder = lower
		}
	}
	holder := g.holder
	for _, in := range c.inputs {
		if holder == nil && (in.child.unsure || !s.confirm(in.child)) {
			holder = in.child
		}
	}
	if holder == nil {
		return verdict{}, false
	}
	c.unsure = true
	return waiting(pass.ReasonWaiting, fmt.Sprintf("it waits for %s", holder)), true
}

// confirm reports whether the server agrees with what this pass has concluded of a child from the cache.
func (s *set) confirm(c *child) bool {
	cached := c.live
	if _, answered := s.refresh(c); !answered {
		return false
	}
	agrees := cached.exists() == c.live.exists()
	if agrees && cached.exists() && cached.GetResourceVersion() != c.live.GetResourceVersion() {
		// Many controllers write a status all the time, which must not hold a wave.
		agrees = cached.GetUID() == c.live.GetUID() && cached.GetGeneration() == c.live.GetGeneration() && cached.GetGeneration() > 0 &&
			c.differsAsMuch(cached)
		if agrees && c.Keeper == nil {
			agrees = s.judge(c).State == c.standing.State
		}
	}
	if !agrees {
		c.unsure = true
		s.Requeue(journal.AfterStale)
	}
	return agrees
}

// differsAsMuch reports whether live differs from desired just as an earlier copy does. The generation does not
// tell that, since it leaves out the metadata.
func (c *child) differsAsMuch(earlier object) bool {
	diff, err := specdiff.Compare(c.desired, earlier.Object, c.options...)
	return err == nil && c.compare() == nil && slices.Equal(diff, c.diff)
}
