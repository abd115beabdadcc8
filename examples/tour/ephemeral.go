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
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "6f1c"}}
	for _, volume := range []string{"data", "logs"} {
		source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: ephemeralTemplate("10Gi")}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
	}
	claims := map[string]*corev1.PersistentVolumeClaim{"db-0-logs": {ObjectMeta: metav1.ObjectMeta{Name: "db-0-logs"}}}
	plan, err := ephemeral.Next(pod, func(name string) (*corev1.PersistentVolumeClaim, error) { return claims[name], nil })
	if err != nil {
		return err
	}
	fmt.Println("A new pod, while somebody else has a claim named db-0-logs:")
	for _, step := range plan.Steps {
		fmt.Printf("  %s: %s (%s)\n", step.Volume, step.Action, step.Reason)
	}

	data := plan.Steps[0].Claim
	data.ResourceVersion, data.Status.Phase = "1", corev1.ClaimBound // as the cluster would have it
	fmt.Println("The template asks for another size:")
	classes := []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, AllowVolumeExpansion: ptr.To(true)}}
	for _, size := range []string{"20Gi", "5Gi"} {
		expansion, err := ephemeral.Expand(data, ephemeralTemplate(size), classes)
		if err != nil {
			return err
		}
		fmt.Printf("  %s: %s\n", expansion.Reason, expansion.Message)
	}
	return nil
}

func ephemeralTemplate(size string) *corev1.PersistentVolumeClaimTemplate {
	return &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		StorageClassName: ptr.To("fast"),
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
	}}
}
