package ephemeral

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

// Warning is about an ephemeral volume that is valid, and may yet keep its pod from running.
type Warning struct {
	Volume  string
	Reason  Reason
	Message string
}

// Warnings checks the ephemeral volumes of spec against the way its containers use them, and against all the
// storage classes of the cluster. A template that asks for no class, with "", is taken to mean it.
func Warnings(spec *corev1.PodSpec, classes []storagev1.StorageClass) []Warning {
	var warnings []Warning
	uses, fallback := usesOf(spec), defaultClass(classes)
	for _, volume := range ephemeralVolumes(spec) {
		template := volume.Ephemeral.VolumeClaimTemplate
		if template == nil {
			continue
		}
		warn := func(reason Reason, format string, args ...any) {
			warnings = append(warnings, Warning{volume.Name, reason, message("Volume %q "+format, append([]any{volume.Name}, args...)...)})
		}

		name, named := className(template.Annotations, &template.Spec)
		class := fallback
		if named {
			class = findClass(classes, name)
		}
		switch {
		case named && name == "":
		case named && class == nil:
			warn(ReasonClassNotFound, "names storage class %q, which does not exist, so only an existing PersistentVolume can serve it.", name)
		case class == nil:
			warn(ReasonClassNotFound, "names no storage class and there is no default, so only an existing PersistentVolume can serve it.")
		case ptr.Deref(class.VolumeBindingMode, storagev1.VolumeBindingImmediate) == storagev1.VolumeBindingImmediate:
			warn(ReasonImmediateBinding, "gets storage class %q, which binds before the pod is scheduled, perhaps where the pod cannot run; prefer WaitForFirstConsumer.", class.Name)
		}

		switch use, block := uses[volume.Name], volumeMode(&template.Spec) == corev1.PersistentVolumeBlock; {
		case block && use.mounted:
			warn(ReasonVolumeModeMismatch, "has volumeMode Block and is in volumeMounts, which the kubelet refuses.")
		case !block && use.device:
			warn(ReasonVolumeModeMismatch, "has volumeMode Filesystem and is in volumeDevices, which the kubelet refuses.")
		}
	}
	return warnings
}

func volumeMode(spec *corev1.PersistentVolumeClaimSpec) corev1.PersistentVolumeMode {
	return ptr.Deref(spec.VolumeMode, corev1.PersistentVolumeFilesystem)
}
