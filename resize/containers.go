package resize

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
)

type role = podtotal.Role

const regular, sidecar, initOnly = podtotal.Regular, podtotal.Sidecar, podtotal.InitOnly

func containers(spec *corev1.PodSpec) iter.Seq2[*corev1.Container, role] {
	return podtotal.Containers(spec)
}

// listOf returns the field of a PodSpec that holds containers of this role.
func listOf(r role) string {
	if r == regular {
		return "containers"
	}
	return "initContainers"
}

// restartsFor reports whether the kubelet restarts c when this resource changes.
func restartsFor(c *corev1.Container, name corev1.ResourceName) bool {
	return slices.Contains(c.ResizePolicy,
		corev1.ContainerResizePolicy{ResourceName: name, RestartPolicy: corev1.RestartContainer})
}

func containerStatuses(pod *corev1.Pod) map[string]*corev1.ContainerStatus {
	byName := make(map[string]*corev1.ContainerStatus, len(pod.Status.ContainerStatuses))
	for _, list := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range list {
			byName[list[i].Name] = &list[i]
		}
	}
	return byName
}

// endedForGood reports whether c has exited and will not run again. Its own restart rules come first, then its
// own policy, then the pod's.
func endedForGood(pod *corev1.Pod, c *corev1.Container, status *corev1.ContainerStatus) bool {
	exit := status.State.Terminated
	if exit == nil {
		return false
	}
	for _, rule := range c.RestartPolicyRules {
		if on := rule.ExitCodes; on != nil &&
			slices.Contains(on.Values, exit.ExitCode) == (on.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return false // every action of a rule is a restart
		}
	}
	policy := pod.Spec.RestartPolicy
	if c.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*c.RestartPolicy)
	}
	return policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && exit.ExitCode == 0
}

// ended says why the kubelet will never resize pod, if it is at the end of its life.
func ended(pod *corev1.Pod) *finding {
	switch {
	case pod.DeletionTimestamp != nil:
		return found(ReasonPodTerminating, "The pod is being deleted.")
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return found(ReasonPodFinished, "The pod has finished.")
	}
	return nil
}
