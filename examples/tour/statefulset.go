package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// tourStatefulSet creates a set, and then makes changes for which Kubernetes would restart its pod, or that it refuses.
func tourStatefulSet() error {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "ssd"}, AllowVolumeExpansion: ptr.To(true)}
	c := passtest.New(program{}, scheme, owner, class)
	keep := func(title, cpu, storage string) {
		set := children.Child{Desired: databaseSet(cpu, storage), Keeper: statefulset.Keeper(statefulset.Request{}, nil)}
		settle(c, title, func() (pass.Outcome, error) {
			result, err := children.Run(children.Request{
				Owner: owner, Scheme: scheme, Manager: "tour", Now: c.Now(), Live: c.Live(), Children: []children.Child{set},
			}, c.Send)
			return result.Outcome, err
		})
	}
	keep("A new database:", "1", "10Gi")
	keep("More CPU, with no restart:", "2", "10Gi")
	keep("A smaller claim:", "2", "5Gi")
	keep("A larger one. The set is made anew around its running pod:", "2", "20Gi")
	return nil
}

func databaseSet(cpu, storage string) *appsv1.StatefulSet {
	labels := map[string]string{"app": "db"}
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.StorageClassName, claim.Spec.Resources.Requests = ptr.To("ssd"), corev1.ResourceList{"storage": resource.MustParse(storage)}
	container := corev1.Container{Name: "db", Image: "db:1"}
	container.Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(cpu)}
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	set.Spec.Selector, set.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	set.Spec.Template.Spec.Containers = []corev1.Container{container}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{claim}
	return set
}
