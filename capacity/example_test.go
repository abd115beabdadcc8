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

func ExampleAllocatable() {
	kubelet := &capacity.Kubelet{
		KubeReserved: map[string]string{"cpu": "400m", "memory": "1Gi"},
		EvictionHard: map[string]string{"memory.available": "400Mi"},
	}
	allocatable, err := capacity.Allocatable(corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("3905948Ki")}, kubelet)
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
	prediction, err := calculator.Predict(capacity.Machine{Advertised: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("8Gi")}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prediction.Capacity.Memory())
	// Output: 7577Mi
}

func ExampleCalculator_Predict() {
	var calculator capacity.Calculator
	machine := capacity.Machine{Type: "cpx32", Images: []string{"ubuntu-24.04"}, Advertised: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi")}}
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
		{Type: "tiny", Advertised: corev1.ResourceList{"cpu": resource.MustParse("1"), "memory": resource.MustParse("1Gi")}},
		{Type: "large", Advertised: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi")}},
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
	machine := capacity.Machine{Type: "cpx32", Images: []string{"ubuntu-24.04"}, Advertised: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi")}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("7745Mi")}
	now := time.Now()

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
	machine := capacity.Machine{Advertised: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi")}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("7745Mi")}
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("6621Mi")}
	node.Status.Allocatable["pods"] = resource.MustParse("110")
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

func ExampleRequests() {
	spec := &corev1.PodSpec{Containers: []corev1.Container{
		{Name: "app", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("500Mi")}}},
		{Name: "proxy"},
	}}
	var limitRanges corev1.LimitRangeList // of the pod's namespace
	limitRanges.Items = []corev1.LimitRange{{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
		{Type: corev1.LimitTypeContainer, DefaultRequest: corev1.ResourceList{"cpu": resource.MustParse("250m")}},
	}}}}

	requests, err := capacity.Requests(spec, capacity.Admission{LimitRanges: limitRanges.Items})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(requests.Cpu(), requests.Memory())
	// Output: 500m 500Mi
}

func ExamplePrediction_Fit() {
	var calculator capacity.Calculator
	machine := capacity.Machine{Advertised: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi")}}
	pod := corev1.ResourceList{"cpu": resource.MustParse("3310m")} // from capacity.Requests
	daemon := corev1.ResourceList{"cpu": resource.MustParse("587m")}

	prediction, err := calculator.Predict(machine, &capacity.Kubelet{KubeReserved: map[string]string{"cpu": "200m"}})
	if err != nil {
		log.Fatal(err)
	}
	fit, err := prediction.Fit(pod, daemon)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Fits, fit.Message)
	// Output: false The pods do not fit: cpu is short by 97m.
}

func ExampleFitNode() {
	node := &corev1.Node{}
	node.Status.Allocatable = corev1.ResourceList{"memory": resource.MustParse("6Gi"), "pods": resource.MustParse("110")}
	pod := corev1.ResourceList{"memory": resource.MustParse("4Gi")} // from capacity.Requests

	fit, err := capacity.FitNode(node, pod, pod)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fit.Reason, fit.Short.Memory())
	// Output: Insufficient 2Gi
}
