package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Admission holds the objects from which the API server adds to a new pod's requests.
type Admission struct {
	// LimitRanges are those of the pod's namespace. Leave them out for a pod that the server has stored: it has
	// its defaults, or is older than they are.
	LimitRanges []corev1.LimitRange
	// RuntimeClasses must have the one that the pod names, unless its spec has the overhead already.
	RuntimeClasses []nodev1.RuntimeClass
}

// Requests returns what the scheduler will count for a pod made from spec, which may be a bare template or a
// stored pod's. For each resource, extended ones and huge pages too:
//
//  1. A container without a request has its limit, or else a LimitRange's default. Where LimitRanges disagree
//     the server may pick any, so the largest counts.
//  2. The pod takes the most that runs at one time: all containers and sidecars, or one init container and the
//     sidecars that start before it.
//  3. A pod-level request takes the place of that. So does a pod-level limit, for huge pages and for a resource
//     that no container of spec asks for.
//  4. The overhead of the runtime class is added.
//
// It does not say whether the server would accept the pod. A negative or absurd amount is an error that wraps a
// [*field.Error], and so is a runtime class that a lacks, since its overhead is not known to be zero.
func Requests(spec *corev1.PodSpec, a Admission) (corev1.ResourceList, error) {
	if spec == nil {
		return nil, missing("spec")
	}
	path := field.NewPath("spec")
	defaults, err := defaultRequests(a.LimitRanges)
	if err != nil {
		return nil, err
	}
	// Of the pod that the server would store, this has only what counts.
	var pod corev1.PodSpec
	if pod.InitContainers, err = withRequests(spec.InitContainers, path.Child("initContainers")); err != nil {
		return nil, err
	}
	if pod.Containers, err = withRequests(spec.Containers, path.Child("containers")); err != nil {
		return nil, err
	}
	if pod.Overhead, err = overheadOf(spec, a.RuntimeClasses); err != nil {
		return nil, err
	}
	if spec.Resources != nil {
		if pod.Resources, err = podLevelRequests(spec.Resources, &pod, path.Child("resources")); err != nil {
			return nil, err
		}
	}
	for c := range podtotal.Containers(&pod) {
		c.Resources.Requests = overlay(defaults, c.Resources.Requests)
	}
	return podtotal.Requests(&pod), nil
}

func withRequests(containers []corev1.Container, path *field.Path) ([]corev1.Container, error) {
	counted := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		if err := checkResources(&c.Resources, path.Index(i).Child("resources")); err != nil {
			return nil, err
		}
		counted[i].RestartPolicy, counted[i].Resources.Requests = c.RestartPolicy, overlay(c.Resources.Limits, c.Resources.Requests)
	}
	return counted, nil
}

// podLevelRequests takes the containers without a LimitRange's defaults, as servers up to 1.36 do. A later one
// takes them with the defaults, and so can count less than the pod's limit, never more.
func podLevelRequests(own *corev1.ResourceRequirements, pod *corev1.PodSpec, path *field.Path) (*corev1.ResourceRequirements, error) {
	if err := checkResources(own, path); err != nil {
		return nil, err
	}
	requests := overlay(own.Limits, own.Requests)
	maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
		if name != cpu && name != memory {
			return !isHugePages(name)
		}
		_, stated := own.Requests[name]
		_, byContainers := podtotal.Peak(pod, name, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Requests })
		return byContainers && !stated
	})
	return &corev1.ResourceRequirements{Requests: requests}, nil
}

func checkResources(r *corev1.ResourceRequirements, path *field.Path) error {
	return cmp.Or(checkAmounts(r.Requests, path.Child("requests")), checkAmounts(r.Limits, path.Child("limits")))
}

// defaultRequests returns what a container gets that has neither a request nor a limit.
func defaultRequests(ranges []corev1.LimitRange) (corev1.ResourceList, error) {
	largest := corev1.ResourceList{}
	for i := range ranges {
		for j, item := range ranges[i].Spec.Limits {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			path := field.NewPath("LimitRanges").Index(i).Child("spec", "limits").Index(j)
			if err := cmp.Or(
				checkAmounts(item.Min, path.Child("min")), checkAmounts(item.Max, path.Child("max")),
				checkAmounts(item.Default, path.Child("default")), checkAmounts(item.DefaultRequest, path.Child("defaultRequest")),
			); err != nil {
				return nil, err
			}
			// This is how the server fills in the defaultRequest of a LimitRange that it stores.
			for name, q := range overlay(item.Min, item.Max, item.Default, item.DefaultRequest) {
				if other, ok := largest[name]; !ok || quantity.Cmp(q, other) > 0 {
					largest[name] = q
				}
			}
		}
	}
	return largest, nil
}

func overheadOf(spec *corev1.PodSpec, classes []nodev1.RuntimeClass) (corev1.ResourceList, error) {
	overhead, path := spec.Overhead, field.NewPath("spec", "overhead")
	if name := spec.RuntimeClassName; len(overhead) == 0 && name != nil && *name != "" {
		i := slices.IndexFunc(classes, func(class nodev1.RuntimeClass) bool { return class.Name == *name })
		if i < 0 {
			return nil, refuse(field.Invalid(field.NewPath("spec", "runtimeClassName"), *name, "is not among Admission.RuntimeClasses, so its overhead is unknown"))
		}
		if classes[i].Overhead != nil {
			overhead, path = classes[i].Overhead.PodFixed, field.NewPath("RuntimeClasses").Index(i).Child("overhead", "podFixed")
		}
	}
	if err := checkAmounts(overhead, path); err != nil {
		return nil, err
	}
	return overlay(overhead), nil
}

// overlay returns the amounts of checked lists as the server stores them. Of two, the later list's holds.
func overlay(lists ...corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	for _, list := range lists {
		for name, q := range list {
			all[name] = quantity.Stored(q)
		}
	}
	return all
}
