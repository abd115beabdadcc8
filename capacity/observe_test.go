package capacity_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/capacity"
)

func requireMemory(t *testing.T, want string, c *capacity.Calculator, m capacity.Machine) {
	t.Helper()
	p := predict(t, c, m, nil)
	requireAmount(t, want, p.Capacity.Memory())
}

func TestObserveKeepsTheSmallestReading(t *testing.T) {
	c, m := calculator(t), machine("memory=8Gi disk=100Gi")
	for _, step := range []struct {
		why, reported, want string
		reason              capacity.Reason
	}{
		{"a reading replaces a lower estimate", "memory=8000Mi", "memory=8000Mi disk=94464Mi", capacity.ReasonLearned},
		{"disk is learned too", "memory=8000Mi disk=99Gi", "memory=8000Mi disk=99Gi", capacity.ReasonLearned},
		{"a repeat changes nothing", "memory=8000Mi disk=99Gi", "memory=8000Mi disk=99Gi", capacity.ReasonNothingNew},
		{"nor does a larger node", "memory=8100Mi disk=100Gi", "memory=8000Mi disk=99Gi", capacity.ReasonNothingNew},
		{"each resource has its own smallest", "memory=7000Mi disk=100Gi", "memory=7000Mi disk=99Gi", capacity.ReasonLearned},
		{"a node without a disk erases none", "memory=7000Mi", "memory=7000Mi disk=99Gi", capacity.ReasonNothingNew},
	} {
		o := observe(t, c, m, step.reported, noon)
		require.Equal(t, step.reason, o.Reason, step.why)
		require.Equal(t, step.reason == capacity.ReasonLearned, o.Changed, step.why)
		requireList(t, list(step.want+" pods=110"), predict(t, c, m, nil).Capacity)
	}
}

func TestReadingsAreOfCapacity(t *testing.T) {
	t.Run("a percentage is redone", func(t *testing.T) {
		c, m, k := calculator(t, flat), machine("memory=8Gi"), &capacity.Kubelet{EvictionHard: pairs{"memory.available": "10%"}}
		observe(t, c, m, "memory=8000Mi", noon)
		requireList(t, list("memory=838860812"), predict(t, c, m, k).Eviction)
		k.EvictionHard["memory.available"] = "1000Mi"
		requireList(t, list("memory=7000Mi pods=110"), predict(t, c, m, k).Allocatable)
	})
	t.Run("a huge machine holds four large pods once measured", func(t *testing.T) {
		c, m, k := calculator(t, flat), machine("memory=1Ti"), &capacity.Kubelet{KubeReserved: pairs{"memory": "8362Mi"}}
		cold := predict(t, c, m, k)
		require.Less(t, cold.Allocatable.Memory().Value(), int64(4*240954*mi))
		observe(t, c, m, "memory=1015885Mi", noon)
		requireList(t, list("memory=1007423Mi pods=110"), predict(t, c, m, k).Allocatable)
	})
	t.Run("a disk that was not advertised becomes known", func(t *testing.T) {
		c, m := calculator(t), machine("memory=8Gi")
		require.Equal(t, capacity.Unknown, predict(t, c, m, nil).DiskSource)
		o := observe(t, c, m, "memory=8000Mi disk=129886128Ki", noon)
		require.Equal(t, "Node n1 reports 8000Mi of memory and 126841.9Mi of disk, which changes predictions for m.", o.Message)
		p := predict(t, c, m, nil)
		require.Equal(t, capacity.Measured, p.DiskSource)
		requireAmount(t, "119703055367", p.Allocatable.StorageEphemeral())
	})
}

