package resize

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// The kubelet reads cpu back from what it gave the kernel, whose ranges are narrower than the API's.
var (
	minCPURequest = resource.MustParse("2m")  // 2 shares
	maxCPURequest = resource.MustParse("256") // 262144 shares
	minCPULimit   = resource.MustParse("10m") // a quota of 1 ms in the default period
	// A pod-level request is read back from a cgroup weight, which can lose this much.
	cpuWeightStep = resource.MustParse("27m")
)

// pageSizes are those that Linux runs with. It rounds a cgroup's memory limit down to whole pages.
var pageSizes = []int64{4 << 10, 16 << 10, 64 << 10}

// leeway says which cpu limits in a status may differ from the spec. Some never follow it. With cpuCFSQuota off,
// a kubelet reports the limit that a container started with. With a short cpuCFSQuotaPeriod, its floor is above 10m.
type leeway uint8

const (
	noLimits      leeway = iota
	runningLimits        // of the containers that a new cpu limit does not restart
	allLimits
)

func (l leeway) excuses(c *corev1.Container) bool {
	return l == allLimits || l == runningLimits && !restartsFor(c, corev1.ResourceCPU)
}

// reportedStatus compares a pod's spec with the resources in its status.
func reportedStatus(pod *corev1.Pod, l leeway) Status {
	if len(pod.Spec.Containers) == 0 || len(pod.Status.ContainerStatuses) == 0 {
		return unreported("the pod's containers")
	}
	statuses, result, quotaOff := containerStatuses(pod), newStatus(Done, ""), l == allLimits
	for c, role := range containers(&pod.Spec) {
		status := statuses[c.Name]
		switch {
		case role == initOnly:
		case status == nil, status.Resources == nil && asksForAny(&c.Resources):
			return unreported(describe(c.Name))
		case len(status.AllocatedResources) > 0 && !agree(c.Resources.Requests, status.AllocatedResources, sameRequest):
			return newStatus(Unobserved, "")
		case status.Resources == nil, sameResourcesAs(c, status, sameLimit):
		case l.excuses(c) && sameResourcesAs(c, status, anyCPU(sameLimit)):
			quotaOff = true
		default:
			result = newStatus(InProgress, describe(c.Name)+" still has other resources")
		}
	}
	switch {
	case !asksForAny(podResources(&pod.Spec)):
	case pod.Status.Resources == nil && !reportsResources(pod):
		return unreported(describe(podLevel))
	case pod.Status.Resources == nil: // a kubelet before 1.36 reports only containers
	case !podLevelApplied(pod, quotaOff):
		result = newStatus(InProgress, "its pod-level resources are still others")
	}
	return result
}

func sameResourcesAs(c *corev1.Container, status *corev1.ContainerStatus, limit comparison) bool {
	return agree(c.Resources.Requests, status.Resources.Requests, sameRequest) && agree(c.Resources.Limits, status.Resources.Limits, limit)
}

func anyCPU(same comparison) comparison {
	return func(name corev1.ResourceName, want, got resource.Quantity) bool {
		return name == corev1.ResourceCPU || same(name, want, got)
	}
}

func unreported(owner string) Status {
	return Status{Reason: ReasonUnobserved, Message: fmt.Sprintf("No kubelet has reported the resources of %s.", owner)}
}

func asksForAny(r *corev1.ResourceRequirements) bool {
	return !agree(r.Requests, nil, sameRequest) || !agree(r.Limits, nil, sameLimit)
}

// reportsResources reports whether any kubelet has said what a container of pod has.
func reportsResources(pod *corev1.Pod) bool {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Resources != nil {
			return true
		}
	}
	return false
}

type comparison func(name corev1.ResourceName, want, got resource.Quantity) bool

// agree compares the cpu and memory that a spec names with a status.
func agree(spec, status corev1.ResourceList, same comparison) bool {
	for _, name := range resizable {
		want, named := spec[name]
		got, reported := status[name]
		if named && (reported && !same(name, want, got) || !reported && !want.IsZero()) {
			return false
		}
	}
	return true
}

func sameRequest(name corev1.ResourceName, want, got resource.Quantity) bool {
	if name == corev1.ResourceCPU {
		floored := quantity.Cmp(want, minCPURequest) <= 0 && quantity.Cmp(got, minCPURequest) <= 0
		capped := quantity.Cmp(want, maxCPURequest) > 0 && quantity.Equal(got, maxCPURequest)
		return floored || capped || quantity.EqualStored(want, got)
	}
	return quantity.Equal(applied(name, want), applied(name, got))
}

func sameLimit(name corev1.ResourceName, want, got resource.Quantity) bool {
	if want.IsZero() { // which is no limit, so the container keeps its old one or has the pod's
		return true
	}
	if name == corev1.ResourceCPU {
		floored := quantity.Cmp(want, minCPULimit) <= 0 && quantity.Cmp(got, minCPULimit) <= 0
		return floored || quantity.EqualStored(want, got)
	}
	return quantity.Equal(applied(name, want), applied(name, got))
}

// sameWeight is sameRequest for a value that is read from the pod's cgroup.
func sameWeight(name corev1.ResourceName, want, got resource.Quantity) bool {
	near := quantity.Cmp(quantity.Sub(want, got), cpuWeightStep) <= 0 && quantity.Cmp(quantity.Sub(got, want), cpuWeightStep) <= 0
	return name == corev1.ResourceCPU && near || sameRequest(name, want, got)
}

// sameCgroupLimit is sameLimit for a value that is read from the pod's cgroup.
func sameCgroupLimit(name corev1.ResourceName, want, got resource.Quantity) bool {
	if sameLimit(name, want, got) {
		return true
	}
	if name == corev1.ResourceCPU {
		return quantity.Equal(quantity.RoundUp(want, -2), got) // systemd takes whole percents of a CPU
	}
	bytes := want.Value()
	return slices.ContainsFunc(pageSizes, func(page int64) bool { return got.CmpInt64(bytes-bytes%page) == 0 })
}

// podLevelApplied compares pod-level resources with the pod's cgroup, which also holds the overhead of its
// runtime class.
func podLevelApplied(pod *corev1.Pod, quotaOff bool) bool {
	orWithOverhead := func(same comparison) comparison {
		return func(name corev1.ResourceName, want, got resource.Quantity) bool {
			return same(name, want, got) || same(name, quantity.Add(want, pod.Spec.Overhead[name]), got)
		}
	}
	spec, status, limit := pod.Spec.Resources, &pod.Status, orWithOverhead(sameCgroupLimit)
	if quotaOff {
		limit = anyCPU(limit)
	}
	return (len(status.AllocatedResources) == 0 || agree(spec.Requests, status.AllocatedResources, orWithOverhead(sameRequest))) &&
		agree(spec.Requests, status.Resources.Requests, orWithOverhead(sameWeight)) &&
		agree(spec.Limits, status.Resources.Limits, limit)
}
