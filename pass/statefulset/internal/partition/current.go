package partition

// This file keeps status.currentRevision right. The controller makes the pods below a partition from it, and lets it
// fall behind under OnDelete.

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

// PinCurrent plans to make the current revision that of the pods below the partition, and reports whether the set may be written.
func PinCurrent(s *sts.Set) bool {
	pod, found := pinned(s)
	if !found || pod.Revision() == "" || pod.Revision() == s.Live.Status.CurrentRevision {
		return s.Record.Memory.LostRevision == "" || s.Remember(func(m *sts.Memory) { m.LostRevision = "" })
	}
	revision := pod.Revision()
	if s.Revision(revision).Exists() || revision != s.Record.Memory.LostRevision {
		template, lost := s.Template(revision)
		if template != nil {
			step := s.Patch("status", sts.Content{"status": sts.Content{"currentRevision": revision}},
				"PinRevision", "a pod below the partition must come back at revision "+revision)
			step.RestsOn = sts.PodEvidence(s)
			s.Plan.Do(step)
		}
		if !lost || !s.Remember(func(m *sts.Memory) { m.LostRevision = revision }) {
			return false
		}
	}
	s.Plan.Notice(pod.Entry, roll.ReasonRevisionLost, "its revision "+revision+" is gone or cannot be read, so it would come back updated "+
		"if it were evicted, although it is below the partition. Restore that ControllerRevision, or lower the partition", 0)
	return true
}

// pinned returns the pod whose revision is to be the current one: the one that is about to be made again, or else the lowest.
func pinned(s *sts.Set) (roll.Pod, bool) {
	rolling := sts.PartitionOf(s.Live) > 0
	if s.Partition() == 0 || len(s.Pods) == 0 || rolling && !s.Observed() {
		return roll.Pod{}, false
	}
	inRange := sts.RangeOf(s.Live)
	spared := sts.Range{Start: inRange.Start, End: inRange.Start + min(s.Partition(), inRange.Len())}
	below := slices.DeleteFunc(slices.Clone(s.Pods), func(pod roll.Pod) bool { return !spared.Has(pod.Ordinal) })
	switch going := slices.IndexFunc(below, func(pod roll.Pod) bool { return pod.DeletionTimestamp != nil }); {
	case going >= 0:
		return below[going], true
	case rolling && len(below) < int(spared.Len()): // the revision that it had has been pinned while it was going
		return roll.Pod{}, false
	case len(below) > 0:
		return below[0], true
	}
	return s.Pods[0], s.Live.Spec.UpdateStrategy.Type == sts.OnDelete
}

// Complete plans to make the update revision the current one, once all pods have it.
func Complete(s *sts.Set) {
	status := &s.Live.Status
	outdated := func(pod roll.Pod) bool { return pod.Revision() != status.UpdateRevision }
	if s.Live.Spec.UpdateStrategy.Type != sts.OnDelete || status.CurrentRevision == status.UpdateRevision || slices.ContainsFunc(s.Pods, outdated) {
		return
	}
	step := s.Patch("status", sts.Content{"status": sts.Content{"currentRevision": status.UpdateRevision, "currentReplicas": len(s.Pods)}},
		"CompleteRollout", "all pods have revision "+status.UpdateRevision)
	step.RestsOn = sts.PodEvidence(s)
	s.Plan.Try(step)
}
