package ephemeral

import (
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Access is the most that any container of a pod may do with a volume.
type Access int8

// The kinds of access.
const (
	ReadWrite Access = iota // a container mounts it without readOnly, or has it as a block device
	ReadOnly                // every mount is readOnly
	Unmounted               // no container has it, though its claim is created all the same
)

var accessNames = []string{"ReadWrite", "ReadOnly", "Unmounted"}

// String returns the name of the access.
func (a Access) String() string { return enum.Name("Access", a, accessNames...) }

// MarshalText gives the name of the access, so that it reads well as JSON.
func (a Access) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (a *Access) UnmarshalText(text []byte) error {
	return enum.Read("Access", a, text, accessNames...)
}

// Volume is an ephemeral volume, as a policy or a scheduler sees it.
type Volume struct {
	Name     string
	Access   Access
	Template *corev1.PersistentVolumeClaimTemplate // nil only in a spec that is not valid
}

// Volumes returns the ephemeral volumes of spec, in order. Their access counts init and ephemeral containers too,
// so a policy should also look at updates of pods/ephemeralcontainers.
func Volumes(spec *corev1.PodSpec) []Volume {
	var volumes []Volume
	uses := usesOf(spec)
	for _, volume := range ephemeralVolumes(spec) {
		access := Unmounted
		if use := uses[volume.Name]; use.written || use.device {
			access = ReadWrite
		} else if use.mounted {
			access = ReadOnly
		}
		volumes = append(volumes, Volume{volume.Name, access, volume.Ephemeral.VolumeClaimTemplate.DeepCopy()})
	}
	return volumes
}

// ClaimNames returns the names of all claims that pod uses, ephemeral or not, sorted and each once. Use it for a
// controller-runtime field index.
func ClaimNames(pod *corev1.Pod) []string {
	if pod == nil {
		return nil
	}
	var names []string
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil {
			names = append(names, claimName(pod.Name, volume.Name))
		} else if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IndexByClaim is a client-go IndexFunc for pods. It files a pod under "namespace/name" of each of its
// [ClaimNames], which is that claim's own key in a cache.
func IndexByClaim(object any) ([]string, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return nil, badInput(field.TypeInvalid(field.NewPath("object"), fmt.Sprintf("%T", object), "must be a *v1.Pod"))
	}
	keys := ClaimNames(pod)
	for i, name := range keys {
		if pod.Namespace != "" {
			keys[i] = pod.Namespace + "/" + name
		}
	}
	return keys, nil
}

// ephemeralVolumes yields the ephemeral volumes of spec, with their positions among all its volumes.
func ephemeralVolumes(spec *corev1.PodSpec) iter.Seq2[int, *corev1.Volume] {
	return func(yield func(int, *corev1.Volume) bool) {
		if spec == nil {
			return
		}
		for i := range spec.Volumes {
			if spec.Volumes[i].Ephemeral != nil && !yield(i, &spec.Volumes[i]) {
				return
			}
		}
	}
}

// use sums up what all containers do with one volume.
type use struct {
	mounted, written, device bool
}

func usesOf(spec *corev1.PodSpec) map[string]use {
	if spec == nil {
		return nil
	}
	uses := map[string]use{}
	add := func(mounts []corev1.VolumeMount, devices []corev1.VolumeDevice) {
		for _, mount := range mounts {
			u := uses[mount.Name]
			u.mounted, u.written = true, u.written || !mount.ReadOnly
			uses[mount.Name] = u
		}
		for _, device := range devices {
			u := uses[device.Name]
			u.device = true
			uses[device.Name] = u
		}
	}
	for i := range spec.InitContainers {
		add(spec.InitContainers[i].VolumeMounts, spec.InitContainers[i].VolumeDevices)
	}
	for i := range spec.Containers {
		add(spec.Containers[i].VolumeMounts, spec.Containers[i].VolumeDevices)
	}
	for i := range spec.EphemeralContainers {
		add(spec.EphemeralContainers[i].VolumeMounts, spec.EphemeralContainers[i].VolumeDevices)
	}
	return uses
}
