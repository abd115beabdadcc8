package statefulset_test

import (
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The simulated kubelet runs a container with this image and never finds it ready.
const neverReady = "localhost/never-ready:1"

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// simulate does the work of the provisioner and the resizer, which the lab lacks, and without a node the kubelet's.
func (w *world) simulate(pods []corev1.Pod, claims []corev1.PersistentVolumeClaim) {
	for i := range claims {
		w.storage(claims[i].DeepCopy())
	}
	if w.node == "" {
		for i := range pods {
			w.kubelet(pods[i].DeepCopy())
		}
	}
}

func (w *world) unlessOvertaken(err error) {
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) {
		require.NoError(w.t, err)
	}
}

func (w *world) storage(claim *corev1.PersistentVolumeClaim) {
	switch {
	case claim.Status.Phase == corev1.ClaimPending:
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + string(claim.UID)}, Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: "/tmp/" + string(claim.UID), Type: ptr.To(corev1.HostPathDirectoryOrCreate)},
			},
		}}
		if apierrors.IsNotFound(w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(volume), &corev1.PersistentVolume{})) {
			w.createGlobal(w.t, volume)
		}
	case !w.noResize && !claim.Status.Capacity.Storage().Equal(*claim.Spec.Resources.Requests.Storage()):
		claim.Status.Capacity, claim.Status.Conditions = claim.Spec.Resources.Requests, nil
		w.unlessOvertaken(w.Client.Status().Update(w.t.Context(), claim))
	}
}

func (w *world) kubelet(pod *corev1.Pod) {
	c := &pod.Spec.Containers[0]
	if len(pod.Status.ContainerStatuses) > 0 && (w.features.NoResize || equality.Semantic.DeepEqual(pod.Status.ContainerStatuses[0].Resources, &c.Resources)) {
		return
	}
	if pod.Status.Phase != corev1.PodRunning {
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
		if c.Image == neverReady {
			ready.Status = corev1.ConditionFalse
		}
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{ready}
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: c.Name, Image: c.Image, Ready: isReady(pod), Resources: &c.Resources, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}
	w.unlessOvertaken(w.Client.Status().Update(w.t.Context(), pod))
}
