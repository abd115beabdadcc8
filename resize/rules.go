package resize

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// serverRules are the API server's rules for pods/resize. Each says why the pod cannot go from its live
// resources to the target, or returns nil. Those that hold on every version come first.
var serverRules = []func(*update) *finding{
	onlyCPUAndMemory,
	nothingRemoved,
	sameQOS,
	resizablePod,
	supported,
	podLevelResizable,
	noClaims,
	initContainersResizable,
	memoryLimitsNotLowered,
}

func onlyCPUAndMemory(u *update) *finding {
	for _, d := range u.deltas {
		if !isResizable(d.name) {
			return found(ReasonResourceImmutable, "The %s changes, and only cpu and memory can be resized.", d)
		}
	}
	return nil
}

func nothingRemoved(u *update) *finding {
	for _, d := range u.deltas {
		// The server takes a limit of zero, but the kubelet keeps the old limit and says nothing.
		if d.next == nil || d.isLimit() && d.last != nil && d.next.IsZero() {
			return found(ReasonResourceRemoved, "The %s would be removed, which a resize cannot do.", d)
		}
	}
	return nil
}

func sameQOS(u *update) *finding {
	last := u.pod.Status.QOSClass
	if last == "" {
		last = qosOf(u.live)
	}
	// Up to 1.36 an empty spec.resources makes a pod BestEffort, whatever its containers have.
	if _, own := u.live[podLevel]; !own && u.pod.Spec.Resources != nil && last == corev1.PodQOSBestEffort && qosOf(u.live) != last {
		return nil
	}
	if next := qosOf(u.target); next != last {
		return found(ReasonQOSChanged, "The QoS class would change from %s to %s.", last, next)
	}
	return nil
}

func resizablePod(u *update) *finding {
	if _, ok := u.pod.Annotations[corev1.MirrorPodAnnotationKey]; ok {
		return found(ReasonStaticPod, "Static pods cannot be resized.")
	}
	// A pod without spec.os passes validation, but the node refuses it later.
	if os := u.pod.Spec.OS; os != nil && os.Name == corev1.Windows || u.pod.Spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows) {
		return found(ReasonWindowsPod, "Windows pods cannot be resized.")
	}
	return nil
}

func supported(u *update) *finding {
	if u.policy.Features.NoResize {
		return found(ReasonUnsupported, "The API server does not serve pods/resize.")
	}
	for _, status := range u.pod.Status.ContainerStatuses {
		if status.State.Running == nil {
			continue
		}
		if status.Resources == nil {
			return found(ReasonUnsupported, "The pod's kubelet does not support resizing.")
		}
		break
	}
	return nil
}

func podLevelResizable(u *update) *finding {
	if _, ok := u.live[podLevel]; ok && !u.policy.Features.PodLevel {
		return found(ReasonPodLevelResources, "This server cannot resize a pod that has pod-level resources.")
	}
	return nil
}

func noClaims(u *update) *finding {
	for c, role := range containers(&u.pod.Spec) {
		if len(c.Resources.Claims) > 0 && role != initOnly && !u.policy.Features.Claims {
			return found(ReasonResourceClaims, "This server cannot resize a pod whose container %s uses a resource claim.", c.Name)
		}
	}
	return nil
}

func initContainersResizable(u *update) *finding {
	f := u.policy.Features
	for c, role := range containers(&u.pod.Spec) {
		switch {
		case sameSize(u.live[c.Name], u.target[c.Name]):
		case role == sidecar && f.NoSidecars, role == initOnly && !f.InitContainers:
			return found(ReasonInitContainer, "This server cannot resize init container %s.", c.Name)
		case role == initOnly && slices.ContainsFunc(resizable, func(name corev1.ResourceName) bool { return restartsFor(c, name) }):
			return found(ReasonInitContainer, "Init container %s cannot be resized, since its resizePolicy asks for a restart.", c.Name)
		}
	}
	return nil
}

func memoryLimitsNotLowered(u *update) *finding {
	for c := range containers(&u.pod.Spec) {
		last, had := u.live[c.Name].Limits[corev1.ResourceMemory]
		next, has := u.target[c.Name].Limits[corev1.ResourceMemory]
		lowered := has && (!had || quantity.Cmp(next, last) < 0)
		if lowered && !u.policy.Features.LowerMemoryLimits && !restartsFor(c, corev1.ResourceMemory) {
			return found(ReasonMemoryLimitLowered,
				"This server cannot lower or add the memory limit of container %s unless its resizePolicy is RestartContainer.", c.Name)
		}
	}
	return nil
}
