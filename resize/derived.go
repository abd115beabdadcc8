package resize

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// This file is about the pod-level values that a server works out from the containers. It does so once, so a
// resize has to bring them along. That the pod has such a value shows that its server derives it.

// derivation returns the value that a server would give a new pod with these resources, if it gives one.
type derivation func(spec *corev1.PodSpec, all sizes, name corev1.ResourceName) (resource.Quantity, bool)

// derivedLimit is the containers' total, and at least the pod's request. Unless it is for huge pages, there is
// one only from 1.37, and only if every container has a limit.
func derivedLimit(spec *corev1.PodSpec, all sizes, name corev1.ResourceName) (resource.Quantity, bool) {
	for c := range containers(spec) {
		if _, limited := all[c.Name].Limits[name]; !limited && !isHugePages(name) {
			return resource.Quantity{}, false
		}
	}
	total, ok := podtotal.Peak(spec, name, func(c *corev1.Container) corev1.ResourceList { return corev1.ResourceList(all[c.Name].Limits) })
	if request := all[podLevel].Requests[name]; quantity.Cmp(request, total) > 0 {
		return request, ok
	}
	return total, ok
}

// deriveAgain updates, on one side of the target, the pod-level values that neither template has. One that does
// not follow from the containers may be someone else's, and is only ever raised.
func (u *update) deriveAgain(s side, derive derivation, old, want sizes) {
	spec, own := &u.pod.Spec, s.of(u.target[podLevel])
	for name, value := range own {
		if amountOf(s.of(old[podLevel]), name) != nil || amountOf(s.of(want[podLevel]), name) != nil {
			continue
		}
		// An autoscaler may have changed the containers since the value was derived.
		first, hadFirst := derive(spec, merge(u.before, nil, old), name)
		last, hadLast := derive(spec, u.before, name)
		next, hasNext := derive(spec, u.target, name)
		equals := func(q resource.Quantity) bool {
			return quantity.Equal(applied(name, q), applied(name, s.of(u.before[podLevel])[name]))
		}
		follows := hadFirst && equals(first) || hadLast && equals(last)

		switch {
		case follows && hadLast && !hasNext:
			delete(own, name)
		case !hasNext, hadLast && quantity.Equal(last, next):
		case follows, quantity.Cmp(next, value) > 0:
			own[name] = applied(name, next)
		}
	}
}
