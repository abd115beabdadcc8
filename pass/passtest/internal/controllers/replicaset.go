package controllers

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

func syncReplicaSet(c *client, set *appsv1.ReplicaSet) bool {
	pods, changed := adopt(c, set, selectedBy[*corev1.Pod](set.Spec.Selector))
	pods = slices.DeleteFunc(pods, isInactive)
	if changed || set.DeletionTimestamp == nil && scalePods(c, pods, *set.Spec.Replicas, func() *corev1.Pod { return podFrom(set, &set.Spec.Template) }) {
		return true
	}
	status := appsv1.ReplicaSetStatus{ObservedGeneration: set.Generation, Replicas: int32(len(pods)), FullyLabeledReplicas: int32(len(pods))}
	for _, pod := range pods {
		status.ReadyReplicas += count(apiserver.Ready(pod))
		status.AvailableReplicas += count(c.isAvailable(pod, set.Spec.MinReadySeconds))
	}
	return !same(status, set.Status) && update(c, set, "status", func(s *appsv1.ReplicaSet) { s.Status = status })
}

func isInactive(pod *corev1.Pod) (inactive bool) {
	return pod.DeletionTimestamp != nil || apiserver.Ended(pod)
}

// scalePods creates or deletes one pod. One that is not ready goes first, and otherwise the newest.
func scalePods(c *client, active []*corev1.Pod, wanted int32, newPod func() *corev1.Pod) bool {
	switch have := int32(len(active)); {
	case have < wanted:
		return c.create(newPod())
	case have == wanted || have == 0:
		return false
	}
	if at := slices.IndexFunc(active, func(pod *corev1.Pod) bool { return !apiserver.Ready(pod) }); at >= 0 {
		return c.delete(active[at])
	}
	return c.delete(active[len(active)-1])
}
