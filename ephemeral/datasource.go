package ephemeral

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// The two kinds that the server keeps in a dataSource that has no dataSourceRef beside it.
var (
	claimKind    = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	snapshotKind = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}
)

// origin is the object that a volume is first filled from, whichever field names it. The zero value is none.
type origin struct {
	schema.GroupKind
	namespace, name string
}

func originOf(ref *corev1.TypedObjectReference) origin {
	if ref == nil {
		return origin{}
	}
	return origin{schema.GroupKind{Group: ptr.Deref(ref.APIGroup, ""), Kind: ref.Kind}, ptr.Deref(ref.Namespace, ""), ref.Name}
}

// storedOrigin returns the origin that a claim with this spec has once the server has stored it.
func storedOrigin(spec *corev1.PersistentVolumeClaimSpec) origin {
	if spec.DataSourceRef != nil {
		return originOf(spec.DataSourceRef)
	}
	if source := originOf(asReference(spec.DataSource)); source.GroupKind == claimKind || source.GroupKind == snapshotKind {
		return source
	}
	return origin{}
}

func asReference(source *corev1.TypedLocalObjectReference) *corev1.TypedObjectReference {
	if source == nil {
		return nil
	}
	return &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
}
