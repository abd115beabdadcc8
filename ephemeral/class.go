package ephemeral

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

// defaultClassAnnotations each mark a class as the default when they are "true".
var defaultClassAnnotations = []string{
	"storageclass.kubernetes.io/is-default-class",
	"storageclass.beta.kubernetes.io/is-default-class",
}

// className returns the storage class that a claim or template names, where "" asks for no class. If it names
// none, the server fills in the default. The beta annotation still takes precedence over the field.
func className(annotations map[string]string, spec *corev1.PersistentVolumeClaimSpec) (name string, named bool) {
	if name, named = annotations[corev1.BetaStorageClassAnnotation]; named {
		return name, true
	}
	return ptr.Deref(spec.StorageClassName, ""), spec.StorageClassName != nil
}

func findClass(classes []storagev1.StorageClass, name string) *storagev1.StorageClass {
	for i := range classes {
		if classes[i].Name == name {
			return &classes[i]
		}
	}
	return nil
}

// defaultClass returns the class that the server fills in, if any: the newest default, then the first by name.
func defaultClass(classes []storagev1.StorageClass) *storagev1.StorageClass {
	var best *storagev1.StorageClass
	for i := range classes {
		class := &classes[i]
		if !slices.ContainsFunc(defaultClassAnnotations, func(key string) bool { return class.Annotations[key] == "true" }) {
			continue
		}
		if best == nil || cmp.Or(best.CreationTimestamp.Compare(class.CreationTimestamp.Time), cmp.Compare(class.Name, best.Name)) < 0 {
			best = class
		}
	}
	return best
}
