package capacity_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/capacity"
)

func TestPredict(t *testing.T) {
	type options = []capacity.Option
	nothing := &capacity.Kubelet{EvictionHard: pairs{}}
	own := capacity.Overhead{Fixed: resource.MustParse("120Mi"), Fraction: 0.25}
	oneCPU := capacity.DefaultKubelet(capacity.Kubelet{SystemReserved: pairs{"cpu": "1"}})
	for _, tc := range []struct {
		name       string
		options    options
		advertised string
		kubelet    *capacity.Kubelet
		want       string
	}{
		{"nothing declared reserves a little", nil, "cpu=2 memory=8Gi", nil, "cpu=1900m memory=7326Mi pods=110"},
		{"an empty declaration reserves nothing", nil, "cpu=2 memory=8Gi", &capacity.Kubelet{}, "cpu=2 memory=7426Mi pods=110"},
		{"the stand-in can be set", options{oneCPU}, "cpu=2 memory=8Gi", nil, "cpu=1 memory=7426Mi pods=110"},
		{"and is not mixed into a declaration", options{oneCPU}, "cpu=2 memory=8Gi", nothing, "cpu=2 memory=7526Mi pods=110"},
		{"the flat fraction", options{flat}, "memory=8Gi", nothing, "memory=7577Mi pods=110"},
		{"no overhead is honoured", options{capacity.MemoryOverhead(capacity.Overhead{})}, "memory=1G", nothing, "memory=1G pods=110"},
		{"a provider's own constants", options{capacity.MemoryOverhead(own), capacity.DiskOverhead(own)},
			"memory=1Gi disk=2Gi", nothing, "memory=648Mi disk=1416Mi pods=110"},
		{"an estimate is never negative", nil, "memory=128Mi", nothing, "memory=0 pods=110"},
		{"a disk is estimated too", nil, "memory=8Gi disk=100Gi", nothing, "memory=7526Mi disk=94464Mi pods=110"},
		{"a disk of zero is unknown, not over-reserved", nil, "memory=8Gi disk=0",
			&capacity.Kubelet{KubeReserved: pairs{"ephemeral-storage": "1Gi"}}, "memory=7426Mi pods=110"},
		{"room for few pods lowers the default", nil, "memory=8Gi pods=29", nothing, "memory=7526Mi pods=29"},
		{"room for many does not raise it", nil, "memory=8Gi pods=737", nothing, "memory=7526Mi pods=110"},
		{"maxPods is what the node reports", nil, "memory=8Gi pods=29", &capacity.Kubelet{MaxPods: 250}, "memory=7426Mi pods=250"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := predict(t, calculator(t, tc.options...), machine(tc.advertised), tc.kubelet)
			requireList(t, list(tc.want), p.Allocatable)
			require.Equal(t, capacity.Estimated, p.MemorySource)
			_, hasDisk := p.Capacity["ephemeral-storage"]
			require.Equal(t, hasDisk, p.DiskSource == capacity.Estimated)
		})
	}
}

func TestPredictionHasKarpentersParts(t *testing.T) {
	var c capacity.Calculator
	p := predict(t, &c, machine("cpu=4 memory=8Gi hugepages-1Gi=1Gi nvidia.com/gpu=1"), &capacity.Kubelet{
		KubeReserved:       pairs{"cpu": "80m", "memory": "1Gi", "ephemeral-storage": "1Gi"},
		SystemReserved:     pairs{"memory": "26Mi", "pid": "100"},
		ReservedSystemCPUs: "0",
	})
	requireList(t, list("cpu=4 memory=7526Mi hugepages-1Gi=1Gi nvidia.com/gpu=1 pods=110"), p.Capacity)
	requireList(t, list("memory=1Gi"), p.KubeReserved)
	requireList(t, list("cpu=1 memory=26Mi"), p.SystemReserved)
	requireList(t, list("memory=100Mi"), p.Eviction)
	requireList(t, list("cpu=3 memory=5352Mi hugepages-1Gi=1Gi nvidia.com/gpu=1 pods=110"), p.Allocatable)
}

func TestDiskThatIsNotReportedIsUnknown(t *testing.T) {
	p := predict(t, calculator(t), machine("memory=8Gi disk=100Gi"), &capacity.Kubelet{LocalStorageCapacityIsolation: new(bool)})
	requireList(t, list("memory=7526Mi pods=110"), p.Capacity)
	require.Equal(t, capacity.Unknown, p.DiskSource)
	require.True(t, p.DiskUnreported)

	fit, err := p.Fit(list("disk=1Gi"))
	require.NoError(t, err)
	require.False(t, fit.Fits, "the scheduler finds none on the node")
	requireList(t, list("disk=1Gi"), fit.Short)
}

