package reservations

import "github.com/reconcilekit/reconcilekit/capacity"

// aksCPUBrackets, in millicores, give the published 60m, 100m, 140m and 180m at 1, 2, 4 and 8 CPUs.
var aksCPUBrackets = []bracket{{1000, 600}, {2000, 400}, {4000, 200}, {beyond, 100}}

// AKS returns the settings of a Linux node of AKS 1.29 or later, from its advertised size.
func AKS(cpus, memoryMiB int64, maxPods int32) *capacity.Kubelet {
	return aks(cpus, min(20*int64(maxPods)+50, memoryMiB/4), "100Mi", maxPods)
}

// AKSBefore129 returns the settings of a Linux node of AKS before 1.29, from its advertised size.
func AKSBefore129(cpus, memoryMiB int64, maxPods int32) *capacity.Kubelet {
	return aks(cpus, progressive(memoryMiB, memoryBrackets(1024)), "750Mi", maxPods)
}

func aks(cpus, reservedMiB int64, memoryThreshold string, maxPods int32) *capacity.Kubelet {
	return &capacity.Kubelet{
		KubeReserved: map[string]string{
			"cpu":    millicores(progressive(cpus*1000, aksCPUBrackets)),
			"memory": mebibytes(reservedMiB),
		},
		EvictionHard: thresholds(memoryThreshold),
		MaxPods:      maxPods,
	}
}
