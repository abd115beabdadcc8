package health

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

var bound = Status{Healthy, "Bound", "it is bound"}

func claim(c *corev1.PersistentVolumeClaim) Status {
	switch c.Status.Phase {
	case corev1.ClaimBound:
	case corev1.ClaimLost:
		return Status{Failed, "Lost", "its volume is gone"}
	default:
		return Status{Progressing, ReasonUnbound, "it is not bound to a volume"}
	}
	switch c.Status.AllocatedResourceStatuses[corev1.ResourceStorage] {
	case corev1.PersistentVolumeClaimControllerResizeInfeasible, corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return Status{Failed, "ResizeInfeasible", "its volume cannot grow to the size requested"}
	}
	if change := c.Status.ModifyVolumeStatus; change != nil {
		if change.Status == corev1.PersistentVolumeClaimModifyVolumeInfeasible {
			return Status{Failed, "ModifyInfeasible", "its volume cannot take the attributes class " + change.TargetVolumeAttributesClassName}
		}
		return progressing("Modifying", "its volume is changing to the attributes class %s", change.TargetVolumeAttributesClassName)
	}
	if class := ptr.Deref(c.Spec.VolumeAttributesClassName, ""); class != "" && class != ptr.Deref(c.Status.CurrentVolumeAttributesClassName, "") {
		return progressing("Modifying", "its volume does not have the attributes class %s yet", class)
	}
	requested := c.Spec.Resources.Requests[corev1.ResourceStorage]
	capacity, known := c.Status.Capacity[corev1.ResourceStorage]
	if !known || quantity.Cmp(capacity, requested) >= 0 {
		return bound
	}
	for _, condition := range c.Status.Conditions {
		if condition.Type == corev1.PersistentVolumeClaimFileSystemResizePending && condition.Status == corev1.ConditionTrue {
			return Status{Progressing, ReasonFileSystemResizePending, "its file system grows once a pod mounts it"}
		}
	}
	return progressing("Resizing", "its volume has %s of the %s requested", capacity.String(), requested.String())
}

func volume(v *corev1.PersistentVolume) Status {
	switch v.Status.Phase {
	case corev1.VolumeBound:
		return bound
	case corev1.VolumeAvailable:
		return Status{Healthy, "Available", "it is free for a claim"}
	case corev1.VolumeReleased:
		if v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
			return Status{Healthy, "Released", "its claim is gone, and it is retained"}
		}
		return Status{Progressing, "Released", "its claim is gone, and it is being reclaimed"}
	case corev1.VolumeFailed:
		return Status{Failed, "ReclaimFailed", explain("it could not be reclaimed", v.Status.Message)}
	default:
		return Status{Progressing, "Pending", "it is not available yet"}
	}
}

// csiNode reads a status that holds only adverse conditions, and that older releases lack.
func csiNode(object fields) Status {
	for _, driver := range object.at("status").list("storageHealth") {
		if adverse := driver.list("healthConditions"); len(adverse) > 0 {
			return Status{Failed, "StorageUnhealthy", explain("a driver reports trouble with its storage", adverse[0].text("message"))}
		}
	}
	return exists
}

func attachment(a *storagev1.VolumeAttachment) Status {
	switch {
	case a.Status.Attached:
		return Status{Healthy, "Attached", "the volume is attached"}
	case a.Status.AttachError != nil:
		return Status{Failed, "AttachError", explain("the volume could not be attached", a.Status.AttachError.Message)}
	}
	return Status{Progressing, "Attaching", "the volume is not attached"}
}

// snapshot reads a status whose error is that of the last attempt to take it.
func snapshot(object fields) Status {
	switch status := object.at("status"); {
	case status["readyToUse"] == true:
		return Status{Healthy, "Ready", "it is ready to use"}
	case status.at("error") != nil:
		return Status{Failed, "SnapshotFailed", explain("it could not be taken", status.at("error").text("message"))}
	}
	return Status{Progressing, "NotReady", "it is not ready to use"}
}
