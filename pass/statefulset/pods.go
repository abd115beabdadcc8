package statefulset

// This file tells package roll what is particular to a StatefulSet.

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/claims"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/partition"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// A controller is a roll.Controller for one plan.
type controller struct {
	keeper *keeper
	*sts.Set

	staying *sts.Range // once someone has asked
	group   *group     // likewise
}

func (c *controller) Locate(pod string) (*observe.Entry, int32) {
	ordinal, _ := sts.OrdinalOf(pod)
	return c.PodEntry(ordinal), ordinal
}

func (c *controller) Missing() *observe.Entry {
	inRange := sts.RangeOf(c.Live)
	for ordinal := inRange.Start; ordinal < inRange.End; ordinal++ {
		if _, exists := c.Pod(ordinal); !exists {
			return c.PodEntry(ordinal)
		}
	}
	return nil
}

func (c *controller) Template(revision string) (*corev1.PodTemplateSpec, bool) {
	template, lost := c.Set.Template(revision)
	if update := c.Live.Status.UpdateRevision; revision != update && len(c.Record.Memory.SameTemplates) > 0 {
		to, _ := c.Set.Template(update)
		template = c.Record.Memory.Equated(template, to)
	}
	return template, lost
}

func (c *controller) NewPod(old *corev1.Pod, template *corev1.PodTemplateSpec) *corev1.Pod {
	ordinal, _ := sts.OrdinalOf(old.Name)
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: old.Namespace, Name: old.Name, Annotations: template.Annotations, Finalizers: template.Finalizers,
		OwnerReferences: []metav1.OwnerReference{c.AsController()},
		Labels: labels.Merge(template.Labels, labels.Set{
			appsv1.StatefulSetRevisionLabel: c.Live.Status.UpdateRevision, appsv1.StatefulSetPodNameLabel: old.Name, appsv1.PodIndexLabel: strconv.Itoa(int(ordinal)),
		}),
	}}
	pod.Spec.Hostname, pod.Spec.Subdomain = old.Name, c.Live.Spec.ServiceName
	for _, claim := range c.Live.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + old.Name},
		}})
	}
	return pod
}

func (c *controller) Restart(pod roll.Pod) string { return whyRestart(c.keeper, c.Set, pod) }

func (c *controller) Leaves(ordinal int32) bool {
	if c.staying == nil {
		stay := targetRange(c.keeper, c.Set, c.Live)
		c.staying = &stay
	}
	return !c.staying.Has(ordinal) && scalesDownItself(c.keeper, c.Set)
}

func (c *controller) Hold(turn roll.Turn) *plan.Finding {
	if turn.Serving && !turn.Begun && isRemoving(c) {
		return roll.Held(turn.Pod, string(rollout.ReasonOrder), "it waits: the set is scaled down first")
	}
	if hold := claims.Hold(c.Set, turn.Ordinal); hold != nil && turn.Kind == roll.Replace {
		return hold
	}
	if hold := partition.Hold(c.Set, turn); hold != nil {
		return hold
	}
	return groupOf(c).hold(turn)
}

func (c *controller) Evidence(turn roll.Turn) []*observe.Entry {
	evidence := slices.Concat(c.Plan.Basis, sts.PodEvidence(c.Set))
	if turn.Kind == roll.Replace {
		evidence = append(evidence, c.ClaimEntries(turn.Ordinal)...)
	}
	if turn.Serving {
		evidence = append(evidence, groupOf(c).evidence()...)
	}
	return evidence
}

func (c *controller) Release(pod roll.Pod) bool { return partition.Release(c.Set, pod) }

func (c *controller) Remember(state roll.State) bool {
	return c.Set.Remember(func(m *sts.Memory) { m.State = state })
}
