package stories_test

// This file plays what the lab lacks: the scheduler and the kubelet of the stories' node, and a storage driver.

import (
	"path"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

type fault struct {
	kind    passtest.Fault
	pattern string
}

func (l *lab) Inject(kind passtest.Fault, pattern string) func() {
	require.Contains(l.t, []passtest.Fault{passtest.Unready, passtest.KeepsRunning, passtest.CrashingImage, passtest.StalledFileSystem}, kind)
	injected := &fault{kind, pattern}
	l.faults = append(l.faults, injected)
	return func() { l.faults = slices.DeleteFunc(l.faults, func(f *fault) bool { return f == injected }) }
}

func (l *lab) has(kind passtest.Fault, name string) bool {
	return slices.ContainsFunc(l.faults, func(f *fault) bool { matches, _ := path.Match(f.pattern, name); return matches && f.kind == kind })
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// simulate takes one step for each pod and claim, and reports whether any had one to take.
func (l *lab) simulate(objects []pass.Object) (acted bool) {
	for _, o := range objects {
		var step func() error
		switch o := o.(type) {
		case *corev1.Pod:
			step = l.kubelet(o.DeepCopy())
		case *corev1.PersistentVolumeClaim:
			step = l.storage(o.DeepCopy())
		}
		if step != nil {
			if err := step(); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				require.NoError(l.t, err)
			}
			acted = true
		}
	}
	return acted
}

func (l *lab) writeStatus(object client.Object) func() error {
	return func() error { return l.admin.Status().Update(l.t.Context(), object) }
}

func (l *lab) storage(claim *corev1.PersistentVolumeClaim) func() error {
	volume := "pv-" + string(claim.UID)
	switch grown := claim.Status.Capacity.Storage().Equal(*claim.Spec.Resources.Requests.Storage()); {
	case claim.Status.Phase == corev1.ClaimPending && !l.volumes[volume]:
		return func() error {
			l.volumes[volume] = true
			l.create(l.t, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: volume}, Spec: corev1.PersistentVolumeSpec{
				Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
				ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/unused"}},
			}})
			return nil
		}
	case claim.Status.Phase != corev1.ClaimBound, grown:
		return nil
	case len(claim.Status.Conditions) == 0:
		claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{
			Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(l.Now()),
		}}
	case l.has(passtest.StalledFileSystem, claim.Name) || !l.isMounted(claim):
		return nil
	default:
		claim.Status.Capacity, claim.Status.Conditions = claim.Spec.Resources.Requests, nil
	}
	return l.writeStatus(claim)
}

func (l *lab) isMounted(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(l.Objects(), func(o pass.Object) bool {
		pod, ok := o.(*corev1.Pod)
		return ok && pod.Namespace == claim.Namespace && "data-"+pod.Name == claim.Name
	})
}

func (l *lab) kubelet(pod *corev1.Pod) func() error {
	ctx, lasts := l.t.Context(), l.has(passtest.KeepsRunning, pod.Name)
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	switch {
	case pod.DeletionTimestamp != nil && (lasts || *pod.DeletionGracePeriodSeconds == 0), pod.DeletionTimestamp == nil && ended:
		return nil
	case pod.DeletionTimestamp != nil && (ended || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways):
		return func() error {
			return l.admin.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		}
	case pod.DeletionTimestamp != nil:
		pod.Status.Phase, pod.Status.Conditions = corev1.PodFailed, nil
		return l.writeStatus(pod)
	case pod.Spec.NodeName == "":
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: l.node}}
		return func() error { return l.admin.SubResource("binding").Create(ctx, pod, binding) }
	case pod.Status.Phase == corev1.PodRunning && pod.Spec.RestartPolicy == corev1.RestartPolicyNever && !lasts:
		pod.Status.Phase, pod.Status.Conditions = corev1.PodSucceeded, nil
		return l.writeStatus(pod)
	}
	c := &pod.Spec.Containers[0]
	ready := !l.has(passtest.Unready, pod.Name) && !l.has(passtest.CrashingImage, c.Image)
	if pod.Status.Phase == corev1.PodRunning && isReady(pod) == ready && equality.Semantic.DeepEqual(pod.Status.ContainerStatuses[0].Resources, &c.Resources) {
		return nil
	}
	if pod.Status.Phase != corev1.PodRunning || isReady(pod) != ready {
		status := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: metav1.Now()}}
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: c.Name, Image: c.Image, Ready: ready, Resources: &c.Resources, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}
	return l.writeStatus(pod)
}
