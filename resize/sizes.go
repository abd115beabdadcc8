package resize

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

type (
	sizes   = marker.Resources    // of a whole pod, by container name or podLevel
	size    = marker.Requirements // of one container
	amounts = marker.List         // its requests, or its limits
)

const podLevel = marker.PodLevel

var resizable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

func isResizable(name corev1.ResourceName) bool {
	return slices.Contains(resizable, name)
}

// side picks requests or limits.
type side struct {
	field, noun string
	of          func(size) amounts
}

var (
	requests = side{"requests", "request", func(s size) amounts { return s.Requests }}
	limits   = side{"limits", "limit", func(s size) amounts { return s.Limits }}
	sides    = []side{requests, limits}
)

// sizesOf returns a copy of the resources in spec, as the server would store them. No map in it is nil.
func sizesOf(spec *corev1.PodSpec) sizes {
	all := sizes{}
	for c := range containers(spec) {
		all[c.Name] = sizeOf(&c.Resources)
	}
	if own := podResources(spec); len(own.Requests)+len(own.Limits) > 0 {
		all[podLevel] = sizeOf(own)
	}
	return all
}

func sizeOf(r *corev1.ResourceRequirements) size {
	return size{Requests: stored(amounts(r.Requests)), Limits: stored(amounts(r.Limits))}
}

func stored(list amounts) amounts {
	out := make(amounts, len(list))
	for name, q := range list {
		out[name] = quantity.Stored(q)
	}
	return out
}

// applySizes writes all into spec. It removes no request or limit.
func applySizes(spec *corev1.PodSpec, all sizes) {
	apply := func(r *corev1.ResourceRequirements, s size) {
		if len(s.Requests) > 0 {
			r.Requests = corev1.ResourceList(s.Requests).DeepCopy()
		}
		if len(s.Limits) > 0 {
			r.Limits = corev1.ResourceList(s.Limits).DeepCopy()
		}
	}
	for c := range containers(spec) {
		apply(&c.Resources, all[c.Name])
	}
	if spec.Resources != nil {
		apply(spec.Resources, all[podLevel])
	}
}

// applied returns q as a kubelet applies it: memory in whole bytes.
func applied(name corev1.ResourceName, q resource.Quantity) resource.Quantity {
	if name == corev1.ResourceMemory {
		return quantity.RoundUp(q, 0)
	}
	return q
}

// sameAmount reports whether a and b both lack a resource, or give a container the same of it.
func sameAmount(a, b amounts, name corev1.ResourceName) bool {
	x, inA := a[name]
	y, inB := b[name]
	return inA == inB && quantity.Equal(applied(name, x), applied(name, y))
}

func sameAmounts(a, b amounts) bool {
	for name := range a {
		if !sameAmount(a, b, name) {
			return false
		}
	}
	return len(a) == len(b)
}

func sameSize(a, b size) bool {
	return sameAmounts(a.Requests, b.Requests) && sameAmounts(a.Limits, b.Limits)
}

func sameSizes(a, b sizes) bool {
	return maps.EqualFunc(a, b, sameSize)
}

// keysOf returns the keys of a and b together, in order.
func keysOf[M ~map[K]V, K ~string, V any](a, b M) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// describe names a key of sizes within a sentence.
func describe(owner string) string {
	if owner == podLevel {
		return "the pod"
	}
	return "container " + owner
}

// totalRequest returns the most that the containers of spec request at one time, and whether any does.
func totalRequest(spec *corev1.PodSpec, all sizes, name corev1.ResourceName) (total resource.Quantity, requested bool) {
	return podtotal.Peak(spec, name, func(c *corev1.Container) corev1.ResourceList { return corev1.ResourceList(all[c.Name].Requests) })
}

// qosOf returns the class that the server computes for a pod whose requests are within its limits.
func qosOf(all sizes) corev1.PodQOSClass {
	if own, ok := all[podLevel]; ok {
		all = sizes{podLevel: own}
	}
	anySet, allFixed := false, true
	for _, s := range all {
		for _, name := range resizable {
			request, limit := s.Requests[name], s.Limits[name]
			anySet = anySet || !request.IsZero() || !limit.IsZero()
			allFixed = allFixed && !limit.IsZero() && quantity.Equal(request, limit)
		}
	}
	switch {
	case !anySet:
		return corev1.PodQOSBestEffort
	case allFixed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
