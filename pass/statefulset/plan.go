package statefulset

// This file is one pass, in order. Each function reports whether the next can go on. One that has added a step or a
// need to the plan says no, since what follows is to be decided from the answer.

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/claims"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/partition"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/replace"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Plan is the planner of the pass.
func (k *keeper) Plan(p *plan.Plan, held string, confirm bool) {
	s := k.observe(p, held)
	k.last, p.Basis = s, append(p.Basis, s.Record.Entry, s.Entry)
	if !isOurs(k, s, confirm) || !replace.Advance(s, func(over *appsv1.StatefulSet) *appsv1.StatefulSet { return wantedOver(k, s, over) }) || !exists(k, s) {
		return
	}
	written := k.Retiring && retire(s) || !k.Retiring && update(k, s)
	if p.Busy() || !s.Record.Usable(p) || !replace.Tidy(s) || p.Busy() || !arePodsKnown(s) {
		return
	}
	if rollPods(k, s, written) && !p.Busy() && plan.Worst(p.Findings) == nil {
		claims.ReadUnseen(s)
	}
}

// isOurs makes sure that the pass may write the set and its record, and has them controlled by the owner.
func isOurs(k *keeper, s *sts.Set, confirm bool) bool {
	p, owner := s.Plan, &k.View.Owner
	if (confirm || s.Live == nil || s.Replacement() != nil || !owner.Alive()) && !p.Need(p.Basis...) {
		return false
	}
	switch {
	case s.Entry.Exists() && !object.MayWrite(p, &s.Spec):
	case s.Entry.Exists() && s.Live == nil:
		p.Block(s.Entry, pass.ReasonRefused, "it cannot be read as a StatefulSet", plan.Later)
	case !owner.Alive():
		if replace.Rescue(s); owner.Deleting() {
			p.Wait(s.Entry, pass.ReasonOwnerDeleting, "its owner is being deleted", 0)
		} else {
			p.Stale(s.Entry, "its owner has been deleted since it was read")
		}
	case s.Live != nil && s.Live.DeletionTimestamp == nil && !owner.Controls(s.Live) && !k.Retiring:
		object.TakeOver(p, &s.Spec)
	case confirm && !p.Need(slices.Concat(sts.PodEvidence(s), sts.ClaimEvidence(s))...):
	case s.Record.Orphaned:
		memory := s.Record.Memory
		memory.Replacement, memory.Replaced = replace.Inherit(s), nil // a restore gives each pod a new UID without replacing it
		step := s.Record.Store(k.View, memory)
		return !p.Try(step) && step.Answer().IsRefusal()
	default:
		return true
	}
	return false
}

// exists reports whether there is a set that stays, and otherwise plans to create it.
func exists(k *keeper, s *sts.Set) bool {
	switch {
	case s.Live == nil && k.Retiring:
	case s.Live == nil && (!s.Record.Unreadable || s.Record.Usable(s.Plan)): // it may hold the set
		if s.Held != "" || noteRestarts(k, s) {
			create(k, s)
		}
	case s.Live == nil:
	case s.Live.DeletionTimestamp != nil:
		claims.ReportDeleting(s)
		s.Plan.Wait(s.Entry, ReasonTerminating, "it is being deleted, and will be made anew", plan.Poll)
	default:
		return true
	}
	return false
}

// update plans the writes to the set and its claims, and reports whether the set has all of Desired that it can get.
func update(k *keeper, s *sts.Set) (written bool) {
	p := s.Plan
	if !noteAdmission(s) || !noteRestarts(k, s) {
		return false
	}
	var change replace.Change
	if s.Held != "" || partition.PinCurrent(s) {
		set := wanted(k, s)
		if last, ok := s.Last.Desired.(*appsv1.StatefulSet); ok && equal.Values(last, set) {
			set = last
		}
		s.Spec.Desired, s.Typed = set, s.Live
		var immutable specdiff.Diff
		written, immutable = object.Keep(p, &s.Spec)
		if k.spec.Last = s.Last; !p.Busy() && len(immutable) > 0 {
			change.Recreated = recreated(k, s, immutable)
		}
	}
	if p.Busy() {
		return false
	}
	claims.ReportDeleting(s)
	change.Sizes = claims.Grow(s)
	if written && s.Held == "" && !p.Busy() && (len(change.Sizes) > 0 || change.Recreated != nil) && s.Record.Usable(p) {
		replace.Begin(s, change)
	}
	return written
}

