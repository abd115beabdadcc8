package capacity_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/capacity"
)

func size(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// registered returns a node of 8Gi whose bootstrap holds back 1124Mi.
func registered() *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	node.Status.Capacity = size("4", "7745Mi")
	node.Status.Allocatable = size("4", "6621Mi")
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

func ExampleAllocatable() {
	kubelet := &capacity.Kubelet{
		KubeReserved: map[string]string{"cpu": "400m", "memory": "1Gi"},
		EvictionHard: map[string]string{"memory.available": "400Mi"},
	}
	allocatable, err := capacity.Allocatable(size("2", "3905948Ki"), kubelet)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(allocatable.Cpu(), allocatable.Memory(), allocatable.Pods())
	// Output: 1600m 2447772Ki 110
}

func ExampleParseKubelet() {
	config := []byte(`
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
kubeReserved: {cpu: 100m, memory: 100Mi}
evictionHard: {nodefs.available: 5%}
`)
	dropIn := []byte(`kubeReserved: {memory: 1Gi}`)
	flags := []string{"--eviction-hard=memory.available<200Mi", "--max-pods", "58", "--v=2"}

	kubelet, err := capacity.ParseKubelet(config, [][]byte{dropIn}, flags)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kubelet.KubeReserved, kubelet.EvictionHard, kubelet.MaxPods)
	// Output: map[cpu:100m memory:1Gi] map[memory.available:200Mi] 58
}

func ExampleKubelet_Validate() {
	kubelet := &capacity.Kubelet{KubeReserved: map[string]string{"memory": "1GB"}}
	fmt.Println(kubelet.Validate(field.NewPath("spec", "kubelet")).ToAggregate())
	// Output: spec.kubelet.kubeReserved[memory]: Invalid value: "1GB": must be a quantity, such as 100m, 2 or 512Mi
}

func ExampleParseVMMemoryOverheadPercent() {
	overhead, err := capacity.ParseVMMemoryOverheadPercent("0.075")
	if err != nil {
		log.Fatal(err)
	}
	calculator, err := capacity.NewCalculator(capacity.MemoryOverhead(overhead))
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := calculator.Predict(capacity.Machine{Advertised: size("2", "8Gi")}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prediction.Capacity.Memory())
	// Output: 7577Mi
}

func ExampleCalculator_Predict() {
	var calculator capacity.Calculator
	machine := capacity.Machine{Type: "cpx32", Images: []string{"ubuntu-24.04"}, Advertised: size("4", "8Gi")}
	kubelet := &capacity.Kubelet{KubeReserved: map[string]string{"memory": "1Gi"}}

	prediction, err := calculator.Predict(machine, kubelet)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("memory:", prediction.MemorySource, prediction.Allocatable.Memory())
	fmt.Println("disk:", prediction.DiskSource)
	// Output:
	// memory: Estimated 6402Mi
	// disk: Unknown
}

func ExampleCalculator_PredictAll() {
	var calculator capacity.Calculator
	catalogue := []capacity.Machine{
		{Type: "tiny", Advertised: size("1", "1Gi")},
		{Type: "large", Advertised: size("4", "8Gi")},
	}
	kubelet := &capacity.Kubelet{KubeReserved: map[string]string{"memory": "1Gi"}}

	results, err := calculator.PredictAll(catalogue, kubelet)
	if err != nil {
		log.Fatal(err)
	}
	for i, result := range results {
		switch {
		case errors.Is(result.Err, capacity.ErrOverReserved):
			fmt.Println(catalogue[i].Type, "is too small")
		case result.Err != nil:
			log.Fatal(result.Err)
		default:
			fmt.Println(catalogue[i].Type, "holds", result.Allocatable.Memory())
		}
	}
	// Output:
	// tiny is too small
	// large holds 6402Mi
}

func ExampleCalculator_Observe() {
	var calculator capacity.Calculator
	machine := capacity.Machine{Type: "cpx32", Images: []string{"ubuntu-24.04"}, Advertised: size("4", "8Gi")}
	node, now := registered(), time.Now()

	observation, err := calculator.Observe(node, machine, now)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(observation.Reason, observation.Message)
	calculator.Expire(now.Add(-30 * 24 * time.Hour))

	prediction, err := calculator.Predict(machine, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prediction.MemorySource, prediction.Capacity.Memory())
	// Output:
	// Learned Node worker-1 reports 7745Mi of memory, which changes predictions for cpx32.
	// Measured 7745Mi
}

func ExampleCalculator_CheckDrift() {
	var calculator capacity.Calculator
	machine, node := capacity.Machine{Advertised: size("4", "8Gi")}, registered()
	kubelet := &capacity.Kubelet{KubeReserved: map[string]string{"memory": "512Mi"}} // In truth, 1Gi.

	prediction, err := calculator.Predict(machine, kubelet)
	if err != nil {
		log.Fatal(err)
	}
	drift, err := calculator.CheckDrift(node, prediction, kubelet)
	if err != nil {
		log.Fatal(err)
	}
	if drift.Overstated || drift.Misdeclared {
		fmt.Println(drift.Reason, drift.Message)
	}
	// Output: Overstated On node worker-1, memory was predicted 293Mi too high (219Mi too low due to the capacity, 512Mi too high due to the declared kubelet).
}
