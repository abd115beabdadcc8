package sts

// This file says how the pass makes sure of the pods, of which it can ask the server only one by one.

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// MaxReads is the most pods of one set that a pass reads from the server. Beyond that it holds the cache to the counts
// in the set's status.
const MaxReads = 64

// IsSmall reports whether the pass reads all of a set's pods when it has to be sure of them.
func IsSmall(s *Set) bool {
	return max(int(RangeOf(s.Latest()).Len()), len(s.Pods), int(s.Latest().Status.Replicas)) <= MaxReads
}

// Ordinals returns those that have a pod or should, and whose pod is worth reading: all of a small set, and of a larger
// one the first that the cache lacks.
func Ordinals(s *Set) (ordinals []int32) {
	small, inRange := IsSmall(s), RangeOf(s.Latest())
	for _, pod := range s.Pods {
		if small || pod.Entry.Cached == nil {
			ordinals = append(ordinals, pod.Ordinal)
		}
	}
	for ordinal := inRange.Start; ordinal < inRange.End && (small || len(ordinals) < MaxReads); ordinal++ {
		if _, exists := s.Pod(ordinal); !exists {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}

// PodEvidence returns the entries of those pods.
func PodEvidence(s *Set) (entries []*observe.Entry) {
	for _, ordinal := range Ordinals(s) {
		entries = append(entries, s.PodEntry(ordinal))
	}
	return entries
}

// ClaimEvidence returns the entries of their claims.
func ClaimEvidence(s *Set) (entries []*observe.Entry) {
	for _, ordinal := range Ordinals(s) {
		entries = append(entries, s.ClaimEntries(ordinal)...)
	}
	return entries
}

// CountsPods reports whether a status has the counts by readiness and revision.
func CountsPods(status *appsv1.StatefulSetStatus) bool {
	return status.ReadyReplicas+status.CurrentReplicas+status.UpdatedReplicas > 0
}

// Updated counts the pods that the StatefulSet controller takes to be up to date.
func Updated(s *Set) (n int32) {
	for _, pod := range s.Pods {
		if pod.DeletionTimestamp == nil && pod.Labels[appsv1.StatefulSetRevisionLabel] == s.Live.Status.UpdateRevision {
			n++
		}
	}
	return n
}

func ready(s *Set) (n int32) {
	for _, pod := range s.Pods {
		if is, _ := pod.Ready(); is {
			n++
		}
	}
	return n
}

// Disagrees reports whether the status of a set that is observed tells of other pods, or worse ones, than the pass sees.
func Disagrees(s *Set) bool {
	status := &s.Live.Status
	return status.Replicas != 0 && int(status.Replicas) != len(s.Pods) ||
		CountsPods(status) && (status.ReadyReplicas < ready(s) || status.UpdatedReplicas < Updated(s))
}

// MayMislead reports whether that could make the pass call the set ready, or wait for a pod that is there. A disruption
// asks the server in any case.
func MayMislead(s *Set) bool {
	return Disagrees(s) && (int(s.Live.Status.Replicas) > len(s.Pods) || ready(s) >= RangeOf(s.Live).Len())
}
