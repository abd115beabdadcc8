package resize

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// maxAmount is more than a kubelet can count. Arithmetic on 1e999999999 would take minutes.
const maxAmount = 1e19

// validateSpec checks what the rest of the package relies on: unique names, and amounts within range.
func validateSpec(root string, spec *corev1.PodSpec) *field.Error {
	seen := map[string]bool{podLevel: true}
	for c, role := range containers(spec) {
		if seen[c.Name] {
			return field.Invalid(field.NewPath(root, "spec", listOf(role)), c.Name, "must be a unique container name")
		}
		seen[c.Name] = true
		if side, name, ok := outOfRange(&c.Resources); ok {
			return rangeError(resourcesPath(root, c.Name, role).Child(side, string(name)))
		}
	}
	if side, name, ok := outOfRange(podResources(spec)); ok {
		return rangeError(field.NewPath(root, "spec", "resources", side, string(name)))
	}
	return nil
}

func outOfRange(r *corev1.ResourceRequirements) (sideField string, name corev1.ResourceName, ok bool) {
	s := size{Requests: amounts(r.Requests), Limits: amounts(r.Limits)}
	for _, side := range sides {
		for _, name := range keysOf(side.of(s), nil) {
			q := side.of(s)[name]
			if amount := q.AsApproximateFloat64(); amount >= 0 && amount <= maxAmount {
				continue
			}
			return side.field, name, true
		}
	}
	return "", "", false
}

func rangeError(path *field.Path) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf("must be between 0 and %g", maxAmount))
}

func resourcesPath(root, container string, r role) *field.Path {
	return field.NewPath(root, "spec", listOf(r)).Key("name=" + container).Child("resources")
}

// validateTarget checks that some pod could have these resources. The note ends the error's text.
func validateTarget(spec *corev1.PodSpec, all sizes, note string) *field.Error {
	own, ownPath := all[podLevel], field.NewPath("to", "spec", "resources")
	for c, role := range containers(spec) {
		path, s := resourcesPath("to", c.Name, role), all[c.Name]
		err := validateSize(path, s, note)
		if role == regular {
			err = cmp.Or(err, atMost(path.Child("limits"), s.Limits, own.Limits, "the pod's limit", note))
		}
		if err != nil {
			return err
		}
	}
	for _, name := range keysOf(own.Requests, nil) {
		if total, _ := totalRequest(spec, all, name); quantity.Cmp(total, own.Requests[name]) > 0 {
			return field.Invalid(ownPath.Child("requests", string(name)), quantity.String(own.Requests[name]),
				"must be at least the containers' total of "+quantity.String(total)+note)
		}
	}
	return validateSize(ownPath, own, note)
}

func validateSize(path *field.Path, s size, note string) *field.Error {
	for _, name := range keysOf(s.Limits, nil) {
		if request, ok := s.Requests[name]; ok && !overcommits(name) && !quantity.Equal(request, s.Limits[name]) {
			return field.Invalid(path.Child("requests", string(name)), quantity.String(request),
				"must equal the limit of "+quantity.String(s.Limits[name])+note)
		}
	}
	return atMost(path.Child("requests"), s.Requests, s.Limits, "the limit", note)
}

func atMost(path *field.Path, list, bounds amounts, bound, note string) *field.Error {
	for _, name := range keysOf(bounds, nil) {
		if quantity.Cmp(list[name], bounds[name]) > 0 {
			return field.Invalid(path.Child(string(name)), quantity.String(list[name]),
				"must not be above "+bound+" of "+quantity.String(bounds[name])+note)
		}
	}
	return nil
}
