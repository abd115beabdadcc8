package resize

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/equal"
)

// butResources goes by type and not by field name: a volume claim template has "resources" too.
var butResources = equal.Except[corev1.PodSpec](
	equal.Field{Of: reflect.TypeFor[corev1.PodSpec](), Name: "Resources"},
	equal.Field{Of: reflect.TypeFor[corev1.Container](), Name: "Resources"},
)

// OnlyResourcesDiffer reports whether a and b differ, and in nothing but the resources of their containers,
// sidecars, init containers or the pod itself. It compares by meaning (1Gi is 1024Mi, nil is empty), applies
// no defaults and copies nothing. It is false if either is nil.
//
// True does not mean that a pod can be resized: the change may be to a GPU or the QoS class, and a template's
// labels and annotations are not in its PodSpec. [Assess] looks at all of that.
func OnlyResourcesDiffer(a, b *corev1.PodSpec) bool {
	return a != nil && b != nil &&
		len(a.Containers) == len(b.Containers) && len(a.InitContainers) == len(b.InitContainers) &&
		!sameResources(a, b) && butResources.Equal(a, b)
}

// sameResources takes specs with as many containers as each other.
func sameResources(a, b *corev1.PodSpec) bool {
	return sameInContainers(a.Containers, b.Containers) &&
		sameInContainers(a.InitContainers, b.InitContainers) &&
		equal.Values(podResources(a), podResources(b))
}

func sameInContainers(a, b []corev1.Container) bool {
	for i := range a {
		if !equal.Values(&a[i].Resources, &b[i].Resources) {
			return false
		}
	}
	return true
}

var noResources corev1.ResourceRequirements

// podResources returns the pod-level resources, for reading only.
func podResources(spec *corev1.PodSpec) *corev1.ResourceRequirements {
	if spec.Resources == nil {
		return &noResources
	}
	return spec.Resources
}