func TestPredictAll(t *testing.T) {
	c, k := calculator(t), &capacity.Kubelet{KubeReserved: pairs{"memory": "1Gi"}}
	machines := []capacity.Machine{
		machine("memory=8Gi", "a"), machine("memory=8Gi", "b"), machine("memory=8Gi", "b"), machine("memory=8Gi"),
		machine("memory=1Gi"), machine("cpu=1"), machine("memory=8Gi cpu=-1"),
	}
	observe(t, c, machines[1], "memory=8000Mi", noon)
	results, err := c.PredictAll(machines, k)
	require.NoError(t, err)
	require.Len(t, results, len(machines))
	for i, m := range machines {
		p, err := c.Predict(m, k)
		require.Equal(t, capacity.MachineResult{Prediction: p, Err: err}, results[i])
	}
	require.Equal(t, capacity.Measured, results[2].MemorySource)
	require.ErrorIs(t, results[4].Err, capacity.ErrOverReserved)
	require.Zero(t, results[4].Prediction)
	requireField(t, "machine.advertised[memory]", results[5].Err)
	requireField(t, "machine.advertised[cpu]", results[6].Err)

	_, err = c.PredictAll(machines, &capacity.Kubelet{MaxPods: -1})
	requireField(t, "maxPods", err)
}

func TestSourceString(t *testing.T) {
	require.Equal(t, "Unknown Estimated Measured Source(9)",
		fmt.Sprint(capacity.Unknown, capacity.Estimated, capacity.Measured, capacity.Source(9)))
}

var sink []capacity.MachineResult

// BenchmarkCatalogue predicts 1,000 types, half of them measured, beside the least that any prediction
// could cost: copying its result.
func BenchmarkCatalogue(b *testing.B) {
	c := calculator(b)
	k := &capacity.Kubelet{
		KubeReserved:   pairs{"cpu": "80m", "memory": "1.5Gi", "ephemeral-storage": "1Gi"},
		SystemReserved: pairs{"cpu": "100m", "memory": "100Mi"},
		EvictionHard:   pairs{"memory.available": "5%", "nodefs.available": "10%"},
	}
	machines := make([]capacity.Machine, 1000)
	for i := range machines {
		machines[i] = machine(fmt.Sprintf("cpu=%d memory=%dGi disk=100Gi pods=110", 2+i%64, 4+i), "image-arm64", "image-amd64")
		machines[i].Type = fmt.Sprint("type-", i)
		if i%2 == 0 {
			observe(b, c, machines[i], fmt.Sprintf("memory=%dMi disk=98831908Ki", (4+i)*980), noon)
		}
	}
	results, err := c.PredictAll(machines, k)
	require.NoError(b, err)

	b.Run("PredictAll", func(b *testing.B) {
		for b.Loop() {
			sink, _ = c.PredictAll(machines, k)
		}
	})
	b.Run("DeepCopy", func(b *testing.B) {
		for b.Loop() {
			sink = make([]capacity.MachineResult, len(results))
			for i, r := range results {
				sink[i].Prediction = capacity.Prediction{
					Capacity: r.Capacity.DeepCopy(), Allocatable: r.Allocatable.DeepCopy(),
					KubeReserved: r.KubeReserved.DeepCopy(), SystemReserved: r.SystemReserved.DeepCopy(), Eviction: r.Eviction.DeepCopy(),
				}
			}
		}
	})
	b.Run("PredictEach", func(b *testing.B) {
		for b.Loop() {
			sink = make([]capacity.MachineResult, len(machines))
			for i, m := range machines {
				sink[i].Prediction, sink[i].Err = c.Predict(m, k)
			}
		}
	})
}

func TestTooSmallByEstimateIsToldApart(t *testing.T) {
	k := &capacity.Kubelet{KubeReserved: pairs{"cpu": "1", "memory": "255Mi", "ephemeral-storage": "8Gi"}}
	for _, tc := range []struct {
		name, advertised, measured string
		byEstimate                 bool
	}{
		{"memory, by estimate", "cpu=2 memory=512Mi", "", true},
		{"the disk, by estimate", "cpu=2 memory=4Gi disk=9Gi", "", true},
		{"as advertised", "cpu=2 memory=350Mi", "", false},
		{"by estimate, and its disk as advertised", "cpu=2 memory=512Mi disk=8Gi", "", false},
		{"cpu is not estimated", "cpu=500m memory=4Gi", "", false},
		{"as measured", "cpu=2 memory=512Mi", "memory=350Mi", false},
		{"its disk as measured", "cpu=2 memory=4Gi disk=9Gi", "memory=4Gi disk=8Gi", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, m := calculator(t), machine(tc.advertised)
			if tc.measured != "" {
				observe(t, c, m, tc.measured, time.Unix(1, 0))
			}
			_, err := c.Predict(m, k)
			require.ErrorIs(t, err, capacity.ErrOverReserved)
			require.Equal(t, tc.byEstimate, errors.Is(err, capacity.ErrOnlyByEstimate), err)
		})
	}
}
