package ephemeral

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Lookup finds a claim in the pod's namespace. For a missing claim it returns a NotFound error, or nil and nil.
// A client-go lister's PersistentVolumeClaims(namespace).Get is one.
type Lookup func(name string) (*corev1.PersistentVolumeClaim, error)

// Next decides what to do about every ephemeral volume of pod, with one lookup for each. A problem with one
// volume, a failed lookup included, is a step of the plan and does not hide the others. The error is for a nil
// argument, or a pod without name or UID.
//
// A step that waits has a Warning, except for the claim of an earlier pod of the same name. It asks for the next plan
// after 5 seconds, or after 30 for a claim that is lost or is somebody else's.
//
// It is safe to follow the plan while the built-in controller runs, since both create the same claims. To report
// problems only, pass over the steps that say [Create].
func Next(pod *corev1.Pod, lookup Lookup) (Plan, error) {
	if err := checkOwner(pod, field.NewPath("pod")); err != nil {
		return Plan{}, badInput(err)
	}
	if lookup == nil {
		return Plan{}, badInput(field.Required(field.NewPath("lookup"), ""))
	}
	var plan Plan
	for _, volume := range ephemeralVolumes(&pod.Spec) {
		step := decide(pod, volume, lookup)
		// A pod that is over still holds the claims that it has, and has no need of the others.
		switch {
		case step.Action == Use:
		case pod.DeletionTimestamp != nil:
			step = step.because(ReasonPodTerminating, "is not needed, since the pod is being deleted")
		case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
			step = step.because(ReasonPodFinished, "is not needed, since the pod has finished")
		}
		plan.Steps = append(plan.Steps, step)
	}
	return plan, nil
}

func decide(pod *corev1.Pod, volume *corev1.Volume, lookup Lookup) Step {
	key := podClaimKey(pod, volume.Name)
	step := Step{Volume: volume.Name, ClaimName: key.Name}
	claim, err := lookup(key.Name)
	if apierrors.IsNotFound(err) {
		claim, err = nil, nil
	}
	switch template := volume.Ephemeral.VolumeClaimTemplate; {
	case err != nil:
		return step.because(ReasonLookupFailed, "could not be read: "+clause(err))
	case claim == nil && template == nil:
		return step.because(ReasonInvalidTemplate, "cannot be created, since its volume has no volumeClaimTemplate")
	case claim == nil:
		step = step.because(ReasonClaimMissing, "does not exist")
		step.Claim = build(pod, podKind, key, template)
		return step
	case claim.Namespace != key.Namespace || claim.Name != key.Name:
		return step.because(ReasonLookupFailed,
			fmt.Sprintf("could not be read: the lookup returned %q of namespace %q", claim.Name, claim.Namespace))
	case OwnedBy(claim, pod):
		return step.because(judgeOwn(claim, pod))
	}
	return step.because(judgeForeign(claim, pod))
}

func judgeOwn(claim *corev1.PersistentVolumeClaim, pod *corev1.Pod) (Reason, string) {
	switch {
	case claim.DeletionTimestamp != nil && pod.Spec.NodeName != "":
		// Claims are protected only from the time that their pod is scheduled.
		return ReasonClaimTerminating, "is being deleted, and stays until the pod is deleted too"
	case claim.DeletionTimestamp != nil:
		return ReasonClaimTerminating, "is being deleted, and can be created again once it is gone"
	case claim.Status.Phase == corev1.ClaimLost:
		return ReasonClaimLost, fmt.Sprintf("has lost its PersistentVolume %q", claim.Spec.VolumeName)
	case claim.Status.Phase == corev1.ClaimBound:
		return ReasonClaimBound, "is bound"
	}
	return ReasonClaimPending, "is not bound yet"
}

func judgeForeign(claim *corev1.PersistentVolumeClaim, pod *corev1.Pod) (Reason, string) {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner != nil && owner.APIVersion == podKind.Version && owner.Kind == podKind.Kind && owner.Name == pod.Name {
		return ReasonHeldByEarlierPod, "belongs to an earlier pod of the same name, and waits for garbage collection"
	}
	whose := "was not created for this pod"
	if owner != nil {
		whose = fmt.Sprintf("belongs to %s %q", owner.Kind, owner.Name)
	}
	if claim.DeletionTimestamp != nil {
		return ReasonClaimConflict, whose + ", and is being deleted"
	}
	return ReasonClaimConflict, whose + "; the pod cannot start until that claim is gone, or the pod or its volume has another name"
}
