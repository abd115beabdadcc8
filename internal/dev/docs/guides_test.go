package docs_test

// The code of the guides that is not the example operator's.

import (
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func Example_writtenOnEveryPass() {
	desired := &appsv1.Deployment{}
	desired.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: "web:1"}}
	live := &appsv1.Deployment{}
	if _, err := specdiff.MergeInto(desired, live, specdiff.Track("my-operator")); err != nil {
		log.Fatal(err)
	}
	live.UID, live.Spec.Template.Spec.Containers[0].Image = "6f1c", "mirror.example.com/web:1"

	diff, err := specdiff.Compare(desired, live, specdiff.Track("my-operator"))
	fmt.Println(diff, err)
	// Output: spec.template.spec.containers[name=web].image: "mirror.example.com/web:1" -> "web:1" <nil>
}
