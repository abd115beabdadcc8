package main

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// tourCapacity predicts a small catalogue, learns from the first node, and catches a stale declaration.
func tourCapacity() error {
	kubelet, err := capacity.ParseKubelet(
		[]byte("kubeReserved: {cpu: 400m, memory: 1Gi}"), nil, []string{"--eviction-hard=memory.available<400Mi"})
	if err != nil {
		return err
	}
	var calculator capacity.Calculator
	medium := capacity.Machine{Type: "medium", Images: []string{"ubuntu-24.04"}, Advertised: capacitySize("4", "8Gi")}
	catalogue := []capacity.Machine{{Type: "tiny", Images: medium.Images, Advertised: capacitySize("1", "1Gi")}, medium}

	fmt.Println("Before any node exists:")
	if err := capacityPrint(&calculator, catalogue, kubelet); err != nil {
		return err
	}

	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "worker-1"},
		Status: corev1.NodeStatus{
			Capacity:    capacitySize("4", "7931612Ki"),
			Allocatable: capacitySize("3600m", "6473436Ki"),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	observation, err := calculator.Observe(node, medium, time.Now())
	if err != nil {
		return err
	}
	fmt.Printf("A node registers:\n  %s: %s\n", observation.Reason, observation.Message)
	if err := capacityPrint(&calculator, catalogue[1:], kubelet); err != nil {
		return err
	}

	for _, reserved := range []string{"1Gi", "1023Mi"} {
		kubelet.KubeReserved["memory"] = reserved
		prediction, err := calculator.Predict(medium, kubelet)
		if err != nil {
			return err
		}
		drift, err := calculator.CheckDrift(node, prediction, kubelet)
		if err != nil {
			return err
		}
		fmt.Printf("With %s declared as reserved:\n  %s: %s\n", reserved, drift.Reason, drift.Message)
	}
	return nil
}

func capacityPrint(calculator *capacity.Calculator, catalogue []capacity.Machine, kubelet *capacity.Kubelet) error {
	results, err := calculator.PredictAll(catalogue, kubelet)
	if err != nil {
		return err
	}
	for i, result := range results {
		name, advertised := catalogue[i].Type, catalogue[i].Advertised.Memory()
		switch {
		case errors.Is(result.Err, capacity.ErrOverReserved):
			fmt.Printf("  %s (%s) is skipped: its kubelet would not start\n", name, advertised)
		case result.Err != nil:
			return result.Err
		default:
			fmt.Printf("  %s (%s) holds %dMi (%s)\n", name, advertised, result.Allocatable.Memory().Value()>>20, result.MemorySource)
		}
	}
	return nil
}

func capacitySize(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
}
