package sts

// This file reads the fields of a StatefulSet that have defaults.

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// The update strategies and retention policies.
const (
	RollingUpdate = appsv1.RollingUpdateStatefulSetStrategyType
	OnDelete      = appsv1.OnDeleteStatefulSetStrategyType
	Retain        = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
	Delete        = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
)

// A Range is the ordinals from Start to just below End.
type Range struct{ Start, End int32 }

// RangeOf returns the ordinals that a set is to have.
func RangeOf(set *appsv1.StatefulSet) Range {
	start := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	return Range{start, start + ptr.Deref(set.Spec.Replicas, 1)}
}

// Has reports whether the ordinal is in the range.
func (r Range) Has(ordinal int32) bool { return r.Start <= ordinal && ordinal < r.End }

// Len is the number of replicas.
func (r Range) Len() int32 { return r.End - r.Start }

// PartitionOf is 0 for a set without a partition.
func PartitionOf(set *appsv1.StatefulSet) int32 {
	if s := &set.Spec.UpdateStrategy; s.Type != OnDelete && s.RollingUpdate != nil {
		return ptr.Deref(s.RollingUpdate.Partition, 0)
	}
	return 0
}

// WhenDeleted is empty for a set that names no policy.
func WhenDeleted(set *appsv1.StatefulSet) appsv1.PersistentVolumeClaimRetentionPolicyType {
	return ptr.Deref(set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{}).WhenDeleted
}

// WhenScaled returns what a set does with the claims of a pod that is scaled away, or "".
func WhenScaled(set *appsv1.StatefulSet) appsv1.PersistentVolumeClaimRetentionPolicyType {
	return ptr.Deref(set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{}).WhenScaled
}

// Sizes are storage requests, by the name of the claim template.
type Sizes map[string]resource.Quantity

// SizesOf returns those of a set's claim templates.
func SizesOf(set *appsv1.StatefulSet) Sizes {
	all := make(Sizes, len(set.Spec.VolumeClaimTemplates))
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		if size, ok := template.Spec.Resources.Requests[corev1.ResourceStorage]; ok {
			all[template.Name] = size
		}
	}
	return all
}

// RewrittenSizes returns the sizes that a set was sent with and does not have. To send them again would replace the
// set without end.
func RewrittenSizes(sent, stored *appsv1.StatefulSet) Sizes {
	left, have := SizesOf(sent.DeepCopy()), SizesOf(stored)
	maps.DeleteFunc(left, func(name string, size resource.Quantity) bool { return quantity.EqualStored(size, have[name]) })
	return left
}
