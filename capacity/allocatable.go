package capacity

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Allocatable returns what a node with this capacity, as in its status, reports as allocatable:
//
//  1. From cpu, memory and ephemeral-storage go both reservations and the hard eviction threshold.
//     A percentage is of the whole capacity.
//  2. Huge pages then go from memory, down to zero at most.
//  3. Pods are k.MaxPods, or else the pods in capacity, or else 110; k.PodsPerCore may lower that.
//  4. Every other resource passes through. One that capacity lacks is unknown and stays absent.
//
// A setting that would stop the kubelet from starting is an error that wraps a [*field.Error]. If the
// machine is merely too small, it also wraps [ErrOverReserved]. A nil k is an error, since nothing exact
// follows from it.
func Allocatable(capacity corev1.ResourceList, k *Kubelet) (corev1.ResourceList, error) {
	if k == nil {
		return nil, missing("kubelet")
	}
	r, err := rulesOf(k)
	if err != nil {
		return nil, err
	}
	if err := checkAmounts(capacity, field.NewPath("capacity")); err != nil {
		return nil, err
	}
	p, err := r.apply(copyOf(capacity))
	if err != nil {
		return nil, err
	}
	return p.Allocatable, nil
}

// copyOf returns a deep copy of list that is never nil.
func copyOf(list corev1.ResourceList) corev1.ResourceList {
	if list == nil {
		return corev1.ResourceList{}
	}
	return list.DeepCopy()
}

// apply works out the lists of a prediction from a checked capacity, which it takes over. They are filled
// in even if the error says that the machine is too small.
func (r *rules) apply(capacity corev1.ResourceList) (Prediction, error) {
	if !r.reportsDisk {
		delete(capacity, disk)
	}
	capacity[pods] = r.podLimit(capacity)
	p := Prediction{
		Capacity:       capacity,
		Allocatable:    make(corev1.ResourceList, len(capacity)),
		KubeReserved:   corev1.ResourceList{},
		SystemReserved: corev1.ResourceList{},
		Eviction:       corev1.ResourceList{},
	}

	var hugePages resource.Quantity
	for name, total := range capacity {
		if r.holdbackOf(name) == nil {
			p.Allocatable[name] = total.DeepCopy()
		}
		if isHugePages(name) && !total.IsZero() {
			hugePages = quantity.Add(hugePages, total)
		}
	}

	tooSmall := r.checkReservedCPUs(capacity)
	for _, name := range [...]corev1.ResourceName{cpu, memory, disk} {
		total, known := capacity[name]
		if !known {
			continue
		}
		h := r.holdbackOf(name)
		left := total.DeepCopy()
		take(&left, h.kube, p.KubeReserved, name)
		take(&left, h.system, p.SystemReserved, name)
		take(&left, h.eviction.of(total), p.Eviction, name)
		if left.Sign() < 0 && tooSmall == nil {
			tooSmall = shortOf(name, total, &p)
		}
		if name == memory {
			left.Sub(hugePages) // The kubelet starts even if these do not fit.
		}
		if left.Sign() < 0 {
			left.Set(0)
		}
		p.Allocatable[name] = quantity.Stored(left) // The API server rounds up to a thousandth.
	}
	return p, tooSmall
}

// take moves an amount from what is left into one of a prediction's lists.
func take(left *resource.Quantity, amount resource.Quantity, into corev1.ResourceList, name corev1.ResourceName) {
	if !amount.IsZero() {
		left.Sub(amount)
		into[name] = amount.DeepCopy()
	}
}

func (r *rules) podLimit(capacity corev1.ResourceList) resource.Quantity {
	limit := cmp.Or(r.maxPods, defaultMaxPods)
	if given, ok := capacity[pods]; ok && r.maxPods == 0 {
		limit = given.Value()
	}
	if cores, ok := capacity[cpu]; ok && r.podsPerCore > 0 {
		limit = min(limit, cores.Value()*r.podsPerCore)
	}
	return countOf(limit)
}

func (r *rules) checkReservedCPUs(capacity corev1.ResourceList) error {
	if cores, ok := capacity[cpu]; ok && r.reservedCPUs.needed > cores.Value() {
		return overReserved(field.Invalid(field.NewPath("reservedSystemCPUs"), r.reservedCPUs.needed-1,
			fmt.Sprintf("no such CPU among the machine's %d", cores.Value())))
	}
	return nil
}

// shortOf describes an over-reservation, and blames the field that asks for most.
func shortOf(name corev1.ResourceName, total resource.Quantity, p *Prediction) error {
	kube, system, eviction := p.KubeReserved[name], p.SystemReserved[name], p.Eviction[name]
	path, largest := field.NewPath("kubeReserved").Key(string(name)), kube
	if quantity.Cmp(system, largest) > 0 {
		path, largest = field.NewPath("systemReserved").Key(string(name)), system
	}
	for signal, lowers := range signals {
		if lowers == name && quantity.Cmp(eviction, largest) > 0 {
			path, largest = field.NewPath("evictionHard").Key(signal), eviction
		}
	}
	sum := quantity.Add(quantity.Add(kube, system), eviction)
	return overReserved(field.Invalid(path, quantity.String(largest),
		fmt.Sprintf("reservations and eviction take %s of %s", readable(name, sum), readable(name, total))))
}
