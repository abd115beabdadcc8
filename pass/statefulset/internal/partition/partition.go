// Package partition plans for a set whose Desired has a partition.
//
// Under OnDelete the StatefulSet controller would make an evicted pod from the update revision, also below the
// partition. So the live set has RollingUpdate, and a partition of the pass's own. That starts above all pods, and comes
// down past a pod only once the pod's label names the update revision. The controller thus never replaces one itself.
package partition

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// Closed is the partition under which the controller replaces no pod, for a set that is about to start at an ordinal. A
// partition counts from the first ordinal, so it has to rise by as much as that falls.
func Closed(s *sts.Set, set *appsv1.StatefulSet, start int32) int32 {
	have := sts.RangeOf(set)
	return max(s.Partition(), max(have.Len(), s.Span(have.Start), set.Status.Replicas)+max(have.Start-start, 0))
}

// Kept is the live partition for a write that leaves the template and the ordinals alone.
func Kept(s *sts.Set) int32 {
	if sts.PartitionOf(s.Live) == 0 {
		return Closed(s, s.Live, sts.RangeOf(s.Live).Start)
	}
	return max(s.Partition(), sts.PartitionOf(s.Live))
}

// Strategy returns the live update strategy, which leaves the rolling to the pass.
func Strategy(s *sts.Set, partition int32) appsv1.StatefulSetUpdateStrategy {
	if s.Partition() == 0 {
		return appsv1.StatefulSetUpdateStrategy{Type: sts.OnDelete}
	}
	return appsv1.StatefulSetUpdateStrategy{Type: sts.RollingUpdate, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}}
}

// Gated reports whether a deleted pod comes back updated only once the live partition has come down to it.
func Gated(s *sts.Set) bool {
	return s.Partition() > 0 && s.Live.Status.CurrentRevision != s.Live.Status.UpdateRevision
}

// isPassed reports whether the live partition may be at or below an ordinal without the controller replacing its pod,
// and without a pod that is on its way back skipping its turn.
func isPassed(s *sts.Set, ordinal int32) bool {
	pod, exists := s.Pod(ordinal)
	if exists && pod.Labels[appsv1.StatefulSetRevisionLabel] == s.Live.Status.UpdateRevision {
		// A resize ends with a new label, unless the pod has its revision in another.
		return isRelabelled(pod) || !pod.Resizing() && !isResizePending(s, pod)
	}
	if !exists || pod.DeletionTimestamp != nil {
		return !sts.RangeOf(s.Live).Has(ordinal) || ordinal-sts.RangeOf(s.Live).Start >= sts.PartitionOf(s.Live)
	}
	return false
}

func isResizePending(s *sts.Set, pod roll.Pod) bool {
	return slices.ContainsFunc(s.Record.Memory.Pending.Steps, func(step rollout.PendingStep) bool {
		return step.UID == pod.UID && step.From == pod.Revision()
	})
}

// lowest returns how far the live partition can come down, if the pods that are named count as passed. It looks at those
// beyond the replicas too, since a scale-down may be taken back.
func lowest(s *sts.Set, passed ...string) int32 {
	inRange := sts.RangeOf(s.Live)
	partition := max(inRange.Len(), s.Span(inRange.Start))
	for ; partition > s.Partition(); partition-- {
		ordinal := inRange.Start + partition - 1
		if pod, exists := s.Pod(ordinal); !isPassed(s, ordinal) && (!exists || !slices.Contains(passed, pod.Name)) {
			break
		}
	}
	return max(partition, s.Partition())
}

// Move plans to set the live partition, and reports whether it is where it should be.
func Move(s *sts.Set) bool {
	have, want := sts.PartitionOf(s.Live), Closed(s, s.Live, sts.RangeOf(s.Live).Start) // so that it holds when someone else changes the template
	if Gated(s) {
		want = lowest(s)
	}
	switch status := &s.Live.Status; {
	case s.Partition() == 0, want == have, want < have && !Gated(s):
		return true
	case want < have && sts.CountsPods(status) && status.UpdatedReplicas < sts.Updated(s):
		s.Plan.Need(append(sts.PodEvidence(s), s.Entry)...)
		s.Plan.Wait(s.Entry, sts.ReasonUnobserved, "the StatefulSet controller has yet to see the labels of its pods", plan.Soon)
		return false
	}
	step := s.Patch("", sts.Content{"spec": sts.Content{"updateStrategy": Strategy(s, want)}}, "MovePartition", "the live partition follows the pods that are updated")
	step.RestsOn = sts.PodEvidence(s)
	s.Plan.Do(step)
	return false
}

// Hold says why it is not a pod's turn, or is nil. A resize keeps the order too, since it may end in a replacement.
func Hold(s *sts.Set, turn roll.Turn) *plan.Finding {
	if !Gated(s) || healsAnyway(s, turn.Pod, turn.Broken) || lowest(s, append(slices.Clone(turn.Ahead), turn.Name)...) <= turn.Ordinal-sts.RangeOf(s.Live).Start {
		return nil
	}
	return roll.Held(turn.Pod, string(rollout.ReasonOrder), "it waits: under a partition, pods are updated from the highest ordinal down")
}

// healsAnyway reports whether a pod is better off at either of the revisions that it could come back at.
func healsAnyway(s *sts.Set, pod roll.Pod, broken bool) bool {
	return broken && pod.Revision() != s.Live.Status.CurrentRevision
}
