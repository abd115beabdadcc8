package capacity

import (
	"maps"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// Kubelet describes how a node's bootstrap configures its kubelet, as far as that decides what the node can
// hold. It configures nothing. Its fields mean what they mean in a KubeletConfiguration file, so the zero
// value reserves nothing and has the default eviction thresholds. It can be embedded in a custom resource.
type Kubelet struct {
	// KubeReserved is held back for the kubelet and the container runtime. Its keys are cpu, memory,
	// ephemeral-storage and pid; its values are quantities.
	// +optional
	KubeReserved map[string]string `json:"kubeReserved,omitempty"`

	// SystemReserved is held back for the operating system, with the same keys.
	// +optional
	SystemReserved map[string]string `json:"systemReserved,omitempty"`

	// EvictionHard maps eviction signals to quantities or percentages. Only memory.available and
	// nodefs.available lower what a node can hold. If it is unset, they are 100Mi and 10%, as on Linux.
	// Any map, even an empty one, replaces all the defaults.
	// +optional
	EvictionHard map[string]string `json:"evictionHard,omitzero"`

	// MergeDefaultEvictionSettings keeps the default for each signal that EvictionHard leaves out.
	// +optional
	MergeDefaultEvictionSettings bool `json:"mergeDefaultEvictionSettings,omitempty"`

	// ReservedSystemCPUs is a list of CPUs, such as "0-1,8". Their count replaces the cpu of both reservations.
	// +optional
	ReservedSystemCPUs string `json:"reservedSystemCPUs,omitempty"`

	// MaxPods is how many pods the node takes. The kubelet's default is 110.
	// +optional
	MaxPods int32 `json:"maxPods,omitempty"`

	// PodsPerCore, if above zero, further limits the pods to so many for each CPU.
	// +optional
	PodsPerCore int32 `json:"podsPerCore,omitempty"`

	// LocalStorageCapacityIsolation, if false, makes the node report no ephemeral storage.
	// +optional
	LocalStorageCapacityIsolation *bool `json:"localStorageCapacityIsolation,omitempty"`
}

// Validate returns the settings with which a kubelet would start on no machine, as errors under path.
// Both k and path may be nil.
func (k *Kubelet) Validate(path *field.Path) field.ErrorList {
	if k == nil {
		return nil
	}
	_, errs := compile(k, path)
	return errs
}

// DeepCopyInto copies k into out. A nil map stays nil and an empty one empty.
func (k *Kubelet) DeepCopyInto(out *Kubelet) {
	if k != nil && out != nil {
		*out = *k.DeepCopy()
	}
}

// DeepCopy returns a copy of k that shares no memory with it.
func (k *Kubelet) DeepCopy() *Kubelet {
	if k == nil {
		return nil
	}
	out := *k
	out.KubeReserved = maps.Clone(k.KubeReserved)
	out.SystemReserved = maps.Clone(k.SystemReserved)
	out.EvictionHard = maps.Clone(k.EvictionHard)
	if k.LocalStorageCapacityIsolation != nil {
		out.LocalStorageCapacityIsolation = ptr.To(*k.LocalStorageCapacityIsolation)
	}
	return &out
}

// thresholds returns, in a new map, the hard eviction thresholds that are in force.
func (k *Kubelet) thresholds() map[string]string {
	inForce := map[string]string{}
	if k.EvictionHard == nil || k.MergeDefaultEvictionSettings {
		maps.Copy(inForce, defaultThresholds)
	}
	maps.Copy(inForce, k.EvictionHard)
	return inForce
}

// setThresholds makes these the only thresholds, whatever the defaults are.
func (k *Kubelet) setThresholds(thresholds map[string]string) {
	k.EvictionHard, k.MergeDefaultEvictionSettings = map[string]string{}, false
	maps.Copy(k.EvictionHard, thresholds)
}
