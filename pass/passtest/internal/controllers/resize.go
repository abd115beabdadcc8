package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// resize takes two steps, as a kubelet does: it allocates the new resources, and then gives them to the containers.
func resize(c *client, pod *corev1.Pod) {
	due := map[*corev1.ContainerStatus]corev1.Container{}
	allocated := apiserver.Condition(&pod.Status, corev1.PodResizeInProgress) != nil
	for _, container := range apiserver.Containers(&pod.Spec) {
		status := statusOf(pod.Status.ContainerStatuses, container.Name)
		if status == nil {
			status = statusOf(pod.Status.InitContainerStatuses, container.Name)
		}
		if status != nil && status.Resources != nil && (!same(status.Resources, &container.Resources) || !same(status.AllocatedResources, container.Resources.Requests)) {
			due[status] = container
			allocated = allocated && same(status.AllocatedResources, container.Resources.Requests)
		}
	}
	var remains corev1.PodConditionType
	switch {
	case len(due) == 0:
	case c.has(InfeasibleResize, pod.Name):
		remains = corev1.PodResizePending
		setCondition(c, pod, remains, true, corev1.PodReasonInfeasible)
	case c.has(DeferredResize, pod.Name):
		remains = corev1.PodResizePending
		setCondition(c, pod, remains, true, corev1.PodReasonDeferred)
	case !allocated:
		remains = corev1.PodResizeInProgress
		setCondition(c, pod, remains, true, "")
		for status, container := range due {
			status.AllocatedResources = container.Resources.Requests
		}
	default:
		for status, container := range due {
			if needsRestart(&container, status.Resources) && status.State.Running != nil {
				status.State.Running = nil
				status.RestartCount++
			}
			status.Resources = container.Resources.DeepCopy()
		}
	}
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type != remains && (condition.Type == corev1.PodResizePending || condition.Type == corev1.PodResizeInProgress)
	})
}

func needsRestart(container *corev1.Container, has *corev1.ResourceRequirements) (needs bool) {
	return slices.ContainsFunc(container.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
		name, wants := policy.ResourceName, &container.Resources
		return policy.RestartPolicy == corev1.RestartContainer && (!same(wants.Requests[name], has.Requests[name]) || !same(wants.Limits[name], has.Limits[name]))
	})
}
