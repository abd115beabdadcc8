package reservations

import "github.com/reconcilekit/reconcilekit/capacity"

// GKEMachine is the advertised size of a GKE node.
type GKEMachine struct {
	CPUs, MemoryMiB int64
	BootDiskGiB     int64
	LocalSSDs       int64 // how many back ephemeral storage, in place of the boot disk
	SharedCore      bool  // e2-micro, e2-small and e2-medium
}

// GKE returns the settings of a GKE node.
func GKE(m GKEMachine) *capacity.Kubelet {
	cpu := progressive(m.CPUs*1000, cpuBrackets)
	if m.SharedCore {
		cpu = 1060
	}
	// Real nodes put the first boundary at 4000Mi, not at the published 4GiB, and so on.
	memory := progressive(m.MemoryMiB, memoryBrackets(1000))
	if m.MemoryMiB < 1024 {
		memory = 255
	}
	bootDisk := m.BootDiskGiB * 1024
	disk := min(bootDisk/2, 6*1024+bootDisk*35/100, 100*1024)
	if m.LocalSSDs > 0 {
		disk = (25 + 25*min(m.LocalSSDs, 3)) * 1024
	}
	return &capacity.Kubelet{
		KubeReserved: map[string]string{
			"cpu":               millicores(cpu),
			"memory":            mebibytes(memory),
			"ephemeral-storage": mebibytes(disk),
		},
		EvictionHard: thresholds("100Mi"),
	}
}
