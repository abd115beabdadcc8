package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

// tourEphemeral follows a pod's claims from their templates to an expansion.
func tourEphemeral() error {
	pod := ephemeralPod("db-0", "data", "logs")
	claims := map[string]*corev1.PersistentVolumeClaim{
		"db-0-logs": {ObjectMeta: metav1.ObjectMeta{Name: "db-0-logs"}},
	}
	reconcile := func(title string) error {
		fmt.Println(title)
		plan, err := ephemeral.Next(pod, func(name string) (*corev1.PersistentVolumeClaim, error) { return claims[name], nil })
		for _, step := range plan.Steps {
			fmt.Printf("  %s: %s (%s)\n", step.Volume, step.Action, step.Reason)
			if step.Action == ephemeral.Create {
				step.Claim.ResourceVersion = "1" // as the server would store it
				claims[step.ClaimName] = step.Claim
			}
		}
		return err
	}
	if err := reconcile("A new pod, while somebody else has a claim named db-0-logs:"); err != nil {
		return err
	}
	delete(claims, "db-0-logs")
	claims["db-0-data"].Status.Phase = corev1.ClaimBound
	if err := reconcile("Once that claim is gone:"); err != nil {
		return err
	}

	fmt.Println("Before a second pod is created:")
	for _, collision := range ephemeral.Collisions([]corev1.Pod{*pod, *ephemeralPod("db", "0-data")}) {
		fmt.Printf("  %s: %s\n", collision.Reason, collision.Message)
	}

	fmt.Println("The template asks for another size:")
	classes := []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, AllowVolumeExpansion: ptr.To(true)}}
	for _, size := range []string{"20Gi", "5Gi"} {
		expansion, err := ephemeral.Expand(claims["db-0-data"], ephemeralTemplate(size), classes)
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %s\n", expansion.Reason, expansion.Message)
	}
	return nil
}

func ephemeralPod(name string, volumes ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "6f1c"}}
	for _, volume := range volumes {
		source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: ephemeralTemplate("10Gi")}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
	}
	return pod
}

func ephemeralTemplate(size string) *corev1.PersistentVolumeClaimTemplate {
	return &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		StorageClassName: ptr.To("fast"),
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
	}}
}
