package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// schedule puts a pod on the one node, which has room for all, once its claims are bound.
func schedule(c *client, pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
		return false
	}
	switch {
	case c.has(Unschedulable, pod.Name):
		return update(c, pod, "status", func(p *corev1.Pod) {
			setCondition(c, p, corev1.PodScheduled, false, corev1.PodReasonUnschedulable)
		})
	case slices.ContainsFunc(claimNames(pod), func(name string) bool {
		claim := apiserver.Find[*corev1.PersistentVolumeClaim](c.store, pod.Namespace, name)
		return claim == nil || claim.DeletionTimestamp != nil || claim.Status.Phase != corev1.ClaimBound
	}):
		return false
	}
	return update(c, pod, "binding", func(p *corev1.Pod) {
		p.Spec.NodeName = "node"
		setCondition(c, p, corev1.PodScheduled, true, "")
	})
}