func TestWhichMachinesShareReadings(t *testing.T) {
	const size = "cpu=2 memory=8Gi disk=100Gi"
	c := calculator(t)
	observe(t, c, machine(size, "a", "b"), "memory=8000Mi", noon)
	for _, tc := range []struct {
		name    string
		machine capacity.Machine
		want    capacity.Source
	}{
		{"images in another order, repeated", machine(size, "b", "a", "b"), capacity.Measured},
		{"the size in other units", machine("cpu=2000m memory=8192Mi disk=107374182400", "a", "b"), capacity.Measured},
		{"other pods and devices", machine(size+" pods=9 example.com/x=1", "a", "b"), capacity.Measured},
		{"another image", machine(size, "a", "c"), capacity.Estimated},
		{"fewer images", machine(size, "a"), capacity.Estimated},
		{"names that run together", machine(size, "ab"), capacity.Estimated},
		{"a name with a separator", machine(size, "a:b"), capacity.Estimated},
		{"another disk", machine("cpu=2 memory=8Gi disk=200Gi", "a", "b"), capacity.Estimated},
		{"a flexible type with more memory", machine("cpu=2 memory=9Gi disk=100Gi", "a", "b"), capacity.Estimated},
		{"or more CPUs", machine("cpu=4 memory=8Gi disk=100Gi", "a", "b"), capacity.Estimated},
		{"another type", capacity.Machine{Type: "other", Images: []string{"a", "b"}, Advertised: list(size)}, capacity.Estimated},
	} {
		t.Run(tc.name, func(t *testing.T) { require.Equal(t, tc.want, predict(t, c, tc.machine, nil).MemorySource) })
	}
}

func TestUntrustedNodesArePassedOver(t *testing.T) {
	taint := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "other"}, {Key: key}} }
	}
	for _, tc := range []struct {
		name   string
		change func(*corev1.Node)
		want   capacity.Reason
	}{
		{"another provider's", func(n *corev1.Node) { n.Spec.ProviderID = "other://1" }, capacity.ReasonOtherProvider},
		{"no conditions yet", func(n *corev1.Node) { n.Status.Conditions = nil }, capacity.ReasonNotReady},
		{"out of touch", func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown }, capacity.ReasonNotReady},
		{"another condition is true", func(n *corev1.Node) { n.Status.Conditions[0].Type = corev1.NodeDiskPressure }, capacity.ReasonNotReady},
		{"unknown to Karpenter", taint("karpenter.sh/unregistered"), capacity.ReasonNotRegistered},
		{"unknown to the cloud controller", taint("node.cloudprovider.kubernetes.io/uninitialized"), capacity.ReasonNotRegistered},
		{"no memory", func(n *corev1.Node) { n.Status.Capacity = list("cpu=2 memory=0") }, capacity.ReasonZeroCapacity},
		{"no CPU", func(n *corev1.Node) { n.Status.Capacity = list("memory=8000Mi") }, capacity.ReasonZeroCapacity},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := calculator(t, capacity.NodeFilter(func(n *corev1.Node) bool { return n.Spec.ProviderID == "" }))
			m, node := machine("memory=8Gi"), readyNode(list("cpu=2 memory=8000Mi"))
			tc.change(node)
			o, err := c.Observe(node, m, noon)
			require.NoError(t, err)
			require.Equal(t, capacity.Observation{Reason: tc.want, Message: o.Message}, o)
			require.Contains(t, o.Message, node.Name)
			p := predict(t, c, m, nil)
			require.Equal(t, capacity.Estimated, p.MemorySource)
			drift, err := c.CheckDrift(node, p, nil)
			require.NoError(t, err)
			require.Equal(t, capacity.Drift{Reason: tc.want, Message: o.Message}, drift)
		})
	}
}

func TestHugePagesMustBeAdvertised(t *testing.T) {
	for _, tc := range []struct {
		name, advertised, reported string
		want                       capacity.Reason
	}{
		{"not advertised", "", "hugepages-2Mi=1Gi", capacity.ReasonUnadvertisedHugePages},
		{"more than advertised", "hugepages-2Mi=512Mi", "hugepages-2Mi=1Gi", capacity.ReasonUnadvertisedHugePages},
		{"another size", "hugepages-1Gi=1Gi", "hugepages-2Mi=1Gi", capacity.ReasonUnadvertisedHugePages},
		{"as advertised", "hugepages-2Mi=1Gi", "hugepages-2Mi=1Gi", capacity.ReasonLearned},
		{"the zeros that every node reports", "", "hugepages-2Mi=0 hugepages-1Gi=0", capacity.ReasonLearned},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, m, k := calculator(t), machine("memory=4Gi "+tc.advertised), &capacity.Kubelet{}
			o := observe(t, c, m, "memory=3800Mi "+tc.reported, noon)
			require.Equal(t, tc.want, o.Reason)
			p := predict(t, c, m, k)
			if tc.want != capacity.ReasonLearned {
				require.Contains(t, o.Message, "1Gi of hugepages-2Mi")
				require.False(t, o.Changed)
				require.Equal(t, capacity.Estimated, p.MemorySource)
				return
			}
			actual, err := capacity.Allocatable(list("memory=3800Mi "+tc.reported), k)
			require.NoError(t, err)
			requireAmount(t, actual.Memory().String(), p.Allocatable.Memory())
		})
	}
}

