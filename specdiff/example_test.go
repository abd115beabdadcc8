package specdiff_test

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func newDeployment(image string) *appsv1.Deployment {
	labels := map[string]string{"app": "db"}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "db", Namespace: "prod"},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: image}}},
			},
		},
	}
}

// store does what a cluster does: it fills in defaults, and a webhook injects a sidecar.
func store(d *appsv1.Deployment) *appsv1.Deployment {
	d = d.DeepCopy()
	d.UID, d.ResourceVersion = "6f1c", "42"
	d.Spec.Replicas = ptr.To[int32](4)
	spec := &d.Spec.Template.Spec
	spec.DNSPolicy = corev1.DNSClusterFirst
	spec.Containers = append([]corev1.Container{{Name: "proxy", Image: "mesh:1"}}, spec.Containers...)
	return d
}

func ExampleMatches() {
	desired := newDeployment("db:1")
	live := store(desired) // with defaults and a sidecar

	fmt.Println(specdiff.Matches(desired, live))
	// Output: true <nil>
}

func ExampleCompare() {
	desired, live := newDeployment("db:2"), store(newDeployment("db:1"))

	diff, err := specdiff.Compare(desired, live)
	if err != nil {
		panic(err)
	}
	restarts, _ := diff.Touches("spec.template")
	fmt.Println(diff)
	fmt.Println("restarts pods:", restarts)
	// Output:
	// spec.template.spec.containers[name=db].image: "db:1" -> "db:2"
	// restarts pods: true
}

func ExampleMergeInto() {
	desired := newDeployment("db:1")
	desired.Spec.Template.Spec.Containers[0].Args = []string{"--debug"}

	live := &appsv1.Deployment{} // not found, so it gets everything
	if _, err := specdiff.MergeInto(desired, live, specdiff.Track("my-operator")); err != nil {
		panic(err)
	}
	live = store(live)

	desired.Spec.Template.Spec.Containers[0].Args = nil
	diff, err := specdiff.MergeInto(desired, live, specdiff.Track("my-operator"))
	if err != nil {
		panic(err)
	}
	fmt.Println(diff)
	fmt.Println("kept:", *live.Spec.Replicas, "replicas and", live.Spec.Template.Spec.Containers[0].Name)
	// Output:
	// spec.template.spec.containers[name=db].args: remove ["--debug"]
	// kept: 4 replicas and proxy
}

func ExamplePatch() {
	desired, live := newDeployment("db:1"), store(newDeployment("db:1"))
	desired.Spec.Paused = true

	patch, err := specdiff.Patch(desired, live) // send it as types.MergePatchType
	fmt.Println(string(patch), err)
	// Output: {"metadata":{"resourceVersion":"42"},"spec":{"paused":true}} <nil>
}

func ExampleMemo() {
	desired := newDeployment("db:1")
	desired.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("100m")}
	live := store(desired)
	live.Spec.Template.Spec.Containers[1].Resources.Requests["cpu"] = resource.MustParse("250m") // a webhook insists

	var memo specdiff.Memo // one for the whole operator

	lost, err := memo.Remember(desired, live) // after each successful write
	if err != nil {
		panic(err)
	}
	fmt.Println(lost)
	fmt.Println(specdiff.Matches(desired, live, specdiff.Remembering(&memo)))
	// Output:
	// spec.template.spec.containers[name=db].resources.requests.cpu: "250m" -> "100m"
	// true <nil>
}

func ExampleSkipImmutable() {
	desired, live := newDeployment("db:2"), store(newDeployment("db:1"))
	desired.Spec.Selector.MatchLabels["app"] = "database" // the template shares this map

	diff, err := specdiff.MergeInto(desired, live, specdiff.SkipImmutable())
	if err != nil {
		panic(err)
	}
	fmt.Println(diff.Immutable())
	fmt.Println(live.Spec.Selector.MatchLabels, live.Spec.Template.Spec.Containers[1].Image)
	// Output:
	// spec.selector.matchLabels.app: "db" -> "database" (immutable)
	// spec.template.metadata.labels.app: "db" -> "database" (immutable)
	// map[app:db] db:2
}

func ExampleEquate() {
	desired, live := newDeployment("db:1"), store(newDeployment("mirror.example.com/db:1"))

	mirrored := specdiff.Equate("spec.template.spec.containers[*].image", func(desired, live string) bool {
		return strings.TrimPrefix(live, "mirror.example.com/") == desired
	})
	fmt.Println(specdiff.Matches(desired, live, mirrored))
	// Output: true <nil>
}

func ExampleOverlay() {
	rendered := corev1.PodSpec{
		Tolerations: []corev1.Toleration{{Key: "databases"}},
		Containers:  []corev1.Container{{Name: "db", Image: "db:1", Args: []string{"--small"}}},
	}
	fromUser := &corev1.PodSpec{ // nil where the user has set none
		Tolerations: []corev1.Toleration{{Key: "spot"}},
		Containers:  []corev1.Container{{Name: "db", Args: []string{"--large"}}, {Name: "exporter", Image: "exporter:1"}},
	}

	spec, err := specdiff.Overlay(rendered, fromUser)
	if err != nil {
		panic(err)
	}
	for _, c := range spec.Containers {
		fmt.Println(c.Name, c.Image, c.Args)
	}
	fmt.Println(len(spec.Tolerations), "tolerations")
	// Output:
	// db db:1 [--large]
	// exporter exporter:1 []
	// 2 tolerations
}

func ExampleListKeys() {
	desired := map[string]any{"users": []any{map[string]any{"name": "app", "role": "writer"}}}
	live := map[string]any{"users": []any{map[string]any{"name": "backup"}, map[string]any{"name": "app", "role": "reader"}}}

	fmt.Println(specdiff.Compare(desired, live, specdiff.ListKeys("users", "name")))
	// Output: users[name=app].role: "reader" -> "writer" <nil>
}
