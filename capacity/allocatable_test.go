package capacity_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/utils/cpuset"

	"github.com/reconcilekit/reconcilekit/capacity"
)

func TestAllocatable(t *testing.T) {
	type kubelet = capacity.Kubelet
	for _, tc := range []struct {
		name, capacity string
		kubelet        kubelet
		want           string
	}{
		{"a tenth is taken in 32 bits", "disk=129886128Ki", kubelet{}, "disk=119703055367 pods=110"},
		{"disk eviction comes off beside the reservation", "disk=98831908Ki",
			kubelet{KubeReserved: pairs{"ephemeral-storage": "41Gi"}}, "disk=47060071478 pods=110"},
		{"one threshold drops the default of the others", "memory=8Gi disk=100Gi",
			kubelet{EvictionHard: pairs{"memory.available": "750Mi"}}, "memory=7442Mi disk=100Gi pods=110"},
		{"unless they are merged", "memory=8Gi disk=100Gi",
			kubelet{EvictionHard: pairs{"memory.available": "750Mi"}, MergeDefaultEvictionSettings: true},
			"memory=7442Mi disk=96636764000 pods=110"},
		{"k3s sets disk thresholds only, so memory has none", "memory=8Gi disk=100Gi",
			kubelet{EvictionHard: pairs{"imagefs.available": "5%", "nodefs.available": "5%"}}, "memory=8Gi disk=102005473200 pods=110"},
		{"a list of CPUs replaces both reservations", "cpu=64",
			kubelet{ReservedSystemCPUs: "0-1", KubeReserved: pairs{"cpu": "230m"}, SystemReserved: pairs{"cpu": "1"}}, "cpu=62 pods=110"},
		{"the last CPU can be reserved", "cpu=4", kubelet{ReservedSystemCPUs: "3"}, "cpu=3 pods=110"},
		{"all of a resource can be reserved", "memory=1Gi", kubelet{KubeReserved: pairs{"memory": "924Mi"}}, "memory=0 pods=110"},
		{"each size of huge page comes off memory", "memory=8Gi hugepages-2Mi=512Mi hugepages-1Gi=2Gi",
			kubelet{}, "memory=5532Mi hugepages-2Mi=512Mi hugepages-1Gi=2Gi pods=110"},
		{"huge pages invent no memory", "hugepages-2Mi=2Mi", kubelet{}, "hugepages-2Mi=2Mi pods=110"},
		{"devices pass through, and pid never shows", "nvidia.com/gpu=4",
			kubelet{SystemReserved: pairs{"pid": "100"}}, "nvidia.com/gpu=4 pods=110"},
		{"an unknown disk is not over-reserved", "cpu=1", kubelet{KubeReserved: pairs{"ephemeral-storage": "1Gi"}}, "cpu=1 pods=110"},
		{"fractions of a unit are exact", "memory=7.5Gi", kubelet{KubeReserved: pairs{"memory": "1.5Gi"}}, "memory=6044Mi pods=110"},
		{"maxPods decides, upwards too", "pods=110", kubelet{MaxPods: 250}, "pods=250"},
		{"without maxPods the node's own limit stands", "pods=250", kubelet{}, "pods=250"},
		{"pods per core count reserved cores too", "cpu=4", kubelet{PodsPerCore: 10, ReservedSystemCPUs: "0"}, "cpu=3 pods=40"},
		{"pods per core never raise the limit", "cpu=64", kubelet{PodsPerCore: 10}, "cpu=64 pods=110"},
		{"unknown cores limit nothing", "", kubelet{PodsPerCore: 10, ReservedSystemCPUs: "0"}, "pods=110"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := capacity.Allocatable(list(tc.capacity), &tc.kubelet)
			require.NoError(t, err)
			requireList(t, list(tc.want), got)
		})
	}
}

func TestAllocatableOfNothing(t *testing.T) {
	got, err := capacity.Allocatable(nil, &capacity.Kubelet{})
	require.NoError(t, err)
	requireList(t, list("pods=110"), got)
}

