package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// adopt returns the objects that a workload controls. First it adopts one orphan that matches, or releases one of its
// own that no longer does. A workload that is being deleted does neither.
func adopt[T pass.Object](c *client, workload pass.Object, matches func(T) bool) (controlled []T, changed bool) {
	lives := workload.GetDeletionTimestamp() == nil
	for _, object := range apiserver.List[T](c.store, workload.GetNamespace()) {
		switch controller := metav1.GetControllerOfNoCopy(object); {
		case controller == nil:
			changed = lives && object.GetDeletionTimestamp() == nil && matches(object) && update(c, object, "", func(o T) {
				o.SetOwnerReferences(append(without(o.GetOwnerReferences(), workload.GetUID()), controllerReference(workload)))
			})
		case controller.UID != workload.GetUID():
		case matches(object):
			controlled = append(controlled, object)
		default:
			changed = lives && removeOwners(c, object, workload.GetUID())
		}
		if changed {
			return nil, true
		}
	}
	return controlled, false
}

func selectedBy[T pass.Object](selector *metav1.LabelSelector) func(T) bool {
	return func(object T) bool { return apiserver.Selects(selector, object.GetLabels()) }
}

func controllerReference(owner pass.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())
}

func without(references []metav1.OwnerReference, owners ...types.UID) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(references), func(r metav1.OwnerReference) bool { return slices.Contains(owners, r.UID) })
}

func removeOwners(c *client, object pass.Object, owners ...types.UID) bool {
	return update(c, object, "", func(o pass.Object) {
		o.SetOwnerReferences(append([]metav1.OwnerReference(nil), without(o.GetOwnerReferences(), owners...)...))
	})
}

func removeFinalizer(c *client, object pass.Object, name string) bool {
	return update(c, object, "", func(o pass.Object) {
		o.SetFinalizers(append([]string(nil), slices.DeleteFunc(o.GetFinalizers(), func(other string) bool { return other == name })...))
	})
}

// podFrom returns a workload's new pod, which has no name yet.
func podFrom(workload pass.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: workload.GetNamespace(), GenerateName: workload.GetName() + "-", OwnerReferences: []metav1.OwnerReference{controllerReference(workload)},
		Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
	}}
}
