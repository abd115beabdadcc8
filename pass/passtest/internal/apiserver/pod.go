package apiserver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Ended reports whether a pod's containers have stopped for good.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Condition returns a condition of a pod's status if it is True, and otherwise nil.
func Condition(status *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range status.Conditions {
		if c := &status.Conditions[i]; c.Type == kind && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

// Ready reports whether a pod has the condition Ready.
func Ready(pod *corev1.Pod) bool { return Condition(&pod.Status, corev1.PodReady) != nil }

// Selects reports whether a selector matches the labels. One that is nil or not valid matches none.
func Selects(selector *metav1.LabelSelector, have map[string]string) bool {
	if selector != nil && len(selector.MatchExpressions) == 0 {
		return labels.SelectorFromValidatedSet(selector.MatchLabels).Matches(labels.Set(have))
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(have))
}

// Containers returns the init containers and then the others, for reading.
func Containers(spec *corev1.PodSpec) []corev1.Container {
	if len(spec.InitContainers) == 0 {
		return spec.Containers
	}
	return slices.Concat(spec.InitContainers, spec.Containers)
}

var computeResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	stated, guaranteed := false, true
	for _, container := range Containers(spec) {
		for _, name := range computeResources {
			request, limit := container.Resources.Requests[name], container.Resources.Limits[name]
			stated = stated || !request.IsZero() || !limit.IsZero()
			guaranteed = guaranteed && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	switch {
	case !stated:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
