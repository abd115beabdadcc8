package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// syncClaim binds, grows and releases a claim. There is a volume for every claim, and no object for it.
func syncClaim(c *client, claim *corev1.PersistentVolumeClaim) bool {
	switch {
	case claim.DeletionTimestamp != nil:
		return slices.Contains(claim.Finalizers, apiserver.ClaimProtection) && !isUsedBy(c, claim, holdsVolumes) &&
			removeFinalizer(c, claim, apiserver.ClaimProtection)
	case claim.Status.Phase == corev1.ClaimPending:
		return bind(c, claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return grow(c, claim)
	}
	return false
}

func bind(c *client, claim *corev1.PersistentVolumeClaim) bool {
	class := apiserver.Find[*storagev1.StorageClass](c.store, "", ptr.Deref(claim.Spec.StorageClassName, ""))
	waits := class != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	switch {
	case c.has(UnboundClaim, claim.Name), waits && !isUsedBy(c, claim, func(*corev1.Pod) bool { return true }):
		return false
	case claim.Spec.VolumeName == "":
		return update(c, claim, "", func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeName = "pvc-" + string(claim.UID) })
	}
	return update(c, claim, "status", func(claim *corev1.PersistentVolumeClaim) {
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests}
	})
}

// grow takes three steps, as with a CSI driver: the volume starts to grow, it has grown, and a node that has mounted
// it has grown its file system.
func grow(c *client, claim *corev1.PersistentVolumeClaim) bool {
	enter := func(state corev1.ClaimResourceStatus, condition corev1.PersistentVolumeClaimConditionType) bool {
		return update(c, claim, "status", func(claim *corev1.PersistentVolumeClaim) {
			claim.Status.AllocatedResources = claim.Spec.Resources.Requests
			claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: state}
			claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: c.now()}}
		})
	}
	switch claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] {
	case "":
		return enter(corev1.PersistentVolumeClaimControllerResizeInProgress, corev1.PersistentVolumeClaimResizing)
	case corev1.PersistentVolumeClaimControllerResizeInProgress:
		return !c.has(StalledGrowth, claim.Name) && enter(corev1.PersistentVolumeClaimNodeResizePending, corev1.PersistentVolumeClaimFileSystemResizePending)
	case corev1.PersistentVolumeClaimNodeResizePending:
		return !c.has(StalledFileSystem, claim.Name) && isUsedBy(c, claim, holdsVolumes) && update(c, claim, "status", func(claim *corev1.PersistentVolumeClaim) {
			size := *claim.Status.AllocatedResources.Storage()
			claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: size}
			claim.Status.AllocatedResourceStatuses, claim.Status.Conditions = nil, nil
		})
	}
	return false // a test has written a failure into the status
}

func holdsVolumes(pod *corev1.Pod) (holds bool) {
	return pod.Spec.NodeName != "" && ptr.Deref(pod.DeletionGracePeriodSeconds, 1) > 0
}

func isUsedBy(c *client, claim *corev1.PersistentVolumeClaim, counts func(*corev1.Pod) bool) (used bool) {
	return slices.ContainsFunc(apiserver.List[*corev1.Pod](c.store, claim.Namespace), func(pod *corev1.Pod) bool {
		return counts(pod) && slices.Contains(claimNames(pod), claim.Name)
	})
}

func claimNames(pod *corev1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}
