package main

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// tourStatefulSet creates a set, and then asks for a claim size that Kubernetes would refuse in a StatefulSet.
func tourStatefulSet() error {
	server := newServer()
	r := statefulset.Request{Owner: owner, Manager: "tour", Now: time.Now()}
	r.Classes = []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "ssd"}, AllowVolumeExpansion: ptr.To(true)}}
	run := func(title, size string) error {
		fmt.Println(title)
		r.Desired = databaseSet(size)
		result, err := statefulset.Run(r, server.send)
		fmt.Printf("  Ready is %s (%s): %s\n", result.Ready.Status, result.Ready.Reason, result.Ready.Message)
		return err
	}
	if err := run("A new database:", "10Gi"); err != nil {
		return err
	}

	// Kubernetes sees the set, and binds its claim.
	r.Live = server.objects[0].(*appsv1.StatefulSet)
	r.Live.Generation, r.Live.Status.ObservedGeneration = 1, 1
	claim := r.Live.Spec.VolumeClaimTemplates[0].DeepCopy()
	claim.Namespace, claim.Name, claim.Labels, claim.UID, claim.ResourceVersion = "shop", "data-db-0", r.Live.Spec.Selector.MatchLabels, "c1a1", "1"
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: claim.Spec.Resources.Requests}
	r.Claims = append(r.Claims, *claim)
	if err := run("A smaller claim:", "5Gi"); err != nil {
		return err
	}
	return run("A larger one. The template follows once the server shows the new size:", "20Gi")
}

func databaseSet(size string) *appsv1.StatefulSet {
	labels := map[string]string{"app": "db"}
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
	claim.Spec.StorageClassName, claim.Spec.Resources.Requests = ptr.To("ssd"), corev1.ResourceList{"storage": resource.MustParse(size)}
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	set.Spec.Selector, set.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	set.Spec.Template.Spec.Containers = []corev1.Container{{Name: "db", Image: "db:1"}}
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{claim}
	return set
}
