package claims

// This file makes sure of the claims that pods mount.

import (
	"maps"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

// ReasonClaimDeleting is the reason for a claim that only its pod keeps from being deleted.
const ReasonClaimDeleting = "ClaimDeleting"

func deleting(e *observe.Entry) *plan.Finding {
	return &plan.Finding{
		Severity: plan.Blocked, Subject: e, Reason: ReasonClaimDeleting, Requeue: plan.Later,
		Message: "it has been deleted, and lasts only as long as its pod, which is therefore not replaced. " +
			"Save its data or set its volume's reclaim policy to Retain, and then delete the pod",
	}
}

// ReportDeleting adds the Problem for each claim that is being deleted under a pod that stays.
func ReportDeleting(s *sts.Set) {
	for _, template := range s.Live.Spec.VolumeClaimTemplates {
		for _, c := range s.Claims(template.Name) {
			if c.DeletionTimestamp == nil {
				continue
			}
			if pod, exists := s.Pod(c.Ordinal); exists && pod.DeletionTimestamp == nil && sts.RangeOf(s.Live).Has(c.Ordinal) {
				s.Plan.Find(*deleting(c.Entry))
			}
		}
	}
}

// Hold says why the pod with an ordinal must not be deleted, or is nil.
func Hold(s *sts.Set, ordinal int32) *plan.Finding {
	for _, e := range s.ClaimEntries(ordinal) {
		if e.Deleting() {
			return deleting(e)
		}
	}
	return nil
}

// ReadUnseen keeps Ready from resting on an absence. Every pod has its claims, so those that the cache lacks are read from
// the server. A claim neither shrinks nor goes while its pod lives, so the record notes for which pods and sizes they
// were all in order, and a cache that never shows them costs no further call. Call it for a set that is otherwise ready.
func ReadUnseen(s *sts.Set) {
	wanted := WantedSizes(s)
	var parts []string
	var unseen []*observe.Entry
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		claims := s.Claims(name)
		for _, pod := range s.Pods {
			for len(claims) > 0 && claims[0].Ordinal < pod.Ordinal {
				claims = claims[1:]
			}
			if len(claims) == 0 || claims[0].Ordinal != pod.Ordinal || claims[0].Entry.Cached == nil {
				unseen = append(unseen, s.ClaimEntry(name, pod.Ordinal))
				parts = append(parts, name, quantity.String(quantity.Stored(wanted[name])), string(pod.UID))
			}
		}
	}
	if len(unseen) == 0 {
		return
	}
	switch sum := digest.Of("", parts...); {
	case sum == s.Record.Memory.ClaimsRead:
	case len(unseen) > sts.MaxReads*len(wanted):
		s.Plan.Block(s.Entry, sts.ReasonNotListed, "the operator's cache lacks too many of its claims to read them one by one. List them for the pass", plan.Poll)
	case s.Plan.Need(unseen...):
		s.Remember(func(m *sts.Memory) { m.ClaimsRead = sum })
	}
}
