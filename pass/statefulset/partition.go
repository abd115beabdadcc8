package statefulset

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// This file is used while Desired has a partition. Under OnDelete the StatefulSet controller would rebuild an evicted
// pod at the update revision, also below the partition. So the live set has RollingUpdate, and a partition of the
// pass's own: it starts above all pods, where the controller rolls none, and comes down as they are updated.

// closedPartition is the partition under which the controller replaces no pod.
func (p *run) closedPartition(set *appsv1.StatefulSet) int32 {
	return max(partitionOf(p.desired), replicasOf(set), p.span(set))
}

// closedForUpdate is closedPartition for a set that is about to get Desired. A partition counts from the first
// ordinal, so it has to rise by as much as that falls.
func (p *run) closedForUpdate(set *appsv1.StatefulSet) int32 {
	return max(partitionOf(p.desired), max(replicasOf(set), p.span(set))+max(startOf(set)-startOf(p.desired), 0))
}

// keptPartition is the live partition for a write that leaves the template alone.
func (p *run) keptPartition() int32 {
	if partitionOf(p.live) == 0 {
		return p.closedPartition(p.live)
	}
	return max(partitionOf(p.desired), partitionOf(p.live))
}

// pinCurrentRevision makes status.currentRevision, which pods below the partition are rebuilt from, the revision
// that they have. Under OnDelete the controller lets it fall behind.
func (p *run) pinCurrentRevision() bool {
	if partitionOf(p.desired) == 0 || len(p.pods) == 0 || !p.observed() && partitionOf(p.live) > 0 {
		return true
	}
	below := p.pods
	if i := slices.IndexFunc(below, func(m member) bool { return m.ordinal-startOf(p.live) >= partitionOf(p.desired) }); i >= 0 {
		below = below[:i]
	}
	if len(below) == 0 && p.live.Spec.UpdateStrategy.Type == onDelete {
		below = p.pods[:1]
	}
	if len(below) == 0 || below[0].revision() == "" ||
		slices.ContainsFunc(below, func(m member) bool { return m.revision() == p.live.Status.CurrentRevision }) {
		return true
	}
	// A revision that is gone would not stay in the status.
	if template, lost := p.template(below[0].revision()); template == nil {
		return lost
	}
	verdict := p.patchSet("status", object{"status": object{"currentRevision": below[0].revision()}},
		"PinRevision", "A pod below the partition must come back at revision "+below[0].revision()+".")
	return verdict == journal.Done
}

// gated reports whether a deleted pod comes back updated only once the live partition has come down to it.
func (p *run) gated() bool {
	return partitionOf(p.desired) > 0 && p.live.Status.CurrentRevision != p.live.Status.UpdateRevision
}

// lowestPartition returns how far the live partition can come down without the controller deleting a pod that the
// pass has not chosen. deleted names the pods that it has.
func (p *run) lowestPartition(deleted map[string]bool) int32 {
	if !p.gated() {
		return p.closedPartition(p.live) // so that it holds when someone else changes the template
	}
	unsure := map[string]bool{}
	for _, step := range p.record.Pending.Steps {
		unsure[step.Name] = true
	}
	lowest, start := replicasOf(p.live), startOf(p.live)
	for _, m := range slices.Backward(p.pods) {
		index := m.ordinal - start
		if !inRange(p.live, m.ordinal) {
			continue
		}
		// A pod that the cache lacks may be an outdated one, unless the partition is below it already.
		if lowest = min(lowest, max(index+1, partitionOf(p.live))); lowest > index+1 {
			break
		}
		_, resizing := m.Annotations[marker.Annotation]
		updated := m.revision() == p.live.Status.UpdateRevision && !resizing && !unsure[m.Name]
		if !updated && !deleted[m.Name] && m.DeletionTimestamp == nil {
			return max(lowest, partitionOf(p.desired))
		}
		lowest = index
	}
	return max(min(lowest, partitionOf(p.live)), partitionOf(p.desired))
}

// holdOutOfOrder returns the veto against a deletion that the live partition cannot come down to. A resize keeps the same
// order, since it may end in a deletion.
func (p *run) holdOutOfOrder() func(rollout.Member, []string) string {
	highestHeld := int32(-1) // it holds all below it, which saves a search for each
	return func(m rollout.Member, ahead []string) string {
		if m.Broken && m.Revision != p.live.Status.CurrentRevision {
			return "" // it is better off at either revision
		}
		if m.Ordinal > highestHeld {
			deleted := map[string]bool{m.Name: true}
			for _, name := range ahead {
				deleted[name] = true
			}
			if p.lowestPartition(deleted) <= m.Ordinal-startOf(p.live) {
				return ""
			}
			highestHeld = m.Ordinal
		}
		return "under a partition, pods are updated from the highest ordinal down"
	}
}

// movePartition sets the live partition for the steps of a plan, and returns those that can be sent now. A deletion
// waits until the controller has seen the partition, and the controller mostly makes it first.
func (p *run) movePartition(steps []rollout.Step) []rollout.Step {
	if partitionOf(p.desired) == 0 {
		return steps
	}
	deleted := map[string]bool{}
	for _, step := range steps {
		deleted[step.Name] = step.Action == rollout.Delete
	}
	gated, seen := p.gated(), partitionOf(p.live)
	if partition := p.lowestPartition(deleted); partition != seen {
		strategy := appsv1.StatefulSetUpdateStrategy{Type: rollingUpdate, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}}
		patch := object{"spec": object{"updateStrategy": strategy}}
		if p.patchSet("", patch, "MovePartition", "The live partition follows the pods that are updated.") != journal.Done {
			return nil
		}
		p.journal.Requeue(journal.AfterStale)
	}
	return slices.DeleteFunc(slices.Clone(steps), func(step rollout.Step) bool {
		index := step.Ordinal - startOf(p.live)
		return gated && step.Action == rollout.Delete && index < seen && index >= partitionOf(p.live)
	})
}
