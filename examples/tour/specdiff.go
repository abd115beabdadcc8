package main

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// tourSpecdiff creates a Deployment, lets the cluster add to it, and then changes it.
func tourSpecdiff() error {
	track := specdiff.Track("tour")
	desired, live := &appsv1.Deployment{}, &appsv1.Deployment{}
	desired.Spec.Template.Spec.Containers = []corev1.Container{
		{Name: "db", Image: "db:1", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("2048Mi")}}},
		{Name: "exporter", Image: "exporter:1"},
	}
	if _, err := specdiff.MergeInto(desired, live, track); err != nil {
		return err
	}

	live.UID, live.ResourceVersion = "6f1c", "42"
	stored := &live.Spec.Template.Spec
	stored.DNSPolicy = corev1.DNSClusterFirst
	stored.Containers = append([]corev1.Container{{Name: "proxy", Image: "mesh:1"}}, stored.Containers...)
	matches, err := specdiff.Matches(desired, live, track)
	if err != nil {
		return err
	}
	fmt.Println("The server has filled in defaults, and a webhook has injected a proxy:")
	fmt.Println("  DeepDerivative:", equality.Semantic.DeepDerivative(desired.Spec, live.Spec))
	fmt.Println("  Matches:", matches)

	desired.Spec.Template.Spec.Containers = desired.Spec.Template.Spec.Containers[:1]
	desired.Spec.Template.Spec.Containers[0].Image = "db:2"
	diff, err := specdiff.MergeInto(desired, live, track)
	if err != nil {
		return err
	}
	fmt.Println("A new image, and no more exporter:")
	for _, change := range diff {
		fmt.Println(" ", change)
	}
	fmt.Println("What is written:")
	for _, container := range live.Spec.Template.Spec.Containers {
		fmt.Println(" ", container.Name, container.Image)
	}
	return nil
}
