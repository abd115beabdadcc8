// Package sts gathers what has been observed of one StatefulSet, for the planners of package statefulset.
package sts

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/record"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// The reasons that several planners give.
const (
	ReasonUnobserved = "Unobserved"
	ReasonNotListed  = "NotListed"
)

// Content is a JSON object, for patches.
type Content = map[string]any

// A Set is a StatefulSet as one plan sees it.
type Set struct {
	Plan *plan.Plan
	// Spec has the set's entry, its options, whose it is and whether it is held. Its Desired is for each planner to set.
	object.Spec
	// Desired is what the caller asks for, and Live what exists, or nil. Both are read-only.
	Desired, Live *appsv1.StatefulSet
	Record        record.Record[Memory]
	// Pods are sorted by ordinal.
	Pods []roll.Pod
	// IsChild says that package children prunes the set, and so has to find what is stored beside it.
	IsChild bool

	claims map[string][]Claim
}

// Observe reads a set, its record and its pods from the plan's view.
func Observe(p *plan.Plan, spec object.Spec, desired *appsv1.StatefulSet, isChild bool) *Set {
	s := &Set{Plan: p, Spec: spec, Desired: desired, Live: observe.As[appsv1.StatefulSet](spec.Entry), IsChild: isChild}
	s.Record = record.Read(&p.View.Owner, s.Revision(RecordName(s.Entry.Name)), format(s))
	policy := *spec.Policy
	policy.Rewritten = s.Record.Memory.Rewritten
	s.Policy, s.Pods = &policy, podsOf(s)
	return s
}

// Replacement is nil unless the set is being replaced.
func (s *Set) Replacement() *Replacement { return s.Record.Memory.Replacement }

// Latest is the live set, or else the one that is to be created.
func (s *Set) Latest() *appsv1.StatefulSet {
	if s.Live == nil && s.Replacement() != nil {
		return s.Replacement().Typed()
	}
	return cmp.Or(s.Live, s.Desired)
}

// Selector is the one that the set has. Desired may have another, which it cannot be given.
func (s *Set) Selector() *metav1.LabelSelector {
	return cmp.Or(s.Latest().Spec.Selector, s.Desired.Spec.Selector)
}

// Observed reports whether the live set's status is about its spec.
func (s *Set) Observed() bool {
	return s.Live != nil && s.Live.Status.ObservedGeneration >= s.Live.Generation && s.Live.Status.UpdateRevision != "" && !s.Entry.SpecChanged()
}

// Partition is Desired's, counted from the first ordinal that the live set has.
func (s *Set) Partition() int32 {
	partition := PartitionOf(s.Desired)
	if partition == 0 || s.Live == nil {
		return partition
	}
	return partition + max(RangeOf(s.Desired).Start-RangeOf(s.Live).Start, 0)
}

// Strategy takes the update strategy from Desired, since the live set's is the pass's own, and the rest from the live set.
func (s *Set) Strategy() rollout.Strategy {
	set := cmp.Or(s.Live, s.Desired)
	strategy := rollout.Strategy{
		UpdateOnly: true, OnDelete: s.Desired.Spec.UpdateStrategy.Type == OnDelete, Partition: s.Partition(),
		StartOrdinal: RangeOf(set).Start, MinReady: time.Duration(set.Spec.MinReadySeconds) * time.Second,
	}
	if rolling := s.Desired.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		strategy.MaxUnavailable = rolling.MaxUnavailable
	}
	if set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		strategy.Mode = rollout.Parallel
	}
	return strategy
}

// Remember reports whether the record holds an edit of the memory already, and otherwise plans to store it.
func (s *Set) Remember(edit func(*Memory)) bool {
	memory := s.Record.Memory
	edit(&memory)
	return s.Record.Holds(s.Plan, memory)
}

// MarkCompanion marks the caller's own copy of an object that is stored beside a child, so that it is pruned with that.
func (s *Set) MarkCompanion(own metav1.Object, e *observe.Entry) {
	if s.IsChild {
		s.Marker.Mark(own, e.Key(), object.CompanionOf(s.Entry.Key()))
	}
}

// Patch returns the step for a merge patch that holds only for this version of the live set.
func (s *Set) Patch(subresource string, patch Content, reason, message string) plan.Step {
	patch["metadata"] = Content{"resourceVersion": s.Live.ResourceVersion}
	return plan.Step{Target: s.Entry, Name: reason, Repeats: true, ChangesSpec: subresource == "", Call: pass.Call{
		Verb: pass.Patch, Subresource: subresource, Patch: observe.JSON(patch), PatchType: types.MergePatchType, Reason: reason, Message: message,
	}}
}