// arePodsKnown reports whether the pods that the pass sees are the set's, as its controller knows them.
func arePodsKnown(s *sts.Set) bool {
	p := s.Plan
	if !s.Observed() {
		f := plan.Finding{Severity: plan.Pending, Subject: s.Entry, Reason: ReasonUnobserved, Requeue: plan.Poll}
		if f.Message = "the StatefulSet controller has yet to see its latest spec"; len(s.Pods) == 0 {
			f.Severity = plan.Unhealthy
		}
		p.Find(f)
		return false
	}
	unadopted := func(pod roll.Pod) bool { return !s.Controls(pod.Pod) }
	if (sts.MayMislead(s) || slices.ContainsFunc(s.Pods, unadopted)) && !p.Need(slices.Concat(p.Basis, sts.PodEvidence(s))...) {
		return false
	}
	if len(s.Pods) > 0 && !slices.ContainsFunc(s.Pods, func(pod roll.Pod) bool { return pod.Entry.Cached != nil }) &&
		(s.Live.Status.ReadyReplicas > 0 || p.View.Now.Sub(s.Pods[0].CreationTimestamp.Time) > plan.Later) {
		p.Notice(s.Entry, ReasonNotListed, "the operator's cache shows none of its pods. List them for the pass, with their claims and revisions", plan.Poll)
	}
	if i := slices.IndexFunc(s.Pods, unadopted); i >= 0 {
		p.Wait(s.Pods[i].Entry, ReasonUnobserved, "it has yet to be adopted", plan.Poll)
		return false
	}
	if !sts.IsSmall(s) && sts.Disagrees(s) {
		waitForCounts(s)
		return false
	}
	return true
}

func waitForCounts(s *sts.Set) {
	status := &s.Live.Status
	s.Plan.Wait(s.Entry, ReasonUnobserved, fmt.Sprintf("the StatefulSet controller counts other pods than the operator sees: %d, with %d ready and %d up to date",
		status.Replicas, status.ReadyReplicas, status.UpdatedReplicas), plan.Poll)
}

// rollPods plans the scale-down and the update of the pods, and reports whether they are at rest. While the set is not
// written it only ends what has begun.
func rollPods(k *keeper, s *sts.Set, written bool) (resting bool) {
	p, mayBegin := s.Plan, written && s.Held == ""
	// Where an option or a webhook keeps the strategy from the pass, Kubernetes does the rolling.
	updates := mayBegin && !k.Retiring && (s.Live.Spec.UpdateStrategy.Type == sts.OnDelete || s.Partition() > 0)
	if updates && (!partition.Move(s) || !partition.Relabel(s)) {
		return false
	}
	c := &controller{keeper: k, Set: s}
	r := roll.Request{
		Strategy: s.Strategy(), Replicas: sts.RangeOf(s.Live).Len(), Pods: s.Pods, Update: s.Live.Status.UpdateRevision,
		State: s.Record.Memory.State, InOrder: partition.Gated(s), Controller: c, Choices: &k.choices,
	}
	r.Strategy.Paused = !updates && !r.Strategy.OnDelete
	k.choices.Resize.Soak = max(k.request.Resize.Soak, r.Strategy.MinReady)
	if !roll.IsSettled(&r, k.View.Now) {
		ro := roll.Assess(p, r)
		if ro == nil || !ro.Finish() {
			return false
		}
		if scaleDown(c, mayBegin); p.Busy() || !ro.Advance() {
			return false
		}
	}
	if counted := s.Live.Status.Replicas; counted != 0 && counted != r.Replicas { // a pod is left that the cache never showed
		waitForCounts(s)
		return false
	}
	if partition.Complete(s); p.Busy() {
		return false
	}
	return forgetRollout(s)
}

// forgetRollout drops from the record what only outdated pods have needed.
func forgetRollout(s *sts.Set) bool {
	m := &s.Record.Memory
	isDone := func(pod roll.Pod) bool {
		return pod.Revision() == s.Live.Status.UpdateRevision && !hasOldSubdomain(s, pod)
	}
	if len(m.SameTemplates)+len(m.OldSubdomains) == 0 || s.Replacement() != nil || slices.ContainsFunc(s.Pods, func(pod roll.Pod) bool { return !isDone(pod) }) {
		return true
	}
	return s.Plan.Need(sts.PodEvidence(s)...) && s.Remember(func(m *sts.Memory) { m.SameTemplates, m.OldSubdomains = nil, nil })
}
