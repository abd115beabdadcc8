package revision_test

import (
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/revision"
)

func ExampleSync() {
	render := func(image string) *corev1.PodTemplateSpec {
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: image}}}}
	}
	database := &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"}
	var (
		revisions appsv1.ControllerRevisionList // from the cache
		pods      corev1.PodList
		status    struct{ CurrentRevision string }
	)
	for _, image := range []string{"postgres:16", "postgres:16", "postgres:17", "postgres:16"} {
		result, err := revision.Sync(revision.History{
			Owner:     database,
			OwnerKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"},
			Template:  render(image),
			Labels:    map[string]string{"app": "db"},
			Revisions: revisions.Items,
			Pods:      pods.Items,
			Current:   status.CurrentRevision,
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Reason, result.Update)

		for _, step := range result.Steps {
			switch step.Action {
			case revision.Create:
				// c.Create(ctx, step.Revision)
				revisions.Items = append(revisions.Items, *step.Revision)
			case revision.Adopt, revision.Renumber:
				// c.Patch(ctx, step.Revision, client.RawPatch(types.MergePatchType, step.Patch))
				fmt.Println(" ", step.Action, string(step.Patch))
			case revision.Delete:
				// c.Delete(ctx, step.Revision, client.Preconditions(step.Preconditions))
			}
		}
		status.CurrentRevision = result.Current
	}
	// Output:
	// NewTemplate db-5r68f5zpc2
	// UpToDate db-5r68f5zpc2
	// NewTemplate db-cxjfcv8pqm
	// RolledBack db-5r68f5zpc2
	//   Renumber {"metadata":{},"revision":3}
}

// A StatefulSet was deleted with --cascade=orphan. Its revision holds the server's defaults, and the operator's
// template does not.
func ExampleSync_takeover() {
	left := appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "db-5678c47855", Labels: map[string]string{"app": "db"}},
		Revision:   1,
		Data: runtime.RawExtension{Raw: []byte(`{"spec":{"template":{"$patch":"replace","metadata":{"creationTimestamp":null},
			"spec":{"containers":[{"image":"postgres:16","imagePullPolicy":"IfNotPresent","name":"db"}],"dnsPolicy":"ClusterFirst"}}}}`)},
	}
	result, err := revision.Sync(revision.History{
		Owner:     &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"},
		OwnerKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"},
		Template:  &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "postgres:16"}}}},
		Labels:    map[string]string{"app": "db"},
		Revisions: []appsv1.ControllerRevision{left},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Reason, result.Update, result.Steps[0].Action)
	// Output: UpToDate db-5678c47855 Adopt
}

// Each pod is compared from the revision that it was made from, however many have come since.
func ExamplePodTemplate() {
	render := func(image string) *corev1.PodTemplateSpec {
		return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: image}}}}
	}
	history := revision.History{
		Owner:     &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"},
		OwnerKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"},
	}
	var result revision.Result
	for _, image := range []string{"postgres:15", "postgres:16", "postgres:17"} {
		history.Template = render(image)
		result, _ = revision.Sync(history)
		history.Revisions = append(history.Revisions, *result.Steps[0].Revision)
		history.Pods = append(history.Pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appsv1.ControllerRevisionHashLabelKey: result.Update}},
		})
	}

	for _, pod := range history.Pods {
		id := result.Resolve(pod.Labels[appsv1.ControllerRevisionHashLabelKey])
		from, err := revision.PodTemplate(result.Revisions[id])
		if err != nil {
			continue // ErrUnreadable: leave the pod alone, unless result.Lost(id)
		}
		fmt.Println(from.Spec.Containers[0].Image, "is outdated:", id != result.Update)
	}
	// Output:
	// postgres:15 is outdated: true
	// postgres:16 is outdated: true
	// postgres:17 is outdated: false
}

func ExampleResult_NewPod() {
	result, _ := revision.Sync(revision.History{
		Owner:     &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"},
		OwnerKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"},
		Labels:    map[string]string{"app": "db"},
		Template:  &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "postgres:17"}}}},
	})
	pod, err := result.NewPod("db-0", result.Update)
	if err != nil {
		panic(err)
	}
	id := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	fmt.Println(pod.Namespace, pod.Name, pod.OwnerReferences[0].Kind, result.PodTemplates()[id].Spec.Containers[0].Image)
	// Output: prod db-0 Database postgres:17
}

func ExampleDecode() {
	type MachineSpec struct {
		Version string `json:"version"`
		Image   string `json:"image"`
	}
	stored := &appsv1.ControllerRevision{
		Data: runtime.RawExtension{Raw: []byte(`{"spec":{"template":{"image":"debian-12","version":"v1.34.3"}}}`)},
	}
	var spec MachineSpec
	if err := revision.Decode(stored, &spec); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", spec)
	// Output: {Version:v1.34.3 Image:debian-12}
}

func ExampleCover() {
	type MachineSpec struct {
		Version string `json:"version"`
		Image   string `json:"image"`
	}
	coverage, err := revision.Cover(revision.Change{
		Current: MachineSpec{Version: "v1.34.3", Image: "debian-12"},
		Desired: MachineSpec{Version: "v1.35.0", Image: "debian-13"},
		Offers:  []revision.Offer{{Patch: []byte(`[{"op":"replace","path":"/version","value":"v1.35.0"}]`)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(coverage.Covered, coverage.Left)
	// Output: false [image]
}
