package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Drift is how a node differs from its prediction. If the node was passed over, only Reason and Message are set,
// which does not say that there is no drift: [ReasonExact] does.
type Drift struct {
	// Overstated is true if the node holds less of some resource than was predicted, by however little.
	// Pods can then be sent to machines that they do not fit.
	Overstated bool

	// Misdeclared is true if the node's kubelet is not as the Kubelet says. Observing nodes does not mend
	// that, and a low estimate hides it only until the machine is measured.
	Misdeclared bool

	// Resources are those that differ, ordered by name.
	Resources []ResourceDrift

	Reason  Reason
	Message string
}

// ResourceDrift is how far off the prediction of one allocatable resource was, and why.
type ResourceDrift struct {
	Name              corev1.ResourceName
	Predicted, Actual resource.Quantity

	// Excess is Predicted less Actual: above zero the prediction overstated, below zero it understated.
	Excess resource.Quantity

	// FromCapacity and FromKubelet add up to Excess, and may cancel out. The first is due to the estimate,
	// the reading or Machine.Advertised; the second to the declared reservations, thresholds and limits.
	FromCapacity, FromKubelet resource.Quantity
}

// CheckDrift compares a prediction with the node that registered. k is the Kubelet that p was predicted
// with. It records nothing, so to judge the estimate, take p before you [Calculator.Observe] the node.
//
// It compares each resource in p, and any huge pages that the node has. A device counts as missing until its
// plugin has started.
func (c *Calculator) CheckDrift(node *corev1.Node, p Prediction, k *Kubelet) (Drift, error) {
	r, err := c.rulesFor(k)
	if err != nil {
		return Drift{}, err
	}
	if node == nil {
		return Drift{}, missing("node")
	}
	if reason, message := c.distrust(node); reason != "" {
		return Drift{Reason: reason, Message: message}, nil
	}
	if len(p.Allocatable) == 0 {
		return Drift{}, missing("prediction.allocatable")
	}
	if err := cmp.Or(
		checkAmounts(p.Allocatable, field.NewPath("prediction", "allocatable")),
		checkAmounts(node.Status.Capacity, field.NewPath("node", "status", "capacity")),
		checkAmounts(node.Status.Allocatable, field.NewPath("node", "status", "allocatable")),
	); err != nil {
		return Drift{}, err
	}

	// What k makes of the true capacity parts the two causes. If it does not even fit, that is drift too.
	declared, _ := r.apply(copyOf(node.Status.Capacity))
	var d Drift
	for _, name := range comparedResources(p, node) {
		predicted, actual := p.Allocatable[name], node.Status.Allocatable[name]
		ifDeclaredRight, reported := declared.Allocatable[name]
		switch {
		case name == pods, name == disk && !reported:
			ifDeclaredRight = predicted // These are up to the kubelet's settings alone.
		case r.holdbackOf(name) == nil:
			ifDeclaredRight = actual // And no setting touches these.
		}
		drift := ResourceDrift{
			Name:         name,
			Predicted:    predicted.DeepCopy(),
			Actual:       actual.DeepCopy(),
			Excess:       quantity.Sub(predicted, actual),
			FromCapacity: quantity.Sub(predicted, ifDeclaredRight),
			FromKubelet:  quantity.Sub(ifDeclaredRight, actual),
		}
		if !drift.FromCapacity.IsZero() || !drift.FromKubelet.IsZero() {
			d.Resources = append(d.Resources, drift)
			d.Overstated = d.Overstated || drift.Excess.Sign() > 0
			d.Misdeclared = d.Misdeclared || !drift.FromKubelet.IsZero()
		}
	}
	d.Reason, d.Message = d.explain(node.Name)
	return d, nil
}

func comparedResources(p Prediction, node *corev1.Node) []corev1.ResourceName {
	names := slices.Collect(maps.Keys(p.Allocatable))
	for name := range node.Status.Allocatable {
		if isHugePages(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d Drift) explain(node string) (Reason, string) {
	if len(d.Resources) == 0 {
		return ReasonExact, fmt.Sprintf("Node %s holds what was predicted.", node)
	}
	clauses := make([]string, len(d.Resources))
	for i, r := range d.Resources {
		clauses[i] = r.String()
	}
	message := fmt.Sprintf("On node %s, %s.", node, strings.Join(clauses, "; "))
	switch {
	case d.Overstated:
		return ReasonOverstated, message
	case d.Misdeclared:
		return ReasonMisdeclared, message
	}
	return ReasonUnderstated, message
}

// String returns a clause such as "memory was predicted 1Mi too high, due to the declared kubelet".
func (r ResourceDrift) String() string {
	verdict := fmt.Sprintf("%s was predicted %s", r.Name, r.offBy(r.Excess))
	switch {
	case r.FromKubelet.IsZero():
		return verdict + ", due to the capacity"
	case r.FromCapacity.IsZero():
		return verdict + ", due to the declared kubelet"
	}
	return fmt.Sprintf("%s (%s due to the capacity, %s due to the declared kubelet)",
		verdict, r.offBy(r.FromCapacity), r.offBy(r.FromKubelet))
}

func (r ResourceDrift) offBy(excess resource.Quantity) string {
	switch excess.Sign() {
	case 0:
		return "right"
	case 1:
		return readable(r.Name, excess) + " too high"
	}
	excess = excess.DeepCopy()
	excess.Neg()
	return readable(r.Name, excess) + " too low"
}
