package ephemeral_test

import (
	"errors"
	"fmt"
	"log"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

func ExampleClaim() {
	template := &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("10Gi")}},
	}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"},
		Spec: corev1.PodSpec{Volumes: []corev1.Volume{{
			Name:         "scratch",
			VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}},
		}}},
	}

	claim, err := ephemeral.Claim(pod, "scratch")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(claim.Namespace, claim.Name, claim.Spec.Resources.Requests.Storage())
	// Output: shop db-0-scratch 10Gi
}

func ExampleClaimFor() {
	template := &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("10Gi")}},
	}}
	database := &metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "6f1c"} // your custom resource
	kind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"}

	claim, err := ephemeral.ClaimFor(database, kind, types.NamespacedName{Name: "orders-backup"}, template)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(claim.Namespace, claim.Name, metav1.IsControlledBy(claim, database))
	// Output: shop orders-backup true
}

func ExampleOwnedBy() {
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: source}}
	claim, _ := ephemeral.Claim(pod, "scratch")
	fmt.Println(ephemeral.OwnedBy(claim, pod))

	pod.UID = "recreated"
	fmt.Println(ephemeral.OwnedBy(claim, pod))
	// Output:
	// true
	// false
}

func ExampleNext() {
	template := &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("10Gi")}},
	}}
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "logs", VolumeSource: source}, {Name: "scratch", VolumeSource: source}}
	// These two stand for a lister and a client: no claim exists yet, and the second is over quota.
	lookup := func(name string) (*corev1.PersistentVolumeClaim, error) {
		return nil, apierrors.NewNotFound(corev1.Resource("persistentvolumeclaims"), name)
	}
	create := func(claim *corev1.PersistentVolumeClaim) error {
		if claim.Name == "db-0-logs" {
			return nil
		}
		return apierrors.NewForbidden(corev1.Resource("persistentvolumeclaims"), claim.Name, errors.New("exceeded quota: disks"))
	}

	plan, err := ephemeral.Next(pod, lookup)
	if err != nil {
		log.Fatal(err)
	}
	for i, step := range plan.Steps {
		if step.Action == ephemeral.Create {
			plan.Steps[i] = step.AfterCreate(create(step.Claim))
		}
	}
	for _, step := range plan.Steps {
		if step.EventType != "" {
			fmt.Println(step.EventType, step.Reason, step.Message) // record it on the pod
		}
	}
	fmt.Println("again in", plan.RequeueAfter())
	// Output:
	// Warning QuotaExceeded Claim "db-0-scratch" could not be created: persistentvolumeclaims "db-0-scratch" is forbidden: exceeded quota: disks.
	// again in 30s
}

func ExampleValidatePod() {
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}

	for _, err := range ephemeral.ValidatePod(pod) {
		fmt.Println(err)
	}
	// Output:
	// spec.volumes[0].ephemeral.volumeClaimTemplate.spec.accessModes: Required value
	// spec.volumes[0].ephemeral.volumeClaimTemplate.spec.resources.requests.storage: Required value
}

func ExampleValidateTemplate() {
	claim := &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("10Gi")}},
	}}
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: claim}}
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "scratch", VolumeSource: source}}}}
	set := strings.Repeat("a", 243)

	for _, replicas := range []int{10, 11} {
		longestName := fmt.Sprintf("%s-%d", set, replicas-1)
		errs := ephemeral.ValidateTemplate(template, field.NewPath("spec", "template"), longestName)
		for _, err := range errs {
			fmt.Println(replicas, "replicas:", err.Field, err.Type)
		}
	}
	// Output: 11 replicas: spec.template.spec.volumes[0].name Invalid value
}

func ExampleCollisions() {
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}
	pods := []corev1.Pod{
		{ObjectMeta: metav1.ObjectMeta{Name: "a-b"}, Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "c", VolumeSource: source}}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.PodSpec{Volumes: []corev1.Volume{{Name: "b-c", VolumeSource: source}}}},
	}

	for _, collision := range ephemeral.Collisions(pods) {
		fmt.Println(collision.Message)
	}
	// Output: Claim "a-b-c" is wanted by volume "b-c" of pod "a" and volume "c" of pod "a-b".
}

func ExampleWarnings() {
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: source}}
	classes := []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{
		Name:        "standard",
		Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
	}}}

	for _, warning := range ephemeral.Warnings(&pod.Spec, classes) {
		fmt.Println(warning.Volume, warning.Reason)
	}
	// Output: scratch ImmediateBinding
}

func ExampleExpand() {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "db-0-data", UID: "9a07", ResourceVersion: "7"}}
	claim.Spec.StorageClassName, claim.Status.Phase = ptr.To("fast"), corev1.ClaimBound
	claim.Spec.Resources.Requests = corev1.ResourceList{"storage": resource.MustParse("10Gi")}
	classes := []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, AllowVolumeExpansion: ptr.To(true)}}

	for _, size := range []string{"20Gi", "5Gi"} {
		template := &corev1.PersistentVolumeClaimTemplate{}
		template.Spec.Resources.Requests = corev1.ResourceList{"storage": resource.MustParse(size)}
		expansion, err := ephemeral.Expand(claim, template, classes)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(expansion.Reason, expansion.Message)
		if expansion.Patch != nil {
			fmt.Printf("%s\n", expansion.Patch) // send it as types.MergePatchType
		}
	}
	// Output:
	// Expandable Claim "db-0-data" can grow from 10Gi to 20Gi.
	// {"metadata":{"uid":"9a07","resourceVersion":"7"},"spec":{"resources":{"requests":{"storage":"20Gi"}}}}
	// Shrink Claim "db-0-data" cannot shrink from 10Gi to 5Gi.
}

func ExampleVolumes() {
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "seed", VolumeSource: source}, {Name: "scratch", VolumeSource: source}}
	pod.Spec.Containers = []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "seed", ReadOnly: true}, {Name: "scratch"}}}}

	for _, volume := range ephemeral.Volumes(&pod.Spec) {
		fmt.Println(volume.Name, volume.Access)
	}
	// Output:
	// seed ReadOnly
	// scratch ReadWrite
}

func ExampleIndexByClaim() {
	source := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{}}}
	existing := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "orders"}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", UID: "6f1c"}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: source}, {Name: "data", VolumeSource: existing}}

	fmt.Println(ephemeral.ClaimNames(pod))
	fmt.Println(ephemeral.IndexByClaim(pod))
	// Output:
	// [db-0-scratch orders]
	// [shop/db-0-scratch shop/orders] <nil>
}
