package ephemeral

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// immutableChanges returns the paths of the fields that template sets, that claim does not have, and that no
// update can give it. What the template leaves out is left to the server, the binder or whoever made the claim.
func immutableChanges(claim *corev1.PersistentVolumeClaim, template *corev1.PersistentVolumeClaimTemplate) []string {
	have, want := &claim.Spec, &template.Spec
	haveClass, _ := className(claim.Annotations, have)
	wantClass, named := className(template.Annotations, want)

	var paths []string
	for _, field := range []struct {
		path    string
		changed bool
	}{
		{"spec.accessModes", len(want.AccessModes) > 0 && !sameSet(have.AccessModes, want.AccessModes)},
		{"spec.dataSource", originChanged(storedOrigin(have), storedOrigin(want))},
		{"spec.resources.limits", !includes(have.Resources.Limits, want.Resources.Limits)},
		{"spec.resources.requests", !includes(have.Resources.Requests, withoutStorage(want.Resources.Requests))},
		{"spec.selector", want.Selector != nil && !sameSelector(have.Selector, want.Selector)},
		{"spec.storageClassName", named && haveClass != wantClass},
		{"spec.volumeMode", volumeMode(have) != volumeMode(want)},
		{"spec.volumeName", want.VolumeName != "" && have.VolumeName != want.VolumeName},
	} {
		if field.changed {
			paths = append(paths, field.path)
		}
	}
	return paths
}

func originChanged(have, want origin) bool {
	if have == (origin{}) && want.namespace != "" {
		// The server drops a source in another namespace, unless a feature gate is on.
		return false
	}
	return want != origin{} && have != want
}

func includes(have, want corev1.ResourceList) bool {
	for name, amount := range want {
		if held, ok := have[name]; !ok || !quantity.EqualStored(held, amount) {
			return false
		}
	}
	return true
}

func withoutStorage(list corev1.ResourceList) corev1.ResourceList {
	list = maps.Clone(list)
	delete(list, corev1.ResourceStorage)
	return list
}

func sameSet[T comparable](a, b []T) bool {
	return sets.New(a...).Equal(sets.New(b...))
}

func sameSelector(have, want *metav1.LabelSelector) bool {
	if have == nil {
		have = &metav1.LabelSelector{}
	}
	return maps.Equal(have.MatchLabels, want.MatchLabels) &&
		slices.EqualFunc(have.MatchExpressions, want.MatchExpressions, func(a, b metav1.LabelSelectorRequirement) bool {
			return a.Key == b.Key && a.Operator == b.Operator && sameSet(a.Values, b.Values)
		})
}
