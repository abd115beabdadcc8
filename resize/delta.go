package resize

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// delta is the change of one request or limit.
type delta struct {
	owner      string
	side       side
	name       corev1.ResourceName
	last, next *resource.Quantity // nil when absent
}

// deltasOf lists the changes from one set of resources to another, in a fixed order.
func deltasOf(last, next sizes) []delta {
	var deltas []delta
	for _, owner := range keysOf(last, next) {
		for _, side := range sides {
			a, b := side.of(last[owner]), side.of(next[owner])
			for _, name := range keysOf(a, b) {
				if !sameAmount(a, b, name) {
					deltas = append(deltas, delta{owner, side, name, amountOf(a, name), amountOf(b, name)})
				}
			}
		}
	}
	return deltas
}

func amountOf(list amounts, name corev1.ResourceName) *resource.Quantity {
	if q, ok := list[name]; ok {
		return &q
	}
	return nil
}

func (d delta) isLimit() bool { return d.side.field == "limits" }

// String names what changes, as in "cpu limit of container app".
func (d delta) String() string {
	return fmt.Sprintf("%s %s of %s", d.name, d.side.noun, describe(d.owner))
}

// summarize lists the first few changes, short enough for an Event.
func summarize(deltas []delta) string {
	const most = 4
	spell := func(q *resource.Quantity) string {
		if q == nil {
			return "none"
		}
		return quantity.String(*q)
	}
	var parts []string
	for _, d := range deltas[:min(most, len(deltas))] {
		parts = append(parts, fmt.Sprintf("%s from %s to %s", d, spell(d.last), spell(d.next)))
	}
	if len(deltas) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(deltas)-most))
	}
	return strings.Join(parts, ", ")
}
