package capacity_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

func TestCheckDrift(t *testing.T) {
	reserve := func(memory string) *capacity.Kubelet { return &capacity.Kubelet{KubeReserved: pairs{"memory": memory}} }
	// Each node has 2 CPUs, 110 pods and 7526Mi, as is estimated of 8Gi, unless its row says otherwise.
	for _, tc := range []struct {
		name                              string
		kubelet                           *capacity.Kubelet
		advertised, capacity, allocatable string
		reason                            capacity.Reason
		misdeclared                       bool
		message                           string
	}{
		{name: "nothing declared, and rightly", allocatable: "cpu=1900m memory=7326Mi", reason: capacity.ReasonExact},
		{name: "the estimate is 1Mi high", kubelet: reserve("426Mi"), capacity: "memory=7525Mi", allocatable: "memory=6999Mi",
			reason: capacity.ReasonOverstated, message: "memory was predicted 1Mi too high, due to the capacity"},
		{name: "the declaration is 1Mi short", kubelet: reserve("426Mi"), allocatable: "memory=6999Mi",
			reason: capacity.ReasonOverstated, misdeclared: true, message: "memory was predicted 1Mi too high, due to the declared kubelet"},
		{name: "one byte counts", kubelet: reserve("426Mi"), allocatable: "memory=7340031999",
			reason: capacity.ReasonOverstated, misdeclared: true, message: "memory was predicted 1 too high, due to the declared kubelet"},
		{name: "a percentage of more memory is not the kubelet's fault", kubelet: &capacity.Kubelet{EvictionHard: pairs{"memory.available": "25%"}},
			capacity: "memory=8000Mi", allocatable: "memory=6000Mi",
			reason: capacity.ReasonUnderstated, message: "memory was predicted 355.5Mi too low, due to the capacity"},
		{name: "a low estimate does not hide a wrong declaration", kubelet: reserve("426Mi"), capacity: "memory=7626Mi", allocatable: "memory=7000Mi",
			reason: capacity.ReasonMisdeclared, misdeclared: true,
			message: "memory was predicted right (100Mi too low due to the capacity, 100Mi too high due to the declared kubelet)"},
		{name: "an AKS 1.29 node kept the old formula", kubelet: reserve("1050Mi"), allocatable: "memory=4933Mi",
			reason: capacity.ReasonOverstated, misdeclared: true, message: "memory was predicted 1443Mi too high, due to the declared kubelet"},
		{name: "the declaration would not even fit", kubelet: reserve("7000Mi"), capacity: "memory=7000Mi", allocatable: "memory=6900Mi",
			reason: capacity.ReasonMisdeclared, misdeclared: true,
			message: "memory was predicted 6474Mi too low (426Mi too high due to the capacity, 6900Mi too low due to the declared kubelet)"},
		{name: "pods are the kubelet's, devices the machine's", kubelet: reserve("426Mi"), advertised: "a.com/gpu=4",
			capacity: "pods=58 a.com/gpu=4", allocatable: "memory=7000Mi pods=58 a.com/gpu=3", reason: capacity.ReasonOverstated, misdeclared: true,
			message: "a.com/gpu was predicted 1 too high, due to the capacity; pods was predicted 52 too high, due to the declared kubelet"},
		{name: "huge pages that nobody advertised", kubelet: reserve("426Mi"),
			capacity: "hugepages-1Gi=1Gi", allocatable: "memory=5976Mi hugepages-1Gi=1Gi", reason: capacity.ReasonOverstated,
			message: "hugepages-1Gi was predicted 1Gi too low, due to the capacity; memory was predicted 1024Mi too high, due to the capacity"},
		{name: "an unknown disk and extra devices are no drift", kubelet: reserve("426Mi"),
			capacity: "disk=9Gi a.com/x=1 hugepages-2Mi=0", allocatable: "memory=7000Mi disk=8Gi a.com/x=1 hugepages-2Mi=0", reason: capacity.ReasonExact},
		{name: "a kubelet that reports no disk", kubelet: &capacity.Kubelet{EvictionHard: pairs{}}, advertised: "disk=100Gi",
			reason: capacity.ReasonOverstated, misdeclared: true, message: "ephemeral-storage was predicted 94464Mi too high, due to the declared kubelet"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			const usual = "cpu=2 memory=7526Mi pods=110 "
			c, node := calculator(t), readyNode(list(usual+tc.capacity))
			node.Status.Allocatable = list(usual + tc.allocatable)
			p := predict(t, c, machine("cpu=2 memory=8Gi "+tc.advertised), tc.kubelet)
			d, err := c.CheckDrift(node, p, tc.kubelet)
			require.NoError(t, err)
			require.Equal(t, tc.reason, d.Reason, d.Message)
			require.Equal(t, tc.reason == capacity.ReasonOverstated, d.Overstated)
			require.Equal(t, tc.misdeclared, d.Misdeclared)
			if tc.reason == capacity.ReasonExact {
				require.Empty(t, d.Resources)
			} else {
				require.Equal(t, "On node n1, "+tc.message+".", d.Message)
			}
			for _, r := range d.Resources {
				require.True(t, quantity.Equal(r.Predicted, p.Allocatable[r.Name]))
				require.True(t, quantity.Equal(r.Actual, node.Status.Allocatable[r.Name]))
				require.True(t, quantity.Equal(r.Excess, quantity.Add(r.FromCapacity, r.FromKubelet)))
			}
		})
	}
}

func TestCheckDriftRefuses(t *testing.T) {
	c, node := calculator(t), readyNode(list("cpu=2 memory=8000Mi"))
	p := predict(t, c, machine("memory=8Gi"), nil)
	_, err := c.CheckDrift(nil, p, nil)
	requireField(t, "node", err)
	_, err = c.CheckDrift(node, capacity.Prediction{}, nil)
	requireField(t, "prediction.allocatable", err)
	_, err = c.CheckDrift(node, p, &capacity.Kubelet{MaxPods: -1})
	requireField(t, "maxPods", err)
	node.Status.Allocatable = list("memory=1e999999999")
	_, err = c.CheckDrift(node, p, nil)
	requireField(t, "node.status.allocatable[memory]", err)
}
