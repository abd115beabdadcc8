package health

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// stuck has the reasons for which a waiting container will not start without help.
var stuck = []string{
	"CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "ErrImageNeverPull", "ErrImagePull",
	"ImagePullBackOff", "InvalidImageName", "RunContainerError",
}

func pod(p *corev1.Pod) Status {
	switch observed := p.Status.ObservedGeneration; {
	case p.Status.Phase == corev1.PodSucceeded:
		return Status{Healthy, "Succeeded", "it has succeeded"}
	case p.Status.Phase == corev1.PodFailed:
		return Status{Failed, "PodFailed", explain("it has failed", p.Status.Reason, p.Status.Message)}
	case 0 < observed && observed < p.Generation: // a kubelet before 1.34 records none
		return notObserved(p.Generation)
	}
	for _, container := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && slices.Contains(stuck, waiting.Reason) {
			return Status{Failed, waiting.Reason, "container " + container.Name + " cannot run: " + waiting.Reason}
		}
	}
	status, resizing := Status{Progressing, "NotReady", "it is not ready"}, Status{}
	switch p.Status.Resize { // in place of the conditions, before 1.33
	case "":
	case corev1.PodResizeStatusInfeasible:
		return Status{Failed, "ResizeInfeasible", "its node cannot resize it"}
	default:
		resizing = Status{Progressing, "Resizing", "it is being resized"}
	}
	for _, c := range p.Status.Conditions {
		switch holds := c.Status == corev1.ConditionTrue; {
		case c.Type == corev1.PodScheduled && !holds:
			return Status{Progressing, "Unscheduled", explain("it is not scheduled", c.Message)}
		case c.Type == corev1.PodResizePending && holds && c.Reason == corev1.PodReasonInfeasible:
			return Status{Failed, "ResizeInfeasible", explain("its node cannot resize it", c.Message)}
		case (c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress) && holds:
			resizing = Status{Progressing, "Resizing", explain("it is being resized", c.Message)}
		case c.Type == corev1.PodReady && holds:
			status = Status{Healthy, "Ready", "it is ready"}
		}
	}
	return cmp.Or(resizing, status)
}
