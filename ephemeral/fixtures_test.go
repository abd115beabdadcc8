package ephemeral_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/ephemeral"
)

type (
	pvc      = corev1.PersistentVolumeClaim
	pvcSpec  = corev1.PersistentVolumeClaimSpec
	template = corev1.PersistentVolumeClaimTemplate
	modes    = []corev1.PersistentVolumeAccessMode
)

func storage(size string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
}

func newTemplate(size string) *template {
	return &template{Spec: pvcSpec{
		AccessModes: modes{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: storage(size)},
	}}
}

func volumeFrom(name string, from *template) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: from}}}
}

func ephemeralVolume(name string) corev1.Volume {
	return volumeFrom(name, newTemplate("1.5Gi"))
}

func claimVolume(name, claim string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}
}

func newPod(name string, volumes ...corev1.Volume) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)},
		Spec:       corev1.PodSpec{Volumes: volumes},
	}
}

func newClass(name string, expandable bool) storagev1.StorageClass {
	return storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, AllowVolumeExpansion: &expandable}
}

// boundClaim returns the claim of volume "data" of pod "db-0", in class "fast", as the server and the binder leave it.
func boundClaim(size string) *pvc {
	claim := &pvc{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "db-0-data", UID: "uid-claim", ResourceVersion: "7",
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "db-0", UID: "uid-db-0", Controller: ptr.To(true)}},
		},
		Spec:   newTemplate(size).Spec,
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: storage(size)},
	}
	claim.Spec.StorageClassName, claim.Spec.VolumeName, claim.Spec.VolumeMode = ptr.To("fast"), "pv-1", ptr.To(corev1.PersistentVolumeFilesystem)
	return claim
}

func lookupIn(claims ...*pvc) ephemeral.Lookup {
	byName := map[string]*pvc{}
	for _, claim := range claims {
		byName[claim.Name] = claim
	}
	return func(name string) (*pvc, error) { return byName[name], nil }
}

// edited returns value after each edit that is not nil.
func edited[T any](value *T, edits ...func(*T)) *T {
	for _, edit := range edits {
		if edit != nil {
			edit(value)
		}
	}
	return value
}

func assertBadField(t *testing.T, err error, path string) {
	t.Helper()
	var fieldErr *field.Error
	require.ErrorAs(t, err, &fieldErr)
	assert.Equal(t, path, fieldErr.Field)
	assert.EqualError(t, err, "ephemeral: "+fieldErr.Error())
}