func TestObserveRefusesAZeroTime(t *testing.T) {
	c, m := calculator(t), machine("memory=8Gi")
	_, err := c.Observe(readyNode(list("cpu=2 memory=8000Mi")), m, time.Time{})
	requireField(t, "now", err)
	require.Equal(t, capacity.Estimated, predict(t, c, m, nil).MemorySource)
}

func TestSourceAsText(t *testing.T) {
	text, err := capacity.Measured.MarshalText()
	require.NoError(t, err)
	require.Equal(t, "Measured", string(text))
}

func TestPlausibleSizes(t *testing.T) {
	const estimated, measured = capacity.Estimated, capacity.Measured
	for _, tc := range []struct {
		name, reported string
		reason         capacity.Reason
		memory, disk   capacity.Source
	}{
		{"the upper bounds", "memory=8Gi disk=110Gi", capacity.ReasonLearned, measured, measured},
		{"the lower bounds", "memory=4Gi disk=10Gi", capacity.ReasonLearned, measured, measured},
		{"more memory than was bought", "memory=8193Mi disk=99Gi", capacity.ReasonImplausibleMemory, estimated, estimated},
		{"the next smaller type", "memory=4095Mi disk=99Gi", capacity.ReasonImplausibleMemory, estimated, estimated},
		{"a disk of zero", "memory=8000Mi disk=0", capacity.ReasonImplausibleDisk, measured, estimated},
		{"a sliver of the disk", "memory=8000Mi disk=9Gi", capacity.ReasonImplausibleDisk, measured, estimated},
		{"another disk", "memory=8000Mi disk=111Gi", capacity.ReasonImplausibleDisk, measured, estimated},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, m := calculator(t), machine("memory=8Gi disk=100Gi")
			o := observe(t, c, m, tc.reported, noon)
			require.Equal(t, tc.reason, o.Reason)
			require.Equal(t, tc.memory == measured, o.Changed)
			p := predict(t, c, m, nil)
			require.Equal(t, []capacity.Source{tc.memory, tc.disk}, []capacity.Source{p.MemorySource, p.DiskSource})
		})
	}
}

func TestObserveRefuses(t *testing.T) {
	good := readyNode(list("cpu=2 memory=8000Mi"))
	for field, tc := range map[string]struct {
		node    *corev1.Node
		machine capacity.Machine
	}{
		"node":                         {nil, machine("memory=8Gi")},
		"machine.type":                 {good, capacity.Machine{Advertised: list("memory=8Gi")}},
		"machine.advertised[memory]":   {good, machine("cpu=2")},
		"node.status.capacity[memory]": {readyNode(list("cpu=2 memory=1e99")), machine("memory=8Gi")},
	} {
		_, err := calculator(t).Observe(tc.node, tc.machine, noon)
		requireField(t, field, err)
	}
}

func TestForget(t *testing.T) {
	c, a, b := calculator(t), machine("memory=8Gi", "a"), machine("memory=8Gi", "b")
	observe(t, c, a, "memory=8000Mi", noon)
	observe(t, c, b, "memory=8000Mi", noon)
	require.True(t, c.Forget(a))
	require.False(t, c.Forget(a))
	requireMemory(t, "7526Mi", c, a)
	requireMemory(t, "8000Mi", c, b)
}

