package capacity_test

import (
	"bytes"
	"encoding/csv"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
)

var flat = capacity.MemoryOverhead(capacity.Overhead{Fraction: 0.075})

func TestEstimateOnPublicNodes(t *testing.T) {
	rows, err := csv.NewReader(bytes.NewReader(shareddata.Read(t, "nodes.csv"))).ReadAll()
	require.NoError(t, err)
	columns, rows := rows[0], rows[1:]
	require.Len(t, rows, 735)
	score := func(name string, c *capacity.Calculator) (overstated []string, medianWaste float64) {
		var waste []float64
		for _, row := range rows {
			cell := func(column string) string { return row[slices.Index(columns, column)] }
			m := machine("memory=" + cell("adv_memory_mib") + "Mi")
			reported := resource.MustParse(cell("cap_memory"))
			p := predict(t, c, m, &capacity.Kubelet{})
			unused := reported.Value() - p.Capacity.Memory().Value()
			if unused < 0 {
				overstated = append(overstated, cell("instance_type"))
			}
			waste = append(waste, 100*float64(unused)/float64(m.Advertised.Memory().Value()))
			require.Equal(t, capacity.ReasonLearned, observe(t, calculator(t), m, "memory="+cell("cap_memory"), noon).Reason,
				"every real node is plausible")
		}
		slices.Sort(waste)
		t.Logf("%s: overstates %d of %d, median waste %.2f%% of the advertised size", name, len(overstated), len(rows), waste[len(waste)/2])
		return overstated, waste[len(waste)/2]
	}

	overstated, waste := score("default", calculator(t))
	require.ElementsMatch(t, []string{"vt1.3xlarge", "vt1.6xlarge"}, overstated)
	require.LessOrEqual(t, waste, 2.4)
	overstated, waste = score("flat 7.5%", calculator(t, flat))
	require.Len(t, overstated, 24)
	require.InDelta(t, 4.1, waste, 0.1)
}

// The readings are from paperclipinc/karpenter-provider-hetzner, pull request 55.
func TestEstimateOnHetzner(t *testing.T) {
	k := &capacity.Kubelet{
		KubeReserved:   pairs{"cpu": "200m", "memory": "512Mi"},
		SystemReserved: pairs{"cpu": "200m", "memory": "512Mi"},
		EvictionHard:   pairs{"memory.available": "400Mi"},
	}
	for _, tc := range []struct{ name, advertised, capacity, allocatable string }{
		{"cpx22", "cpu=2 memory=4Gi", "3905948Ki", "cpu=1600m memory=2447772Ki"},
		{"cpx32", "cpu=4 memory=8Gi", "7931612Ki", "cpu=3600m memory=6473436Ki"},
		{"cx33", "cpu=4 memory=8Gi", "7937224Ki", "cpu=3600m memory=6479048Ki"},
		{"cx43", "cpu=8 memory=16Gi", "15988560Ki", "cpu=7600m memory=14530384Ki"},
		{"cx53", "cpu=16 memory=32Gi", "32089152Ki", "cpu=15600m memory=30630976Ki"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, m, want := calculator(t), machine(tc.advertised), list(tc.allocatable+" pods=110")
			cold := predict(t, c, m, k)
			short := want.Memory().Value() - cold.Allocatable.Memory().Value()
			t.Logf("%d MiB short", short/mi)
			require.True(t, 0 <= short && short <= 600*mi, short)
			observe(t, c, m, "memory="+tc.capacity, noon)
			requireList(t, want, predict(t, c, m, k).Allocatable)
		})
	}
}

func TestEstimateStaysBelowReportedNodes(t *testing.T) {
	reserve := func(memory string) *capacity.Kubelet { return &capacity.Kubelet{KubeReserved: pairs{"memory": memory}} }
	nothing := &capacity.Kubelet{EvictionHard: pairs{}}
	for _, tc := range []struct {
		name, advertised string
		kubelet          *capacity.Kubelet
		real             string
	}{
		{"c5.large does not fit 3100Mi", "memory=4Gi", reserve("574Mi"), "memory=3106640Ki"},
		{"c6g.medium loses a tenth", "memory=2Gi", nothing, "memory=1839Mi"},
		{"c5n.xlarge reserves for 110 pods", "memory=10752Mi", reserve("1465Mi"), "memory=8739468Ki"},
		{"an OCI A1 has less than advertised", "memory=8Gi", nothing, "memory=7657Mi"},
		{"a GKE boot disk has other partitions", "memory=2Gi disk=100Gi", nothing, "disk=98831908Ki"},
		{"so has one on AKS", "memory=2Gi disk=128Gi", nothing, "disk=129886128Ki"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := predict(t, calculator(t), machine(tc.advertised), tc.kubelet)
			for name, reported := range list(tc.real) {
				predicted := p.Allocatable[name]
				require.LessOrEqual(t, predicted.Value(), reported.Value())
				require.Greater(t, predicted.Value(), reported.Value()*9/10)
			}
		})
	}
}

func TestParseVMMemoryOverheadPercent(t *testing.T) {
	for value, want := range map[string]float64{"": 0.075, "0.075": 0.075, "0": 0, ".1\r\n": 0.1, "0.999": 0.999} {
		got, err := capacity.ParseVMMemoryOverheadPercent(value)
		require.NoError(t, err)
		require.Equal(t, capacity.Overhead{Fraction: want}, got)
	}
	for _, value := range []string{"1", "7.5", "7.5%", "-0.1", "NaN", "Inf", "0,075", "0." + strings.Repeat("1", 5000)} {
		_, err := capacity.ParseVMMemoryOverheadPercent(value)
		requireField(t, "VM_MEMORY_OVERHEAD_PERCENT", err)
	}
}

func FuzzParseVMMemoryOverheadPercent(f *testing.F) {
	for _, seed := range []string{"", "0.075", "1", "NaN", "-0", "0x1p-2", "0.9999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if o, err := capacity.ParseVMMemoryOverheadPercent(value); err == nil {
			p := predict(t, calculator(t, capacity.MemoryOverhead(o)), machine("memory=1G"), &capacity.Kubelet{EvictionHard: pairs{}})
			require.InDelta(t, 5e8, p.Capacity.Memory().Value(), 5e8)
		}
	})
}

func TestNewCalculatorRefuses(t *testing.T) {
	for field, option := range map[string]capacity.Option{
		"opts[0]":                 nil,
		"MemoryOverhead.Fraction": capacity.MemoryOverhead(capacity.Overhead{Fraction: math.NaN()}),
		"MemoryOverhead.Fixed":    capacity.MemoryOverhead(capacity.Overhead{Fixed: resource.MustParse("-1")}),
		"DiskOverhead.Fraction":   capacity.DiskOverhead(capacity.Overhead{Fraction: 1}),
		"DiskOverhead.Fixed":      capacity.DiskOverhead(capacity.Overhead{Fixed: *resource.NewScaledQuantity(1, -1e9)}),
		"DefaultKubelet.maxPods":  capacity.DefaultKubelet(capacity.Kubelet{MaxPods: -1}),
		"NodeFilter":              capacity.NodeFilter(nil),
		"MaxMachines":             capacity.MaxMachines(0),
	} {
		c, err := capacity.NewCalculator(option)
		require.Nil(t, c)
		requireField(t, field, err)
	}
}
