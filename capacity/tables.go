package capacity

import corev1 "k8s.io/api/core/v1"

const (
	cpu    = corev1.ResourceCPU
	memory = corev1.ResourceMemory
	disk   = corev1.ResourceEphemeralStorage
	pods   = corev1.ResourcePods
)

const defaultMaxPods = 110

// reservable lists the keys that kubeReserved and systemReserved may have. Nodes never report pid.
var reservable = []corev1.ResourceName{cpu, disk, memory, "pid"}

// signals lists the eviction signals, each with the resource whose allocatable it lowers, if any.
var signals = map[string]corev1.ResourceName{
	"allocatableMemory.available": "",
	"containerfs.available":       "",
	"containerfs.inodesFree":      "",
	"imagefs.available":           "",
	"imagefs.inodesFree":          "",
	"memory.available":            memory,
	"nodefs.available":            disk,
	"nodefs.inodesFree":           "",
	"pid.available":               "",
}

// defaultThresholds are those of a Linux kubelet that reads a config file.
var defaultThresholds = map[string]string{
	"imagefs.available":  "15%",
	"imagefs.inodesFree": "5%",
	"memory.available":   "100Mi",
	"nodefs.available":   "10%",
	"nodefs.inodesFree":  "5%",
}

// unregisteredTaints stay on a node until its provider has matched it with a machine and labelled it.
var unregisteredTaints = []string{
	"karpenter.sh/unregistered",
	"node.cloudprovider.kubernetes.io/uninitialized",
}