func TestExpire(t *testing.T) {
	c, m := calculator(t), machine("memory=8Gi")
	hour := func(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }
	observe(t, c, m, "memory=7000Mi disk=9Gi", hour(0))
	observe(t, c, m, "memory=7000Mi", hour(1))
	observe(t, c, m, "memory=8000Mi", hour(2))

	require.Zero(t, c.Expire(hour(0)), "a reading at the cutoff stays")
	require.Equal(t, 1, c.Expire(hour(1)), "the disk expires by its own time")
	require.Equal(t, capacity.Unknown, predict(t, c, m, nil).DiskSource)
	requireMemory(t, "7000Mi", c, m)
	require.Equal(t, 1, c.Expire(hour(2)), "a larger node does not keep a smaller one's reading alive")
	requireMemory(t, "8000Mi", c, m)
	require.Equal(t, 1, c.Expire(hour(3)))
	requireMemory(t, "7526Mi", c, m)
	require.False(t, c.Forget(m), "nothing is left of it")
}

// Readings come in any order. With few of them the smallest that has not expired is known exactly; with
// more than are kept, the figure may be lower but is never higher.
func TestExpiryNeverOverstates(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		c, m, n := calculator(t), machine("memory=8Gi"), 1+random.IntN(24)
		for _, i := range random.Perm(n) {
			observe(t, c, m, fmt.Sprintf("memory=%dMi", 8000+i), noon.Add(time.Duration(i)))
		}
		oldest := random.IntN(n)
		c.Expire(noon.Add(time.Duration(oldest)))
		p := predict(t, c, m, nil)
		require.Equal(t, capacity.Measured, p.MemorySource)
		require.LessOrEqual(t, p.Capacity.Memory().Value(), int64(8000+oldest)*mi)
		if n <= 8 {
			requireAmount(t, fmt.Sprintf("%dMi", 8000+oldest), p.Capacity.Memory())
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	c := calculator(t, capacity.MaxMachines(3))
	see := func(image string, minute int) {
		observe(t, c, machine("memory=8Gi", image), "memory=8000Mi", noon.Add(time.Duration(minute)*time.Minute))
	}
	known := func() (images string) {
		for _, image := range "abcde" {
			if predict(t, c, machine("memory=8Gi", string(image)), nil).MemorySource == capacity.Measured {
				images += string(image)
			}
		}
		return images
	}
	see("a", 0)
	see("c", 1)
	see("b", 1)
	see("b", 1)
	require.Equal(t, "abc", known(), "a known machine needs no room")
	see("a", 2)
	see("d", 3)
	require.Equal(t, "acd", known(), "the stalest goes, and of two the first by name")
	see("e", 4)
	require.Equal(t, "ade", known())
}

func TestCalculatorIsSafeForConcurrentUse(t *testing.T) {
	c := calculator(t, capacity.MaxMachines(2))
	k := &capacity.Kubelet{KubeReserved: pairs{"memory": "0.1Gi"}}
	machines := []capacity.Machine{machine("cpu=2 memory=7.5Gi", "b", "a"), machine("cpu=2 memory=7.5Gi", "b"), machine("cpu=2 memory=7.5Gi")}
	node := readyNode(list("cpu=2 memory=7.25Gi"))
	node.Status.Allocatable = list("cpu=2 memory=6.5Gi")
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 100 {
				m := machines[(worker+i)%len(machines)]
				_, observeErr := c.Observe(node, m, noon.Add(time.Duration(i)))
				results, predictErr := c.PredictAll(machines, k)
				_, driftErr := c.CheckDrift(node, results[0].Prediction, nil)
				assert.Equal(t, []error{nil, nil, nil}, []error{observeErr, predictErr, driftErr})
				assert.Contains(t, []string{"7040Mi", "7424Mi"}, results[0].Capacity.Memory().String())
				c.Expire(noon.Add(time.Duration(i - 5)))
				c.Forget(machines[i%len(machines)])
			}
		})
	}
	group.Wait()
}

func BenchmarkObserveNewMachine(b *testing.B) {
	for name, limit := range map[string]int{"with room": 1 << 30, "at MaxMachines": 10_000} {
		b.Run(name, func(b *testing.B) {
			c, m, node, n := calculator(b, capacity.MaxMachines(limit)), machine("cpu=2 memory=4Gi"), readyNode(list("cpu=2 memory=3800Mi")), int64(0)
			another := func() {
				n++
				m.Type = strconv.FormatInt(n, 10)
				if _, err := c.Observe(node, m, time.Unix(n, 0)); err != nil {
					b.Fatal(err)
				}
			}
			for range 10_000 {
				another()
			}
			for b.Loop() {
				another()
			}
		})
	}
}
