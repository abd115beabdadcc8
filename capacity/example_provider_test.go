package capacity_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// instanceType stands in for Karpenter's InstanceType and its InstanceTypeOverhead.
type instanceType struct {
	Name                                            string
	Capacity                                        corev1.ResourceList
	KubeReserved, SystemReserved, EvictionThreshold corev1.ResourceList
}

type provider struct {
	calculator capacity.Calculator // one for the life of the process
	catalogue  []capacity.Machine
	kubelet    *capacity.Kubelet // what the bootstrap configures
}

func (p *provider) instanceTypes() ([]instanceType, error) {
	results, err := p.calculator.PredictAll(p.catalogue, p.kubelet)
	if err != nil {
		return nil, err
	}
	var types []instanceType
	for i, r := range results {
		if errors.Is(r.Err, capacity.ErrOverReserved) {
			continue // too small for these reservations
		}
		if r.Err != nil {
			return nil, r.Err
		}
		types = append(types, instanceType{
			Name: p.catalogue[i].Type, Capacity: r.Capacity,
			KubeReserved: r.KubeReserved, SystemReserved: r.SystemReserved, EvictionThreshold: r.Eviction,
		})
	}
	return types, nil
}

func (p *provider) reconcileNode(node *corev1.Node, launchedAs capacity.Machine) error {
	if _, err := p.calculator.Observe(node, launchedAs, time.Now()); err != nil {
		return err
	}
	prediction, err := p.calculator.Predict(launchedAs, p.kubelet)
	if err != nil {
		return err
	}
	drift, err := p.calculator.CheckDrift(node, prediction, p.kubelet)
	if drift.Overstated || drift.Misdeclared {
		fmt.Println(drift.Message) // make it an Event
	}
	return err
}

func (p *provider) fit(m capacity.Machine, pod *corev1.Pod, daemons []appsv1.DaemonSet, in map[string]capacity.Admission) (capacity.Fit, error) {
	own, err := capacity.Requests(&pod.Spec, capacity.Admission{RuntimeClasses: in[pod.Namespace].RuntimeClasses})
	if err != nil {
		return capacity.Fit{}, err
	}
	all := []corev1.ResourceList{own}
	for _, d := range daemons {
		requests, err := capacity.Requests(&d.Spec.Template.Spec, in[d.Namespace])
		if err != nil {
			return capacity.Fit{}, err
		}
		all = append(all, requests)
	}
	prediction, err := p.calculator.Predict(m, p.kubelet)
	if err != nil {
		return capacity.Fit{}, err
	}
	return prediction.Fit(all...)
}

// A Karpenter provider offers instance types from an estimate, and from measurements once it has seen a node.
func Example_provider() {
	size := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
	}
	limitedTo := func(cpu, memory string) corev1.PodSpec {
		return corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: size(cpu, memory)}}}}
	}
	large := capacity.Machine{Type: "large", Images: []string{"ubuntu-24.04"}, Advertised: size("4", "8Gi")}
	p := &provider{
		catalogue: []capacity.Machine{{Type: "tiny", Advertised: size("1", "1Gi")}, large},
		kubelet:   &capacity.Kubelet{KubeReserved: map[string]string{"memory": "1Gi"}},
	}
	pod := &corev1.Pod{Spec: limitedTo("1", "6Gi")}
	daemons := []appsv1.DaemonSet{{Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: limitedTo("100m", "400Mi")}}}}
	report := func() {
		types, err := p.instanceTypes()
		fit, fitErr := p.fit(large, pod, daemons, nil)
		if err := errors.Join(err, fitErr); err != nil {
			log.Fatal(err)
		}
		fmt.Println(types[0].Name, types[0].Capacity.Memory(), fit.Message)
	}

	report()
	node := &corev1.Node{Status: corev1.NodeStatus{
		Capacity: size("4", "7745Mi"), Allocatable: size("4", "6621Mi"),
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	node.Status.Allocatable["pods"] = resource.MustParse("110")
	if err := p.reconcileNode(node, large); err != nil {
		log.Fatal(err)
	}
	report()
	// Output:
	// large 7526Mi The pods do not fit: memory is short by 142Mi.
	// large 7745Mi The pods fit.
}
