// Package podtotal adds up what a pod takes, as the scheduler and a ResourceQuota count it. It applies no
// defaults, so it is for pods as the server stores them.
package podtotal

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Role is the part that a container plays in its pod.
type Role uint8

// The roles.
const (
	Regular Role = iota
	Sidecar
	InitOnly // runs to its end before the others start
)

// Containers yields the containers of spec in the order in which they start.
func Containers(spec *corev1.PodSpec) iter.Seq2[*corev1.Container, Role] {
	return func(yield func(*corev1.Container, Role) bool) {
		for i := range spec.InitContainers {
			c, role := &spec.InitContainers[i], InitOnly
			if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
				role = Sidecar
			}
			if !yield(c, role) {
				return
			}
		}
		for i := range spec.Containers {
			if !yield(&spec.Containers[i], Regular) {
				return
			}
		}
	}
}

// Peak returns the most of a resource that the containers of spec have at one time, and whether any has some.
// amounts gives a container's requests, or its limits.
func Peak(
	spec *corev1.PodSpec, name corev1.ResourceName, amounts func(*corev1.Container) corev1.ResourceList,
) (peak resource.Quantity, stated bool) {
	var running resource.Quantity
	for c, role := range Containers(spec) {
		amount, ok := amounts(c)[name]
		stated = stated || ok
		now := quantity.Add(amount, running)
		if role != InitOnly {
			running = now
		}
		if quantity.Cmp(now, peak) > 0 {
			peak = now
		}
	}
	return peak, stated
}

// Requests returns the containers' peak of each resource, or the pod's own request where it has one, plus its
// overhead.
func Requests(spec *corev1.PodSpec) corev1.ResourceList {
	all := total(spec, func(r *corev1.ResourceRequirements) corev1.ResourceList { return r.Requests })
	for name, overhead := range spec.Overhead {
		all[name] = quantity.Add(all[name], overhead)
	}
	return all
}

// Limits is [Requests] for limits. Overhead alone makes no limit.
func Limits(spec *corev1.PodSpec) corev1.ResourceList {
	all := total(spec, func(r *corev1.ResourceRequirements) corev1.ResourceList { return r.Limits })
	for name, overhead := range spec.Overhead {
		if limit := all[name]; !limit.IsZero() {
			all[name] = quantity.Add(limit, overhead)
		}
	}
	return all
}

func total(spec *corev1.PodSpec, side func(*corev1.ResourceRequirements) corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	amounts := func(c *corev1.Container) corev1.ResourceList { return side(&c.Resources) }
	for c := range Containers(spec) {
		for name := range amounts(c) {
			if _, done := all[name]; !done {
				all[name], _ = Peak(spec, name, amounts)
			}
		}
	}
	if spec.Resources != nil {
		for name, amount := range side(spec.Resources) {
			all[name] = amount.DeepCopy()
		}
	}
	return all
}
