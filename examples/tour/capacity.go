package main

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// tourCapacity predicts what a machine will hold, and learns from its first node.
func tourCapacity() error {
	kubelet, err := capacity.ParseKubelet(
		[]byte("kubeReserved: {cpu: 400m, memory: 1Gi}"), nil, []string{"--eviction-hard=memory.available<400Mi"})
	if err != nil {
		return err
	}
	var calculator capacity.Calculator
	machine := capacity.Machine{Type: "medium", Images: []string{"ubuntu-24.04"}, Advertised: capacitySize("4", "8Gi")}
	predict := func() error {
		prediction, err := calculator.Predict(machine, kubelet)
		fmt.Printf("  A machine of 8Gi holds %dMi (%s)\n", prediction.Allocatable.Memory().Value()>>20, prediction.MemorySource)
		return err
	}
	fmt.Println("Before any node exists:")
	if err := predict(); err != nil {
		return err
	}

	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1"}}
	node.Status.Capacity = capacitySize("4", "7931612Ki")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	observation, err := calculator.Observe(node, machine, time.Now())
	if err != nil {
		return err
	}
	fmt.Printf("A node registers:\n  %s: %s\n", observation.Reason, observation.Message)
	return predict()
}

func capacitySize(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
}
