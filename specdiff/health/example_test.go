package health_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

// Three pods are available, but two of them are the old ones.
func ExampleOf() {
	deployment := &appsv1.Deployment{
		Spec:   appsv1.DeploymentSpec{Replicas: ptr.To[int32](3)},
		Status: appsv1.DeploymentStatus{Replicas: 4, UpdatedReplicas: 1, AvailableReplicas: 3},
	}
	status, err := health.Of(deployment)
	fmt.Println(status.State, status.Message, err)
	// Output: Progressing 1 of 3 pods are up to date <nil>
}

// This kind has a word of its own for being done.
func ExampleRule() {
	loaf := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "bakery.example.com/v1", "kind": "Loaf", "status": map[string]any{"phase": "Baked"},
	}}
	baked := health.Rule(func(object *unstructured.Unstructured, general health.Status) health.Status {
		if phase, _, _ := unstructured.NestedString(object.Object, "status", "phase"); phase == "Baked" {
			return health.Status{State: health.Healthy, Reason: "Baked", Message: "it is out of the oven"}
		}
		return general
	})
	without, _ := health.Of(loaf)
	with, _ := health.Of(loaf, baked)
	fmt.Println(without.State, with.State)
	// Output: Unknown Healthy
}
