package resize

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// wanted returns the resources of a template with the defaults that the server gives only to pods.
func wanted(spec *corev1.PodSpec) sizes {
	all := sizesOf(spec)
	for owner, s := range all {
		if owner != podLevel {
			requestLimits(s)
		}
	}
	if own := all[podLevel]; len(own.Limits) > 0 {
		for _, name := range resizable {
			_, stated := own.Requests[name]
			if total, ok := totalRequest(spec, all, name); ok && !stated {
				own.Requests[name] = total
			}
		}
		requestLimits(own)
	}
	return all
}

// held returns the resources of a pod. A request that the server has not filled in, as on a pod that was never
// stored, is what it would be given.
func held(spec *corev1.PodSpec) sizes {
	all, defaulted := sizesOf(spec), wanted(spec)
	for owner, s := range all {
		for name := range s.Limits {
			s.Requests[name] = defaulted[owner].Requests[name]
		}
	}
	return all
}

func requestLimits(s size) {
	for name, limit := range s.Limits {
		if _, ok := s.Requests[name]; !ok {
			s.Requests[name] = limit
		}
	}
}

// merge returns base with the changes from one template to another. What the templates agree on stays as it
// is in base, whoever put it there.
func merge(base, from, to sizes) sizes {
	merged := make(sizes, len(base))
	for owner, s := range base {
		merged[owner] = size{
			Requests: mergeAmounts(s.Requests, from[owner].Requests, to[owner].Requests),
			Limits:   mergeAmounts(s.Limits, from[owner].Limits, to[owner].Limits),
		}
	}
	return merged
}

func mergeAmounts(base, from, to amounts) amounts {
	merged := stored(base)
	for name := range from {
		if _, kept := to[name]; !kept {
			delete(merged, name)
		}
	}
	for name, q := range to {
		if !sameAmount(from, to, name) {
			merged[name] = q
		}
	}
	return merged
}

// beforeResize returns the live resources with the marked resize undone. What admission has added since stays.
func beforeResize(live sizes, m *marker.Marker) sizes {
	if m == nil {
		return live
	}
	undone := merge(live, m.Sent, m.Before)
	// An earlier target may have been sent, and have changed what this one leaves alone.
	return merge(undone, nil, m.Before)
}

// resolveClashes falls back on the template where its change clashes with a value that someone else set, such
// as a request that an autoscaler raised above the new limit. A new pod would have the template's too.
func resolveClashes(target, to sizes) {
	for owner, s := range target {
		for name, limit := range s.Limits {
			if own, ok := to[owner].Limits[name]; ok && quantity.Cmp(s.Requests[name], limit) > 0 {
				s.Requests[name], s.Limits[name] = to[owner].Requests[name], own
			}
		}
	}
}

// roundMemory makes memory whole bytes, changed or not, since a kubelet never finishes resizing a pod that
// has a fraction of one. It leaves alone the containers that could not be resized.
func roundMemory(spec *corev1.PodSpec, live, target sizes, f Features) {
	round := func(s size) {
		for _, side := range sides {
			if q, ok := side.of(s)[corev1.ResourceMemory]; ok {
				side.of(s)[corev1.ResourceMemory] = applied(corev1.ResourceMemory, q)
			}
		}
	}
	for c, role := range containers(spec) {
		fixed := role == initOnly || role == sidecar && f.NoSidecars
		if fixed && sameSize(live[c.Name], target[c.Name]) {
			target[c.Name] = size{Requests: stored(live[c.Name].Requests), Limits: stored(live[c.Name].Limits)}
		} else {
			round(target[c.Name])
		}
	}
	round(target[podLevel])
}

// coverContainers raises pod-level requests to the containers' total, where the template leaves them to the
// server or only rounding has put the total above them.
func coverContainers(spec, to *corev1.PodSpec, target sizes) {
	own := target[podLevel]
	for _, name := range resizable {
		request, ok := own.Requests[name]
		total, _ := totalRequest(spec, target, name)
		if !ok || quantity.Cmp(total, request) <= 0 {
			continue
		}
		_, stated := podResources(to).Requests[name]
		excess := quantity.Sub(total, request)
		rounding := name == corev1.ResourceMemory && excess.CmpInt64(int64(len(target))) < 0
		if stated && !rounding {
			continue
		}
		if limit, limited := own.Limits[name]; rounding && limited && quantity.Equal(limit, request) {
			own.Limits[name] = total
		}
		own.Requests[name] = total
	}
}
