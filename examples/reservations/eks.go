package reservations

import "github.com/reconcilekit/reconcilekit/capacity"

// EKS returns the settings of an EKS node with so many CPUs and room for so many pods.
//
// Amazon Linux works out the pods from the instance type's network interfaces, and reserves for those even
// if maxPods is overridden: pass that count, then set MaxPods on the result. Bottlerocket reserves for the
// configured maxPods.
func EKS(cpus int64, pods int32) *capacity.Kubelet {
	return &capacity.Kubelet{
		KubeReserved: map[string]string{
			"cpu":               millicores(progressive(cpus*1000, cpuBrackets)),
			"memory":            mebibytes(255 + 11*int64(pods)),
			"ephemeral-storage": "1Gi",
		},
		EvictionHard: thresholds("100Mi"),
		MaxPods:      pods,
	}
}