func TestAllocatableRefuses(t *testing.T) {
	type kubelet = capacity.Kubelet
	reserve := func(name, amount string) *kubelet { return &kubelet{KubeReserved: pairs{name: amount}} }
	evict := func(amount string) *kubelet { return &kubelet{EvictionHard: pairs{"memory.available": amount}} }
	const threshold = "evictionHard[memory.available]"
	for _, tc := range []struct {
		name     string
		kubelet  *kubelet
		field    string
		tooSmall bool
	}{
		{"a unit that does not exist", reserve("memory", "512MB"), "kubeReserved[memory]", false},
		{"a padded value", reserve("memory", " 512Mi"), "kubeReserved[memory]", false},
		{"a percentage as a reservation", reserve("memory", "5%"), "kubeReserved[memory]", false},
		{"a negative reservation", &kubelet{SystemReserved: pairs{"cpu": "-1"}}, "systemReserved[cpu]", false},
		{"a bad pid, though it never shows", reserve("pid", "many"), "kubeReserved[pid]", false},
		{"a resource that cannot be reserved", reserve("hugepages-2Mi", "2Mi"), "kubeReserved[hugepages-2Mi]", false},
		{"an exponent that would take hours to round", reserve("memory", "1e-999999999"), "kubeReserved[memory]", false},
		{"more than any machine has", reserve("memory", "7Ei"), "kubeReserved[memory]", false},
		{"CPUs that overflow as millicores", reserve("cpu", "1e17"), "kubeReserved[cpu]", false},
		{"an endless number", reserve("memory", "0."+strings.Repeat("1", 5000)), "kubeReserved[memory]", false},
		{"an unknown signal", &kubelet{EvictionHard: pairs{"memory": "1Mi"}}, "evictionHard[memory]", false},
		{"a bad value of a signal that does not count", &kubelet{EvictionHard: pairs{"pid.available": "x"}}, "evictionHard[pid.available]", false},
		{"a threshold of zero", evict("0"), threshold, false},
		{"over 100%", evict("100.1%"), threshold, false},
		{"under 0%", evict("-1%"), threshold, false},
		{"a percentage of NaN", evict("NaN%"), threshold, false},
		{"a percent sign alone", evict("%"), threshold, false},
		{"a falling range of CPUs", &kubelet{ReservedSystemCPUs: "1-0"}, "reservedSystemCPUs", false},
		{"a space among CPUs", &kubelet{ReservedSystemCPUs: "0, 1"}, "reservedSystemCPUs", false},
		{"negative pods", &kubelet{MaxPods: -1}, "maxPods", false},
		{"negative pods per core", &kubelet{PodsPerCore: -1}, "podsPerCore", false},

		{"one byte too much, with eviction", reserve("memory", fmt.Sprint(924*mi+1)), "kubeReserved[memory]", true},
		{"76Gi of a 30 GB disk", reserve("ephemeral-storage", "76Gi"), "kubeReserved[ephemeral-storage]", true},
		{"the larger reservation is blamed", &kubelet{KubeReserved: pairs{"cpu": "1"}, SystemReserved: pairs{"cpu": "1500m"}}, "systemReserved[cpu]", true},
		{"or the threshold", evict("2Gi"), threshold, true},
		{"a CPU that the machine lacks", &kubelet{ReservedSystemCPUs: "2"}, "reservedSystemCPUs", true},
		{"a vast range is not expanded", &kubelet{ReservedSystemCPUs: "0-2000000000"}, "reservedSystemCPUs", true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := capacity.Allocatable(list("cpu=2 memory=1Gi disk=30G"), tc.kubelet)
			require.Nil(t, got)
			requireField(t, tc.field, err)
			require.Equal(t, tc.tooSmall, errors.Is(err, capacity.ErrOverReserved))
			require.Equal(t, tc.tooSmall, len(tc.kubelet.Validate(nil)) == 0, "Validate finds all that no machine allows")
		})
	}
}

func TestAllocatableRefusesBadArguments(t *testing.T) {
	_, err := capacity.Allocatable(list("cpu=1"), nil)
	requireField(t, "kubelet", err)
	for reported, want := range map[string]string{
		"memory=-1":                "capacity[memory]",
		"memory=1e999999999":       "capacity[memory]",
		"pods=-1 memory=-1 cpu=-1": "capacity[cpu]",
	} {
		_, err := capacity.Allocatable(list(reported), &capacity.Kubelet{})
		requireField(t, want, err)
	}
}

func TestReservedCPUsAreCountedAsTheKubeletDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := make([]byte, 1+random.IntN(9))
		for i := range text {
			const alphabet = "0123459,,,--+ "
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		got, err := capacity.Allocatable(list("cpu=1000"), &capacity.Kubelet{ReservedSystemCPUs: string(text)})
		if errors.Is(err, capacity.ErrOverReserved) {
			continue
		}
		want, wantErr := cpuset.Parse(string(text))
		require.Equal(t, wantErr == nil, err == nil, "%q", text)
		if err == nil {
			require.EqualValues(t, 1000-want.Size(), got.Cpu().Value(), "%q", text)
		}
	}
}
