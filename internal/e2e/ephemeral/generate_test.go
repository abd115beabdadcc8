package ephemeral_test

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

type (
	claim    = corev1.PersistentVolumeClaim
	template = corev1.PersistentVolumeClaimTemplate
	modes    = []corev1.PersistentVolumeAccessMode
)

func storage(size string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
}

func newTemplate(class, size string) *template {
	return &template{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes:      modes{corev1.ReadWriteOnce},
		StorageClassName: &class,
		Resources:        corev1.VolumeResourceRequirements{Requests: storage(size)},
	}}
}

func ephemeralVolume(name string, from *template) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: from}}}
}

func claimVolume(name, claimName string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName},
	}}
}

func newPod(namespace, name string, volumes ...corev1.Volume) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"of": "the-pod"}},
		Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{{Name: "main", Image: cluster.Image("1")}},
			Volumes:                       volumes,
			AutomountServiceAccountToken:  ptr.To(false),
			TerminationGracePeriodSeconds: ptr.To[int64](1),
		},
	}
}

func pick[T any](r *rand.Rand, choices ...T) T {
	return choices[r.IntN(len(choices))]
}

// randomPod returns a valid pod that no scheduler takes, with one to three ephemeral volumes among others.
func randomPod(r *rand.Rand, namespace string, n int) *corev1.Pod {
	pod := newPod(namespace, fmt.Sprintf(pick(r, "p%d", "web-%d", "db.%d.east"), n))
	pod.Spec.SchedulerName = "none"
	for i := range 1 + r.IntN(3) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, ephemeralVolume(fmt.Sprintf(pick(r, "v%d", "data-%d", "%d"), i), randomTemplate(r)))
		if r.IntN(3) == 0 {
			pod.Spec.Volumes = append(pod.Spec.Volumes, claimVolume(fmt.Sprint("plain", i), "shared"))
		}
	}
	return pod
}

func randomTemplate(r *rand.Rand) *template {
	t := newTemplate("", pick(r, "1Gi", "1.5Gi", "1536Mi", "100M", "1e9", "1", "1500u", "3Ti"))
	t.Labels = pick(r, nil, map[string]string{}, map[string]string{"tier": "fast", "example.com/empty": ""})
	t.Annotations = pick(r, nil, map[string]string{"note": "é \"quoted\"\n"}, map[string]string{corev1.BetaStorageClassAnnotation: "old"})
	spec := &t.Spec
	spec.AccessModes = pick(r, modes{corev1.ReadWriteOnce}, modes{corev1.ReadWriteOncePod}, modes{corev1.ReadWriteMany, corev1.ReadOnlyMany})
	spec.StorageClassName = pick(r, nil, ptr.To(""), ptr.To("fast.example.com"))
	spec.VolumeMode = pick(r, nil, ptr.To(corev1.PersistentVolumeBlock), ptr.To(corev1.PersistentVolumeFilesystem))
	spec.VolumeName = pick(r, "", "", "absent")
	spec.VolumeAttributesClassName = pick(r, nil, nil, ptr.To(""), ptr.To("gold"))
	spec.Resources.Limits = pick(r, nil, nil, storage("4Ti"))
	spec.Selector = pick(r, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{
		MatchLabels:      map[string]string{"disk": "ssd"},
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "zone", Operator: metav1.LabelSelectorOpIn, Values: []string{"b", "a"}}},
	})
	snapshots, populators := ptr.To("snapshot.storage.k8s.io"), ptr.To("populators.example.com")
	switch r.IntN(10) {
	case 0:
		spec.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: "origin"}
	case 1:
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: populators, Kind: "Seed", Name: "dropped"}
	case 2:
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: populators, Kind: "Seed", Name: "kept"}
	case 3:
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: snapshots, Kind: "VolumeSnapshot", Name: "far", Namespace: ptr.To("other")}
	case 4:
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: snapshots, Kind: "VolumeSnapshot", Name: "nightly"}
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: snapshots, Kind: "VolumeSnapshot", Name: "nightly"}
	}
	return t
}
