package children

// This file finds what a pod's spec refers to.

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
)

// A use is a pod's reference to a ConfigMap, Secret or ServiceAccount.
type use struct {
	kind     string
	name     string
	keys     []string // that a container sees; none means all
	optional *bool
}

func usesOf(spec *corev1.PodSpec) []use {
	uses := []use{{kind: object.ServiceAccount, name: cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")}}
	for _, secret := range spec.ImagePullSecrets {
		uses = append(uses, use{kind: object.Secret, name: secret.Name})
	}
	for i := range spec.Volumes {
		uses = append(uses, credentials(&spec.Volumes[i])...)
	}
	return append(uses, contentUses(spec)...)
}

// contentUses returns those by which a container sees what is in an object.
func contentUses(spec *corev1.PodSpec) (uses []use) {
	for container := range podtotal.Containers(spec) {
		for _, from := range container.EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				uses = append(uses, use{object.ConfigMap, ref.Name, nil, ref.Optional})
			}
			if ref := from.SecretRef; ref != nil {
				uses = append(uses, use{object.Secret, ref.Name, nil, ref.Optional})
			}
		}
		for _, env := range container.Env {
			from := orZero(env.ValueFrom)
			if ref := from.ConfigMapKeyRef; ref != nil {
				uses = append(uses, use{object.ConfigMap, ref.Name, []string{ref.Key}, ref.Optional})
			}
			if ref := from.SecretKeyRef; ref != nil {
				uses = append(uses, use{object.Secret, ref.Name, []string{ref.Key}, ref.Optional})
			}
		}
	}
	for i := range spec.Volumes {
		uses = append(uses, mounted(&spec.Volumes[i])...)
	}
	return uses
}

func mounted(volume *corev1.Volume) []use {
	var uses []use
	add := func(kind, name string, items []corev1.KeyToPath, optional *bool) {
		u := use{kind: kind, name: name, optional: optional}
		for _, item := range items {
			u.keys = append(u.keys, item.Key)
		}
		uses = append(uses, u)
	}
	if source := volume.ConfigMap; source != nil {
		add(object.ConfigMap, source.Name, source.Items, source.Optional)
	}
	if source := volume.Secret; source != nil {
		add(object.Secret, source.SecretName, source.Items, source.Optional)
	}
	for _, projection := range orZero(volume.Projected).Sources {
		if source := projection.ConfigMap; source != nil {
			add(object.ConfigMap, source.Name, source.Items, source.Optional)
		}
		if source := projection.Secret; source != nil {
			add(object.Secret, source.Name, source.Items, source.Optional)
		}
	}
	return uses
}

// credentials returns the Secrets that a volume's driver needs.
func credentials(volume *corev1.Volume) []use {
	var uses []use
	for _, ref := range []*corev1.LocalObjectReference{
		orZero(volume.CSI).NodePublishSecretRef, orZero(volume.CephFS).SecretRef, orZero(volume.Cinder).SecretRef,
		orZero(volume.FlexVolume).SecretRef, orZero(volume.ISCSI).SecretRef, orZero(volume.RBD).SecretRef,
		orZero(volume.ScaleIO).SecretRef, orZero(volume.StorageOS).SecretRef, {Name: orZero(volume.AzureFile).SecretName},
	} {
		if name := orZero(ref).Name; name != "" {
			uses = append(uses, use{kind: object.Secret, name: name})
		}
	}
	return uses
}

func orZero[T any](pointer *T) T {
	var zero T
	return ptr.Deref(pointer, zero)
}
