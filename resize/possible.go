package resize

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// This file has the server's rules for the resources of a new pod, other than how their amounts compare.

// The resources without a domain that may be asked for, besides huge pages.
var (
	containerResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	podLevelResources  = resizable
)

// validateNewPod checks that the server would make a pod of the template. What admission gave the running pod
// is in target, and is taken to be given to a new one too.
func validateNewPod(to *corev1.PodSpec, want, target sizes) *field.Error {
	if len(to.Containers) == 0 {
		return field.Required(field.NewPath("to", "spec", "containers"), "")
	}
	check := func(path *field.Path, owner string) *field.Error {
		return cmp.Or(validateEntries(path, want[owner], owner), validateComplete(path, want[owner], target[owner]))
	}
	for c, role := range containers(to) {
		if err := check(resourcesPath("to", c.Name, role), c.Name); err != nil {
			return err
		}
	}
	return check(field.NewPath("to", "spec", "resources"), podLevel)
}

// validateEntries takes limits first, since a request may be only the copy of one.
func validateEntries(path *field.Path, s size, owner string) *field.Error {
	for _, side := range slices.Backward(sides) {
		for _, name := range keysOf(side.of(s), nil) {
			q := side.of(s)[name]
			if problem := cmp.Or(nameProblem(name, owner), amountProblem(name, q)); problem != "" {
				return field.Invalid(path.Child(side.field, string(name)), quantity.String(q), problem)
			}
		}
	}
	return nil
}

func nameProblem(name corev1.ResourceName, owner string) string {
	text := string(name)
	switch {
	case isHugePages(name):
	case owner == podLevel && !slices.Contains(podLevelResources, name):
		return "the resource must be cpu, memory or hugepages-<size>"
	case slices.Contains(containerResources, name):
		return ""
	case !strings.Contains(text, "/"):
		return "the resource must be cpu, memory, ephemeral-storage, hugepages-<size> or have a domain, as example.com/gpu has"
	case isNative(name):
	case strings.HasPrefix(text, corev1.DefaultResourceRequestsPrefix):
		return "the resource's name must not start with " + corev1.DefaultResourceRequestsPrefix
	default:
		text = corev1.DefaultResourceRequestsPrefix + text // its name in a quota must be valid too
	}
	if problems := append(validation.IsQualifiedName(string(name)), validation.IsQualifiedName(text)...); len(problems) > 0 {
		return "the resource's name is invalid: " + problems[0]
	}
	return ""
}

func amountProblem(name corev1.ResourceName, q resource.Quantity) string {
	switch {
	case !isNative(name) && !exact(q).IsInt():
		return "must be a whole number"
	case !isHugePages(name):
		return ""
	}
	text := strings.TrimPrefix(string(name), corev1.ResourceHugePagesPrefix)
	page, ok := pageSize(text)
	if !ok {
		return "the resource's name must end in a page size, such as 2Mi"
	}
	if pages := exact(quantity.RoundUp(q, 0)); !pages.Quo(pages, exact(page)).IsInt() {
		return "must be a multiple of " + text
	}
	return ""
}

func pageSize(text string) (resource.Quantity, bool) {
	if strings.Contains(text, "-") { // the parser takes minutes over 1e-999999999
		return resource.Quantity{}, false
	}
	page, err := resource.ParseQuantity(text)
	return page, err == nil && page.Sign() > 0 && page.AsApproximateFloat64() <= maxAmount && exact(page).IsInt()
}

// validateComplete finds a resource that needs another value beside it.
func validateComplete(path *field.Path, want, target size) *field.Error {
	cpuOrMemory := slices.ContainsFunc(slices.Concat(keysOf(want.Requests, want.Limits), keysOf(target.Requests, target.Limits)), isResizable)
	for _, name := range keysOf(want.Requests, want.Limits) {
		switch limited := amountOf(want.Limits, name) != nil || amountOf(target.Limits, name) != nil; {
		case !limited && !overcommits(name):
			return field.Required(path.Child("limits", string(name)), "this resource needs a limit that equals its request")
		case isHugePages(name) && !cpuOrMemory:
			return field.Forbidden(path, "huge pages need a request or limit for cpu or memory beside them")
		}
	}
	return nil
}

// overcommits reports whether a request for this resource may be below its limit.
func overcommits(name corev1.ResourceName) bool {
	return isNative(name) && !isHugePages(name)
}

// isNative tells Kubernetes' own resources from extended ones, such as a GPU.
func isNative(name corev1.ResourceName) bool {
	return !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) && !strings.Contains(string(name), "/")
}
