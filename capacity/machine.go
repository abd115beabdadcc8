package capacity

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Machine is something that a provider can launch. Two are the same machine, and share their readings, if
// they have the same Type, set of Images, and advertised cpu, memory and ephemeral-storage.
type Machine struct {
	// Type is the provider's name for it, such as "c5.large".
	Type string

	// Images is the set of images that it is, or was, launched with. Order and repeats do not matter.
	Images []string

	// Advertised is its size in the provider's catalogue. Memory is required. Ephemeral-storage is the
	// size of the disk that holds the kubelet's directory; absent or zero, it is unknown. Huge pages are
	// those that the node will set aside. Pods, unless the Kubelet has MaxPods, can lower the default of
	// 110. Every other resource is taken as it is.
	Advertised corev1.ResourceList
}

// machineKey identifies a Machine.
type machineKey struct {
	machineType, images    string
	milliCPU, memory, disk int64
}

var advertisedPath = field.NewPath("machine", "advertised")

// key checks m and identifies it. The caller passes imageSet(m.Images), which a catalogue has in common.
func (m Machine) key(images string) (machineKey, error) {
	if err := checkAmounts(m.Advertised, advertisedPath); err != nil {
		return machineKey{}, err
	}
	key := machineKey{
		machineType: m.Type,
		images:      images,
		milliCPU:    m.Advertised.Cpu().MilliValue(),
		memory:      m.Advertised.Memory().Value(),
		disk:        m.Advertised.StorageEphemeral().Value(),
	}
	if key.memory == 0 {
		return machineKey{}, refuse(field.Required(advertisedPath.Key(string(memory)), "must be above zero"))
	}
	return key, nil
}

func (k machineKey) compare(other machineKey) int {
	return cmp.Or(
		cmp.Compare(k.machineType, other.machineType), cmp.Compare(k.images, other.images),
		cmp.Compare(k.milliCPU, other.milliCPU), cmp.Compare(k.memory, other.memory), cmp.Compare(k.disk, other.disk))
}

// imageSet returns a string that equal sets, and no others, have in common.
func imageSet(images []string) string {
	images = slices.Clone(images)
	slices.Sort(images)
	var set []byte
	for _, image := range slices.Compact(images) {
		set = strconv.AppendInt(set, int64(len(image)), 10)
		set = append(append(set, ':'), image...)
	}
	return string(set)
}
