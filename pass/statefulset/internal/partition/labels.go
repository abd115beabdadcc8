package partition

// This file lets the live partition pass a pod that is not updated yet. The pod gets the update revision in the label
// that the controller reads, and keeps its own in another.

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
)

func isRelabelled(pod roll.Pod) bool { return pod.Labels[roll.RevisionLabel] != "" }

// Release reports whether a pod that is deleted now comes back updated, and otherwise plans to make it so.
func Release(s *sts.Set, pod roll.Pod) bool {
	index := pod.Ordinal - sts.RangeOf(s.Live).Start
	if !Gated(s) || index >= sts.PartitionOf(s.Live) || lowest(s, pod.Name) > index && healsAnyway(s, pod, !isReady(pod)) {
		return true
	}
	if !isPassed(s, pod.Ordinal) {
		relabel(s, pod, true)
	}
	s.Plan.Wait(pod.Entry, sts.ReasonUnobserved, "it waits for the live partition to come down to it", plan.Soon)
	return false
}

func isReady(pod roll.Pod) bool {
	ready, _ := pod.Ready()
	return ready
}

// Relabel plans the labels of all pods, once the live partition is where it should be, and reports whether they have them.
//
// The controller knows two revisions. A pod that an earlier edit has brought to a third would come back from an eviction
// at the oldest, which may not be able to read its data. So the live partition passes it, and it comes back updated.
func Relabel(s *sts.Set) bool {
	status, strategy, done := &s.Live.Status, s.Strategy(), true
	for _, pod := range s.Pods {
		if !Gated(s) && !isRelabelled(pod) {
			continue
		}
		revision, shown := pod.Revision(), pod.Labels[appsv1.StatefulSetRevisionLabel]
		mayPass := Gated(s) && !roll.Spares(&strategy, pod.Ordinal) && revision != "" && (revision != status.UpdateRevision || pod.Resizing())
		passed := mayPass && (revision != status.CurrentRevision && revision != status.UpdateRevision || isRelabelled(pod) && shown == status.UpdateRevision)
		if pod.DeletionTimestamp == nil && (passed && shown != status.UpdateRevision || !passed && isRelabelled(pod)) {
			done = false
			relabel(s, pod, passed)
		}
	}
	return done
}

func relabel(s *sts.Set, pod roll.Pod, passed bool) {
	labels := sts.Content{appsv1.StatefulSetRevisionLabel: pod.Revision(), roll.RevisionLabel: nil}
	if passed {
		labels = sts.Content{appsv1.StatefulSetRevisionLabel: s.Live.Status.UpdateRevision, roll.RevisionLabel: cmp.Or(pod.Revision(), "unknown")}
	}
	patch := sts.Content{"metadata": sts.Content{"resourceVersion": pod.ResourceVersion, "labels": labels}}
	s.Plan.Do(plan.Step{Target: pod.Entry, Name: "relabel", Repeats: true, Independent: true, Call: pass.Call{
		Verb: pass.Patch, PatchType: types.MergePatchType, Patch: observe.JSON(patch),
		Reason: "Relabel", Message: "the labels of " + pod.Entry.String() + " decide which revision it comes back at",
	}})
}
