package stories

// This file plays a backup tool such as Velero: objects come back with new UIDs, and without owner references or status.

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
)

// restoreOrder has the pods before what controls them, so that they are adopted.
var restoreOrder = []string{claimKind, "Secret", "ConfigMap", podKind, revisionKind, "Service", setKind, "App"}

// backUp leaves out what is being deleted.
func (w *world) backUp() (backup []pass.Object) {
	objects := list[pass.Object](w)
	for _, kind := range restoreOrder {
		for _, o := range objects {
			if kindOf(o) == kind && o.GetDeletionTimestamp() == nil && o.GetName() != "kube-root-ca.crt" {
				backup = append(backup, o)
			}
		}
	}
	return backup
}

// restore loses the namespace's objects, and brings them back from a backup.
func (w *world) restore() {
	backup := w.backUp()
	for _, o := range slices.Backward(backup) {
		if gone := copyOf(o); w.Get(gone) {
			w.Delete(gone, orphan)
			w.Await(func() bool { return !w.Get(gone) })
		}
	}
	w.restoreFrom(backup)
}

func (w *world) restoreFrom(backup []pass.Object) {
	for _, o := range backup {
		o = copyOf(o)
		o.SetNamespace(w.namespace)
		o.SetUID("")
		o.SetResourceVersion("")
		o.SetGeneration(0)
		o.SetCreationTimestamp(metav1.Time{})
		o.SetOwnerReferences(nil)
		o.SetManagedFields(nil)
		switch o := o.(type) {
		case *shop.App:
			o.Status.Conditions = nil
		case *appsv1.StatefulSet:
			o.Status = appsv1.StatefulSetStatus{}
		case *corev1.Pod:
			o.Spec.NodeName, o.Status = "", corev1.PodStatus{}
		case *corev1.Service:
			o.Spec.ClusterIP, o.Spec.ClusterIPs = "", nil
		case *corev1.PersistentVolumeClaim:
			o.Spec.VolumeName, o.Status = "", corev1.PersistentVolumeClaimStatus{}
			for key := range o.Annotations {
				if strings.HasPrefix(key, "pv.kubernetes.io/") {
					delete(o.Annotations, key)
				}
			}
		}
		w.Create(o)
	}
	w.lastReady = nil
	w.noteUIDs()
}

// renewOwner deletes the owner with --cascade=orphan, and creates it again.
func (w *world) renewOwner() {
	w.orphanOwner()
	w.finalize()
	w.createOwner()
	w.noteUIDs()
}
